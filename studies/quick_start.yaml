title: CLOVER on pursuit, with nothing but defaults
task: train
scenario: pursuit
seeds: 3
score: length_mean
target: 20
