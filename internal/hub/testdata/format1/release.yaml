name: release
inputs: [{name: version, seedOwed: true}]
steps:
  - name: build
    executor: command
    command: echo built $OWENWORK_IN_VERSION_TAG
    consumes: [version]
    produces: [{name: binary, schema: {type: object, required: [exitCode]}}]
  - {name: approve, executor: human, body: "Ship it?", consumes: [binary], produces: [approval]}
  - {name: ship, executor: command, command: echo shipped, consumes: [approval], produces: [shipped], effect: {idempotent: false}}
