title: Talking against silence in mpe2's speaker and listener
task: train
scenario: speaker_listener
seeds: 3
variants:
  p-CSMA: {}
  silent: {channel.mac.protocol: silent}
