title: The published lumberjacks task
task: train
scenario: lumberjacks
algorithms: [clover, tarmac_qmix, tarmac_vdn, qmix, vdn]
steps: 600000
seeds: 3
target: -14
set: {learner.final_episodes: 1024}
