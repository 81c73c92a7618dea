title: CLOVER trained over p-CSMA, under each built-in protocol
task: evaluate
runs: quick_start
score: length_mean
variants:
  p_csma: {}
  p_csma_window: {channel.mac.protocol: p_csma_window}
  aloha: {channel.mac.protocol: aloha}
  slotted_aloha: {channel.mac.protocol: slotted_aloha}
  tdma: {channel.mac.protocol: tdma}
  dcf: {channel.mac.protocol: dcf}
  silent: {channel.mac.protocol: silent}
  ideal: {channel.mac.protocol: ideal}
