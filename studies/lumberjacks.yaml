title: The published lumberjacks task
task: train
scenario: lumberjacks
algorithms: [clover, tarmac_qmix, tarmac_vdn, qmix, vdn]
steps: 3500000
seeds: 3
target: -11
set: {learner.eval_episodes: 256, learner.final_episodes: 4096}
