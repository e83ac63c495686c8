# Says whether this directory or /tmp has more room, by calling the workflow in
# free-space.yaml once for each. It writes nothing and needs only a shell.
#
#   owenwork up examples/roomiest.yaml
name: roomiest
title: Choose where to put scratch files
outputs: [choice]

steps:
  - name: name-here
    executor: command
    produces: [here]
    command: |
      echo '{"path": "."}' > "$OWENWORK_OUTPUT"

  - name: name-tmp
    executor: command
    produces: [tmp]
    command: |
      echo '{"path": "/tmp"}' > "$OWENWORK_OUTPUT"

  # Each call is an instance of its own. Our artifact becomes its input, and its result our output.
  - name: measure-here
    calls: free-space
    inputs: {place: here}
    produces: [here-free]

  - name: measure-tmp
    calls: free-space
    inputs: {place: tmp}
    produces: [tmp-free]

  - name: choose
    executor: command
    consumes: [here-free, tmp-free]
    produces: [choice]
    command: |
      here=$OWENWORK_IN_HERE_FREE_MIB tmp=$OWENWORK_IN_TMP_FREE_MIB
      if [ "$tmp" -gt "$here" ]; then path=/tmp; else path=.; fi
      echo "Use $path: there are $here MiB free here, and $tmp MiB in /tmp."
      echo "{\"path\": \"$path\"}" > "$OWENWORK_OUTPUT"
