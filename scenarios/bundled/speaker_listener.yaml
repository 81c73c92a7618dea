# mpe2's speaker and listener, who can talk only by radio. Needs the mpe extra.
game:
  kind: pettingzoo
  env: scenarios.games.mpe:without_talk
  arguments: {task: simple_speaker_listener_v4, max_cycles: 25}
  positions: mpe
  scale_m: 50
  reward: shared
