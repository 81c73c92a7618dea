title: IAM where agents see each other
task: train
scenario: pursuit_sight
algorithms: [qmix, qmix_iam, vdn, vdn_iam, clover, clover_iam]
steps: 100000
seeds: 3
score: length_mean
