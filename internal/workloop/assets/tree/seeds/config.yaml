schema_version: 1
project:
  name: {{json .Name}}
  # The command that runs all the tests, from the top of the repository. `owenwork drive` needs it.
  test_command: ""
workflow:
  default_profile: normal
  # A profile is the stages that an item goes through, in order.
  profiles:
    normal:
      - discovery
      - brainstorming
      - specification
      - planning
      - implementation
      - verification
      - shipping
      - retrospective
skills:
  # Only these may run.
  enabled:
{{- range .Skills}}
    - {{.}}
{{- end}}
  # The skills that each stage runs, in order.
  stage_skills:
    discovery: [discover-context]
    brainstorming: [brainstorm, adr]
    specification: [specify, adr]
    planning: [multi-stage-plan]
    implementation: [tdd, implementation]
    verification: [code-review, verify]
    shipping: [shipping]
    retrospective: [retrospective, progress]
