title: CLOVER on pursuit, across p, bitrate and range
task: train
scenario: pursuit
steps: 200000
seeds: 3
score: length_mean
target: 20
variants:
  p: {sweep: {channel.mac.p: [0.01, 0.1, 0.3, 0.9]}}
  bitrate: {sweep: {channel.bitrate_mbps: [1, 3, 12]}}
  range: {sweep: {channel.range_m: [25, 50, 100]}}
  silent: {channel.mac.protocol: silent}
  ideal: {channel.mac.protocol: ideal}
