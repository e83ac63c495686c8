# Test the tree as it is now, then prepare the release for a person to approve.
name: ship
version: 1
steps:
  - {id: verify, skill: verify, stage: verification}
  - {id: ship, skill: shipping, stage: shipping, depends_on: [verify]}
