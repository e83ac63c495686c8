# Uses every key that is supported.
name: release
title: Release
description: Builds, checks and ships.
engine: 1
workers: [agent, command, human]
outputs: [shipped]
modifiers: [light, deep]
invariants:
  - {name: ordered, when: {path: shipped, is: green}}
x: {team: core}

inputs:
  - name: version
    seedOwed: true
    producer: ci
    schema: {type: object, required: [tag], properties: {tag: {pattern: "^v[0-9]+ <&>"}}}
  - name: notes

steps:
  - name: write
    consumes: [version, " notes ", version]
    model: strong
    workdir: docs
    labels: [writer]
    x: {owenwork: {routing: conductor}}
    maxAttempts: 4
    body: |
      Describe ${STEP}.

      Keep it short.
    produces:
      - name: changelog
        schema: true
        maxAttempts: 2
        maxSchemaFailures: 0
        judges:
          - {name: tone, body: Is it plain?, inputs: true, model: fast, cadence: 1m, maxRunsPerDay: 9}
          - {name: links, worker: command, command: ./links, capabilities: [net], spec: {timeout: 30}}

  - name: test
    consumes: [changelog]
    produces: [report]
    executor: command
    command: |
      go vet ./... &&
        go test \
        ./...
    spec: {timeout: 1h30m}
    x: {owenwork: {onFailure: reject}}
    parallel: 2
    cadence: "90"
    reapTtl: 10m
    maxLease: 2h
    maxRunsPerDay: 50
    maxSchemaFailures: 1
    invalidates: [changelog]

  - {name: approve, consumes: [report], produces: [approval], executor: human, terminal: true}

  - name: ship
    consumes: [approval, changelog]
    produces: [shipped]
    executor: command
    command: >
      ./ship
      --now
    effect: {idempotent: false, onInvalidate: escalate}
