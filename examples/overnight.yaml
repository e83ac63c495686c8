# Lists the failing tests of a Go module, and has agents fix them four at a time, each on a
# branch and in a git worktree of its own. A fix that its test refuses goes back to the agent,
# three times at most. Your checkout is never touched, and one budget covers the whole night.
#
#   owenwork up examples/overnight.yaml --harness claude --budget-usd 20
#
# It ends with a table: what was fixed and on which branch, what was not and why, and the cost.
# For another language, change the two commands and the tool that the agent may run.
name: overnight
title: Fix the failing tests, each on a branch of its own

x:
  owenwork:
    worktree: element

steps:
  # Each line that this writes becomes an element: test[0], test[1] and so on.
  - name: list
    executor: command
    produces: ["test[]"]
    command: |
      if report=$(go test ./... 2>&1); then
        echo "no test fails"
        echo '[]' > "$OWENWORK_OUTPUT"
        exit
      fi
      printf '%s\n' "$report" | awk '
        /^--- FAIL: / { names[n++] = $3 }
        /^FAIL\t/ {
          if (n == 0) broken = 1
          for (i = 0; i < n; i++) printf "{\"name\": \"%s\", \"package\": \"%s\"}\n", names[i], $2
          found += n; n = 0
        }
        END { exit broken || !found }
      ' > "$OWENWORK_OUTPUT" || {
        printf '%s\nThat is not the failure of a test, so mend it first.\n' "$report"
        exit 1
      }
      echo "failing tests: $(($(wc -l < "$OWENWORK_OUTPUT")))"

  - name: fix
    consumes: ["test[$i]"]
    produces:
      - name: "test[$i].fix"
        schema: {type: object, required: [cause], properties: {cause: {type: string}}}
    parallel: 4
    maxAttempts: 3
    model: standard
    body: |
      The test that the input names fails. Find the cause and fix it. Make the smallest change
      that is right, and do not weaken or remove a test. Other tests may fail too: leave those
      alone, because other agents are at work on them. Your changes are committed for you.
    x:
      claude-code:
        allowedTools: ["Bash(go test *)"]

  # It runs in the same worktree as its element's fix, and sends a bad one back with the output.
  - name: verify
    executor: command
    consumes: ["test[$i].fix"]
    produces: ["test[$i].verified"]
    parallel: 4
    x:
      owenwork:
        onFailure: reject
    command: |
      report=$(go test -v -run "^$OWENWORK_ITEM_NAME\$" "$OWENWORK_ITEM_PACKAGE" 2>&1)
      status=$?
      printf '%s\n' "$report"
      # A test that was removed, or is skipped, has not passed.
      [ $status = 0 ] && printf '%s\n' "$report" | grep -q "^--- PASS: $OWENWORK_ITEM_NAME "
