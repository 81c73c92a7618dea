# Sixteen traffic signals on a 4 x 4 mesh, each in radio range of the signals next to it.
game:
  kind: traffic_grid
  size: 4  # or [rows, columns]
  step_limit: 60
  spacing_m: 200
channel:
  # A step of traffic lasts seconds, so the radios have time to spread their frames out.
  step_us: 200000
  mac: {protocol: p_csma, p: 0.0003, slot_us: 9}
