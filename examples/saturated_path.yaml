# Three backlogged nodes in a row; the ends cannot sense each other.
# The trace gives each node's share of time in frames that no neighbour overlaps; docs/validation.md has the exact values.
nodes:
  loss_db:
    - [0, 60, 200]
    - [60, 0, 60]
    - [200, 60, 0]
traffic: {kind: saturated}
channel:
  frame_us: 36
  mac: {protocol: p_csma, p: [0.2, 0.5, 0.7], slot_us: 9}
