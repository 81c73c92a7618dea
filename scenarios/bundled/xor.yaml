# Two agents, one step: the team wins if they choose differently.
game: {kind: xor}
