title: The p that delivers most when every predator sends at every step, as in TarMAC
task: measure
scenario: predator_prey
seeds: [100, 101, 102]
seconds: 2
sweep:
  channel.mac.p: [0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3]
  channel.bitrate_mbps: [1, 3]
