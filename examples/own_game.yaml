# A game from a file. Try it with `channelsim check`, then `marl train`.
game: {kind: "secret_door.py:SecretDoor", doors: 3, distance_m: 30}
