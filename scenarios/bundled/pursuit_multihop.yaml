# pursuit with a radio range of 50 m: graphs differ with position, and hidden terminals occur.
game:
  kind: predator_prey
  size: 7
  agents: 4
  vision: 0
  step_limit: 40
  field_m: 100
channel:
  range_m: 50
