# Saturated nodes at one spot: everyone hears everyone, and any overlap destroys a frame.
nodes: {count: 5, area_m: [0, 0]}
traffic: {kind: saturated}
