schema_version: 1
framework:
  name: ox-agent
  distribution: standalone
  binary: ox-agent
  # The versions of the file formats that may work here. `owenwork doctor` checks it.
  required_version: '{{.Range}}'
project:
  name: {{json .Name}}
