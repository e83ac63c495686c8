version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          allow: [owenwork/internal/workflow$, owenwork/internal/schema$]
          deny:
            - { pkg: owenwork, desc: the engine knows only workflow and schema }
            - { pkg: os, desc: the engine does no I/O }
            - { pkg: net, desc: the engine does no I/O }
            - { pkg: database, desc: the engine does no I/O }
            - { pkg: math/rand, desc: the caller supplies ids }
            - { pkg: crypto/rand, desc: the caller supplies ids }
        hub:
          files: ["**/internal/hub/**"]
          deny:
            - { pkg: owenwork/internal/runner, desc: hub and runner meet only in protocol }
        runner:
          files: ["**/internal/runner/**"]
          deny:
            - { pkg: owenwork/internal/hub, desc: hub and runner meet only in protocol }
            - { pkg: owenwork/internal/engine, desc: hub and runner meet only in protocol }
        workloop:
          files: ["**/internal/workloop/**"]
          deny:
            - { pkg: owenwork/internal/hub, desc: the work loop needs no hub }
            - { pkg: owenwork/internal/runner, desc: the work loop and the runner meet only in harness }
        harness:
          files: ["**/internal/harness/**"]
          deny:
            - { pkg: owenwork/internal/runner, desc: the harness does not know who calls it }
            - { pkg: owenwork/internal/workloop, desc: the harness does not know who calls it }
        protocol:
          files: ["**/internal/protocol/**", "!$test"]
          list-mode: lax
          allow: [owenwork/internal/budget$]
          deny:
            - { pkg: owenwork, desc: both ends import protocol, so it imports neither }
        cli:
          files: ["**/internal/**", "!**/internal/cli/**"]
          deny:
            - { pkg: owenwork/internal/cli, desc: cli is the top of the tree }
        process:
          files: ["**/internal/**", "!**/internal/process/**", "!$test"]
          deny:
            - { pkg: os/exec, desc: only package process starts a child }
    forbidigo:
      forbid:
        - { pattern: ^time\.(Now|Since|Until)$, msg: the engine is told the time }
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - { linters: [forbidigo], path-except: internal/engine/ }

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [owenwork]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
