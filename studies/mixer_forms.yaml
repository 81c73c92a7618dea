title: Forms of the mixers, on tuning seeds
task: train
scenario: pursuit_multihop
steps: 200000
seeds: [100, 101, 102]
score: length_mean
target: 24
variants:
  "": {algorithms: [clover, clover_qmix, tarmac_qmix]}
  sender's weights: {learner.mixer: "mixer_forms.py:SendersWeights"}
  mean of those heard: {learner.mixer: "mixer_forms.py:MeanOfHeard"}
  one layer: {learner.mixer_options.layers: 1}
  flatter: {learner.mixer: "mixer_forms.py:FlatterGraph"}
  flatter QMIX: {algorithms: [clover_qmix, tarmac_qmix], learner.mixer: "mixer_forms.py:FlatterQMix"}
