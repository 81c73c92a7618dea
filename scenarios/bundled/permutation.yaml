# Four agents, one step: the team wins if all choose differently, which it can do in 24 ways.
game: {kind: permutation, agents: 4}
