name: batch
steps:
  - name: list
    executor: command
    command: echo '[{"n":1},{"n":2},{"n":3}]' >"$OWENWORK_OUTPUT"
    produces: ["item[]"]
  - {name: each, executor: command, command: test $OWENWORK_ITEM_N != 2, consumes: ["item[$i]"], produces: ["item[$i].out"]}
  - {name: sum, executor: command, command: "true", consumes: ["item[*].out"], produces: [total]}
