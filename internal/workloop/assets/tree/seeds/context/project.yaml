schema_version: 1
name: {{json .Name}}
standards: []
