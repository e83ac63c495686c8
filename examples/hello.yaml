# Sizes up the current directory. It writes nothing and needs only a shell.
#
#   owenwork up examples/hello.yaml
name: hello
title: Size up this directory

steps:
  # These two consume nothing, so they run at the same time.
  - name: count
    executor: command
    produces: [files]
    command: |
      n=$(find . -maxdepth 3 -name '.?*' -prune -o -type f -print 2>/dev/null | head -n 100000 | wc -l)
      echo "found $((n)) files within three levels"
      # The JSON object that a command writes here is its result.
      echo "{\"count\": $((n))}" > "$OWENWORK_OUTPUT"

  - name: measure
    executor: command
    produces: [disk]
    command: |
      mib=$(df -Pk . | awk 'NR == 2 { printf "%d", $(NF - 2) / 1024 }')
      echo "found $((mib)) MiB free"
      echo "{\"free\": $((mib))}" > "$OWENWORK_OUTPUT"

  # This one waits for both, and gets the fields of their results as variables.
  - name: report
    executor: command
    consumes: [files, disk]
    command: |
      text="Hello! You have $OWENWORK_IN_FILES_COUNT files here, and $OWENWORK_IN_DISK_FREE MiB for more."
      echo "$text"
      echo "{\"text\": \"$text\"}" > "$OWENWORK_OUTPUT"
    produces:
      - name: greeting
        # The greeting is not usable until its judge exits 0. Any other code sends it back.
        judges:
          - name: complete
            executor: command
            command: |
              echo "$OWENWORK_IN_GREETING_TEXT" | grep -Eq '[0-9]+ files .* [0-9]+ MiB' || { echo "a figure is missing"; exit 1; }
              echo "both figures are there"
