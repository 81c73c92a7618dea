# pursuit on a larger grid, with predators who see the cells around them and each other.
game:
  kind: predator_prey
  size: 10
  agents: 4
  vision: 1
  step_limit: 40
  field_m: 100
