# An agent fixes a failing test, the test suite judges the fix, a second agent reviews
# it, and you approve. It edits the files in the current directory, and commits nothing.
#
#   owenwork up examples/fix.yaml --harness claude
#
# For a project that is not in Go, set TEST_COMMAND, and change the tool that the agent may run.
name: fix
title: Fix a failing test, with a review and an approval

steps:
  - name: test
    executor: command
    produces: [failure]
    command: |
      if sh -c "${TEST_COMMAND:-go test ./...}"; then
        echo '{"skip": {"failure": "the tests pass"}}' > "$OWENWORK_OUTPUT"
      fi

  - name: fix
    consumes: [failure]
    model: standard
    body: |
      The tests fail; the end of their output is in the input. Find the cause and fix it.
      Make the smallest change that is right, and do not weaken or remove a test.
    x:
      claude-code:
        allowedTools: ["Bash(go test *)"]
    produces:
      - name: change
        schema:
          type: object
          required: [cause, files]
          properties:
            cause: {type: string}
            files: {type: array, items: {type: string}}
        judges:
          - name: tests
            executor: command
            command: sh -c "${TEST_COMMAND:-go test ./...}"

  - name: review
    consumes: [change]
    model: strong
    body: |
      Another agent has changed the files that the input lists, and the tests now pass. Review
      the change, and edit nothing. Reject it if it hides the fault instead of fixing it.
    x:
      claude-code:
        tools: [Read, Glob, Grep, "Bash(git diff *)"]
    produces:
      - name: verdict
        schema: {type: object, required: [summary], properties: {summary: {type: string}}}

  - name: approve
    executor: human
    consumes: [change, verdict]
    produces: [approval]
    body: The tests pass and the review is done. Read `git diff`, and approve the change or send it back.
