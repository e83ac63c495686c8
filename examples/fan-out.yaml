# Counts the lines and words in up to 50 files of the current directory, one run
# for each file, and adds them up. It writes nothing and needs only a shell.
#
#   owenwork up examples/fan-out.yaml
name: fan-out
title: Count the words in this directory's files
outputs: [total]

steps:
  # Each line that this writes becomes an element: file[0], file[1] and so on.
  - name: list
    executor: command
    produces: ["file[]"]
    command: |
      # A name can hold any byte and JSON cannot, so unusual ones become octal escapes.
      escape() {
        printf %s "$1" | od -An -v -tu1 | awk '{
          for (i = 1; i <= NF; i++)
            if ($i >= 32 && $i < 127 && $i != 34 && $i != 92) printf "%c", $i + 0
            else printf "\\\\0%03o", $i
        }'
      }
      n=0
      for f in ./* ./*/*; do
        [ -f "$f" ] && [ -r "$f" ] && [ ! -L "$f" ] || continue
        [ $(($(wc -c < "$f"))) -le 1048576 ] || continue
        printf '{"path": "%s"}\n' "$(escape "$f")"
        n=$((n + 1))
        [ $n -lt 50 ] || break
      done > "$OWENWORK_OUTPUT"
      echo "listed $n files"

  # A map: one run for each element, which it gets as variables.
  - name: count
    executor: command
    consumes: ["file[$i]"]
    produces: ["file[$i].count"]
    parallel: 4
    command: |
      # The final dot keeps a name that ends in a newline whole.
      f=$(printf '%b.' "$OWENWORK_ITEM_PATH")
      counts=$(LC_ALL=C wc -lw < "${f%.}") || exit
      set -- $counts
      printf '%s: %d lines, %d words\n' "$OWENWORK_ITEM_PATH" "$1" "$2"
      echo "{\"lines\": $1, \"words\": $2}" > "$OWENWORK_OUTPUT"

  # A reduce: one run, once every count is in. The packet has them all. With jq,
  # that would be: jq '[.consumes[].payload.words] | add' "$OWENWORK_PACKET"
  - name: sum
    executor: command
    consumes: ["file[*].count"]
    produces: [total]
    command: |
      tr '{},' '\n\n\n' < "$OWENWORK_PACKET" | awk -F: '
        $1 == "\"lines\"" { lines += $2; files++ }
        $1 == "\"words\"" { words += $2 }
        END { printf "{\"files\": %d, \"lines\": %d, \"words\": %d}\n", files, lines, words }
      ' > "$OWENWORK_OUTPUT"
      cat "$OWENWORK_OUTPUT"
