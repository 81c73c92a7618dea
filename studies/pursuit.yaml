title: Every method on pursuit
task: train
scenario: pursuit
steps: 300000
seeds: 3
score: length_mean
target: 20
algorithms:
  - clover
