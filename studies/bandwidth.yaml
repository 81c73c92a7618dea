title: CLOVER and TarMAC on predator_prey with less bandwidth
task: train
scenario: predator_prey
steps: 600000
seeds: 3
score: length_mean
target: 21
set: {learner.final_episodes: 2048}
sweep:
  channel.bitrate_mbps: [1, 3]
variants:
  "": {algorithms: [clover, tarmac_qmix]}
  # The best p for each bitrate is from bandwidth_best_p.yaml.
  tarmac_qmix, p 0.07: {algorithm: tarmac_qmix, channel.mac.p: 0.07, sweep: {channel.bitrate_mbps: [1]}}
  tarmac_qmix, p 0.2: {algorithm: tarmac_qmix, channel.mac.p: 0.2, sweep: {channel.bitrate_mbps: [3]}}
