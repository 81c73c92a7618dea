title: CLOVER's claims on pursuit_multihop
task: train
scenario: pursuit_multihop
steps: 200000
seeds: 5
score: length_mean
target: 24
variants:
  "":
    algorithms: [clover, clover_qmix, clover_nograph, clover_fullgraph, tarmac_qmix, tarmac_vdn, qmix, vdn]
  headers only: {learner.content: false}
  graph noise 0.1: {learner.graph_noise: 0.1}
  graph noise 0.3: {learner.graph_noise: 0.3}
  ideal: {channel.mac.protocol: ideal}
