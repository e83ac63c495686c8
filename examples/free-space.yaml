# Measures the free space under a directory. roomiest.yaml calls it, and it also
# runs by itself:
#
#   owenwork up examples/free-space.yaml --input 'place={"path":"/tmp"}'
name: free-space
title: Measure the free space under a directory

inputs:
  - {name: place, seedOwed: true}

# A workflow that is called lists one output, which its caller gets.
outputs: [space]

steps:
  - name: measure
    executor: command
    consumes: [place]
    produces: [space]
    command: |
      cd -- "${OWENWORK_IN_PLACE_PATH:?place needs a path}" || exit
      mib=$(df -Pk . | awk 'NR == 2 { for (i = 2; i <= NF; i++) if ($i ~ /^[0-9]+%$/) { printf "%d", $(i - 1) / 1024; exit } }')
      printf '%s has %d MiB free\n' "$PWD" $((mib))
      echo "{\"mib\": $((mib))}" > "$OWENWORK_OUTPUT"
