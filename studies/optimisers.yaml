title: A short pursuit run under each optimiser
task: train
scenario: pursuit
steps: 160000
seeds: 3
score: length_mean
target: 20
set: {learner.final_episodes: 1024}
variants:
  adam: {learner.optimiser: adam}
  soap: {learner.optimiser: soap}
