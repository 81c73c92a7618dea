title: Value decomposition and policy gradients on XOR
task: train
scenario: xor
algorithms: [pg_ar, pg_shared, pg_id, pg_independent, vdn, qmix]
seeds: 3
target: 0.95
