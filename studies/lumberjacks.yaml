title: The published lumberjacks task
task: train
scenario: lumberjacks
algorithms: [clover, tarmac_qmix, tarmac_vdn, qmix, vdn]
steps: 3500000
seeds: 3
target: -11  # only for steps to target: LAUREL's silent QMIX, since no run ends at its talking teams' -9
set: {learner.eval_episodes: 256, learner.final_episodes: 4096}
