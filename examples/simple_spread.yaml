# A PettingZoo environment on the channel. Needs the mpe extra.
game:
  kind: pettingzoo
  env: mpe2.simple_spread_v4
  arguments: {N: 3, max_cycles: 25}
  positions: mpe
  scale_m: 50
channel:
  range_m: 60
