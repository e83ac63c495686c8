version: 2
project_name: owenwork

before:
  hooks:
    - mkdir -p completions
    - sh -c 'for shell in bash zsh fish; do go run ./cmd/owenwork completion $shell > completions/owenwork.$shell || exit; done'

builds:
  - main: ./cmd/owenwork
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    mod_timestamp: "{{ .CommitTimestamp }}"
    ldflags:
      - -s -w
      - -X owenwork/internal/release.version=v{{ .Version }}
      - -X owenwork/internal/release.address={{ envOrDefault "OWENWORK_RELEASES" "" }}

# `owenwork update` depends on the names of the archives and of the checksums.
archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, CHANGELOG.md, completions/*]
checksum:
  name_template: checksums.txt

nfpms:
  - formats: [deb]
    description: Gets agent and command work done to the end
    maintainer: The owenwork authors
    license: Apache-2.0
    section: devel
    recommends: [git, ca-certificates]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/owenwork/copyright }
      - { src: completions/owenwork.bash, dst: /usr/share/bash-completion/completions/owenwork }
      - { src: completions/owenwork.zsh, dst: /usr/share/zsh/vendor-completions/_owenwork }
      - { src: completions/owenwork.fish, dst: /usr/share/fish/vendor_completions.d/owenwork.fish }

# A tag such as v1.2.0-rc1 must not become the latest release, which `owenwork update` installs.
release:
  prerelease: auto

# Keyless: the certificate names the workflow that ran. The checksums cover every other file.
signs:
  - cmd: cosign
    artifacts: checksum
    signature: "${artifact}.sigstore.json"
    args: [sign-blob, "--bundle=${signature}", "${artifact}", --yes]
