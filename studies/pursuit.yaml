title: Every method on pursuit
task: train
scenario: pursuit
steps: 300000
seeds: 3
score: length_mean
target: 20
algorithms:
  - clover
  - clover_qmix
  - clover_nograph
  - clover_fullgraph
  - tarmac_qmix
  - tarmac_vdn
  - qmix
  - vdn
  - pg_id
  - clover_iam
  - qmix_iam
  - vdn_iam
  - qicm
  - qicm_notransformer
  - qicm_truestate
  - qicm_uniform
  - qicm_onestep
