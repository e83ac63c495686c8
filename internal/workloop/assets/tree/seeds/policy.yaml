schema_version: 1
# Advisory: for agents to read. Nothing enforces it.
autonomy:
  profile_changes: managed
  allow_downgrade: false
approvals:
  # Uncomment to let only these names pass the gates of lifecycle/workflow.yaml.
  # approvers: [alice, bob]
  # These three are advisory.
  production_deploy: human
  destructive_change: human
  policy_change: human
budgets:
  # How many steps of one item's pipeline may be pending at once.
  max_parallel_agents: 4
  # Advisory.
  max_child_depth: 1
  # How many times work may fail or be sent back before a person is asked.
  max_fix_cycles: 3
