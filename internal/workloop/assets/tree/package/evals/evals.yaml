schema_version: 1
skill: {{.Name}}
cases:
{{- range .Cases}}
  - id: {{.ID}}
    prompt: |
{{indent 6 .Prompt}}
    expected:
      output_schema_valid: true
{{- range .Expect}}
      {{.}}: true
{{- end}}
{{- end}}
thresholds:
  schema_pass_rate: 1.0
  quality_pass_rate: 0.9
