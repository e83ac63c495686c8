name: outer
steps:
  - {name: ask, executor: command, command: "true", produces: [question]}
  - {name: call, calls: inner, inputs: {q: question}, produces: [answer]}
  - {name: use, executor: command, command: "true", consumes: [answer], produces: [used]}
