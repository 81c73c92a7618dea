# LAUREL's second task: five blind lumberjacks, and three trees that each take two to fell.
game:
  kind: lumberjacks
  size: 10
  agents: 5
  trees: 3
  vision: 0
  step_limit: 40
  field_m: 100
  tree_loss_db: 4.5
