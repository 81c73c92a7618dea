"""One-step games with many best joint actions: the team wins if no two agents choose alike."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from scenarios.games.base import Game, GameSettings
from scenarios.limits import MAX_NODES


class PermutationSettings(GameSettings):
    agents: Annotated[int, Field(ge=1, le=MAX_NODES)] = 4


class XorSettings(GameSettings):
    agents: Literal[2] = 2


class Permutation(Game):
    Settings: type[GameSettings] = PermutationSettings
    step_limit = 1

    def __init__(self, settings: PermutationSettings) -> None:
        super().__init__(settings)
        self.agents = self.moves = settings.agents

    def begin(self, rngs: Sequence[np.random.Generator]) -> None:
        self.all_differ = np.zeros(self.worlds, bool)

    def play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.all_differ = (np.sort(moves, 1) == np.arange(self.agents)).all(1)
        return (self.all_differ / self.agents)[:, None].repeat(self.agents, 1), np.ones(self.worlds, bool)

    def observe(self) -> np.ndarray:
        return np.ones((self.worlds, self.agents, 1), np.float32)

    def won(self) -> np.ndarray:
        return self.all_differ


class Xor(Permutation):
    Settings = XorSettings
