# The stage names that `doctor` knows. Their order and their skills are set in config.yaml.
name: normal
version: 1
stages: [discovery, brainstorming, specification, planning, implementation, verification, shipping, retrospective]
