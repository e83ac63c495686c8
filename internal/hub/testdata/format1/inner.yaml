name: inner
inputs: [{name: q, seedOwed: true}]
outputs: [r]
steps:
  - {name: solve, executor: command, command: "true", capabilities: [gpu], consumes: [q], produces: [r]}
