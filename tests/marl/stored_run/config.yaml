format: 1
algorithm: clover
seed: 0
steps: 3000
scenario:
  game:
    kind: predator_prey
    size: 3
    agents: 3
    vision: 0
    step_limit: 8
    field_m: 100.0
    walls: null
    prey: anywhere
  channel:
    step_us: 900
    bitrate_mbps: 3.0
    payload_bytes: 8
    header_bytes: 28
    preamble_us: 20
    frame_us: null
    tx_power_dbm: 20.0
    range_m: null
    noise_dbm: -95.0
    sinr_threshold_db: 15.0
    sense_threshold_dbm: -78.0
    sense_delay_us: 0
    path_loss:
      at_1m_db: 47.6
      exponent: 2.2
    shadowing_db: 0.0
    fading:
      kind: none
      k_db: null
      m: null
    mac:
      protocol: plugins/round_robin.py:round_robin
      turn_us: 300
learner:
  worlds: 32
  evaluations: 20
  eval_episodes: 8
  final_episodes: 256
  checkpoint_s: 300.0
  tensorboard: false
  width: 8
  agent_id: true
  encoder: sum
  encoder_options: {}
  send: learned
  content: true
  headers: true
  gamma: 0.98
  td_lambda: 0.6
  learning_rate: 0.002
  final_learning_rate_share: 0.05
  clip_norm: 10.0
  steps_per_update: 40
  mixer: graph
  mixer_options:
    width: 8
    layers: 2
    hyper_width: 4
  mixer_graph: realised
  mixer_input: state
  graph_noise: 0.0
  batch_episodes: 24
  buffer_episodes: 2000
  target_rate: 0.06
  epsilon_steps: 60000
  epsilon_final: 0.1
  prioritised: false
  priority_alpha: 0.6
  importance_exponent: 0.4
  intrinsic: false
  intrinsic_beta: 0.0005
  intrinsic_decay_steps: 200000
versions:
  channelsim: 0.1.0
  torch: 2.13.0+cpu
  numpy: 2.4.6
  python: 3.11.7
