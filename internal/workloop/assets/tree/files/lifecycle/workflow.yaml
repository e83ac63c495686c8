# The states of a work item and the moves between them. The first edge that matches wins.
# Add `gate: human` to an edge to make it wait for an approval.
schema_version: 1
states: [intake, discovering, brainstorming, specifying, planning, implementing, verifying, shipping, shipped, retrospecting, blocked, archived]
transitions:
  - {from: intake, to: discovering}
  - {from: discovering, to: brainstorming}
  - {from: brainstorming, to: specifying}
  - {from: specifying, to: planning}
  - {from: planning, to: implementing}
  - {from: implementing, to: verifying}
  - {from: verifying, to: shipping}
  - {from: verifying, to: implementing}
  - {from: shipping, to: shipped, gate: human}
  - {from: shipped, to: retrospecting}
  - {from: "*", to: blocked}
  - {from: blocked, to: blocked_from} # back to where it was
  - {from: "*", to: archived}
