title: CLOVER on the published predator-prey task
task: train
scenario: predator_prey
algorithms: [clover]
steps: 2000000
seeds: 3
score: length_mean
target: 18.71
set: {learner.eval_episodes: 256, learner.final_episodes: 2048}
