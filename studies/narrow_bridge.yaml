title: Who crosses the narrow bridge first
task: train
scenario: narrow_bridge
algorithms: [pg_ar]
seeds: 3
target: -0.532
