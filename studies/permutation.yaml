title: Policy gradients on the permutation game
task: train
scenario: permutation
algorithms: [pg_ar, pg_shared, pg_id, pg_independent]
seeds: 3
target: 0.95
