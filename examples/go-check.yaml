# Checks the Go module in the current directory. If a step fails, fix it and run
# the same command again: what has passed is not repeated.
#
#   owenwork up examples/go-check.yaml
name: go-check
title: Format, vet, test and build a Go module

steps:
  - name: gofmt
    executor: command
    produces: [formatted]
    command: |
      files=$(find . \( -name vendor -o -name testdata -o -name '.?*' \) -prune -o -name '*.go' -exec gofmt -l {} +) || exit
      test -z "$files" || { printf 'run gofmt -w on:\n%s\n' "$files"; exit 1; }

  - name: vet
    executor: command
    produces: [vetted]
    command: go vet ./...

  - name: test
    executor: command
    produces: [tested]
    command: go test ./...
    spec: {timeout: 30m}

  - name: build
    executor: command
    consumes: [formatted, vetted, tested]
    produces: [built]
    command: go build -o /dev/null ./...
