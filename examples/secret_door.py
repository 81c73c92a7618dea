"""A user's own game: a scout knows which door is open, and a runner must pick it.

A team that talks can win every episode. A silent one wins 1 in `doors`.
"""

import numpy as np
from pydantic import Field

from scenarios.games import Game, GameSettings

SCOUT, RUNNER = 0, 1


class SecretDoor(Game):
    class Settings(GameSettings):
        doors: int = Field(3, ge=2)
        distance_m: float = Field(30, gt=0)

    agents = 2
    step_limit = 2  # one step to send, and one to choose

    def __init__(self, settings):
        super().__init__(settings)
        self.moves = settings.doors
        self.field_m = settings.distance_m

    def begin(self, rngs):
        self.door = np.array([rng.integers(self.moves) for rng in rngs])

    def play(self, moves):
        choosing = self.steps == 1
        self.found = choosing & (moves[:, RUNNER] == self.door)
        reward = np.zeros((self.worlds, self.agents))
        reward[:, RUNNER] = self.found
        return reward, np.full(self.worlds, choosing)

    def observe(self):
        seen = np.zeros((self.worlds, self.agents, self.moves))
        seen[np.arange(self.worlds), SCOUT, self.door] = 1
        return seen

    def positions_m(self):
        return np.tile([[0, 0], [self.field_m, 0]], (self.worlds, 1, 1))

    def won(self):
        return self.found
