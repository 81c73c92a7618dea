title: How far should a critic look, in hops and in steps?
task: train
scenario: traffic_grid
seeds: 3
variants:
  "":
    algorithm: khop_ac
    sweep:
      learner.hops: [1, 2, 3, 4, 5]
      learner.lookahead: [1, 2, 3, 4, 5]
  hops on the wireless graph: {algorithm: khop_ac, learner.hops_on: graph}
  scripted: {algorithms: [fixed_cycle, longest_queue]}
