# Two agents swap corners over a bridge one cell wide, and either may go first.
game: {kind: narrow_bridge, step_limit: 30}
