title: Protocols under saturation
task: measure
scenario: one_domain.yaml
score: goodput_mbps
sweep:
  nodes.count: [2, 5, 10, 20]
variants:
  p-CSMA 0.02: {channel.mac: {protocol: p_csma, p: 0.02}}
  p-CSMA 0.1: {channel.mac: {protocol: p_csma, p: 0.1}}
  DCF: {channel.mac.protocol: dcf}
  mine: {channel.mac: {protocol: "round_robin.py:round_robin", turn_us: 300}}
seeds: 3
seconds: 0.5
