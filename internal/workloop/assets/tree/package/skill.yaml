schema_version: 1
name: {{.Name}}
version: 0.1.0
kind: core
category: {{.Category}}
description: {{json .Description}}
compatibility:
  skill_api: 1
  ox_agent: '{{.Range}}'
inputs:
  schema: schemas/input.schema.json
outputs:
  schema: schemas/output.schema.json
evaluation:
  suite: evals/evals.yaml
  minimum_pass_rate: 0.9
