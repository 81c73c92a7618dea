title: The published predator-prey task
task: train
scenario: predator_prey
steps: 2000000
seeds: 3
score: length_mean
target: 18.71
set: {learner.eval_episodes: 128, learner.final_episodes: 4096}
variants:
  "": {algorithms: [clover, tarmac_qmix, tarmac_vdn, qmix, vdn]}
  p_csma_window: {channel.mac.protocol: p_csma_window}
