"""Lumberjacks: agents find trees by bumping into them, and it takes two to fell one."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from scenarios.games.base import StepLimit, join
from scenarios.games.grid import AgentCount, GridGame, GridSettings, LossDb
from scenarios.limits import check_batch
from scenarios.settings import SettingError

STEP_REWARD, FELL_REWARD, FIRST_BUMP_REWARD = -0.1, 0.5, 0.05
CREW = 2
_FACTS_PER_TREE = 9


class LumberjacksSettings(GridSettings):
    agents: AgentCount = 5
    step_limit: StepLimit = 40
    trees: Annotated[int, Field(ge=1, le=1000)] = 3
    tree_loss_db: LossDb = 4.5

    @model_validator(mode="after")
    def _fits_grid(self) -> Self:
        if self.agents + self.trees > self.size**2:
            crowd = f"{self.agents} agents and {self.trees} trees"
            raise SettingError("size", f"expected a grid with a cell for each of {crowd}, got {self.size}")
        return self


class Lumberjacks(GridGame):
    Settings = LumberjacksSettings
    settings: LumberjacksSettings

    def __init__(self, settings: LumberjacksSettings) -> None:
        super().__init__(settings)
        check_batch(1, self.agents, 0, settings.trees * _FACTS_PER_TREE, False)

    def begin(self, rngs: Sequence[np.random.Generator]) -> None:
        self.clear()
        self.tree, self.cell = np.split(self.free_cells(rngs, self.settings.trees + self.agents), [-self.agents], 1)
        self.solid[self.world, self.tree] = True
        self.standing = np.ones(self.tree.shape, bool)
        self.bump_move = np.zeros(self.cell.shape, int)  # the move that has just hit a tree, or 0
        self.has_bumped = np.zeros((*self.cell.shape, self.settings.trees), bool)

    def play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        aim, _ = self.walk(moves)
        bumps = (aim[..., None] == self.tree[:, None]) & self.standing[:, None]
        self.bump_move = moves * bumps.any(2)
        reward = STEP_REWARD + FIRST_BUMP_REWARD * (bumps & ~self.has_bumped).any(2)
        self.has_bumped |= bumps

        beside = self._distances() <= 1
        falls = self.standing & (beside.sum(1) >= CREW)
        if falls.any():
            reward += FELL_REWARD * (beside & falls[:, None]).sum(2)
            self.standing = self.standing & ~falls
            self.solid[self.world, self.tree] = self.standing
        return reward, self.standing.sum(1) == 0

    def senses(self) -> list[np.ndarray]:
        return [self.bump_move[..., None] == np.arange(1, self.moves)]

    def state(self) -> np.ndarray:
        """The agent's position, then the standing trees from the nearest to the farthest, then zeros."""
        distance = self._distances()
        beside = distance <= 1
        facts = np.empty((*distance.shape, _FACTS_PER_TREE), np.float32)
        facts[..., 0] = 1
        facts[..., 1:3] = place = self.scaled.take(self.tree, 0)[:, None]
        facts[..., 3:5] = (place - self.scaled.take(self.cell, 0)[:, :, None]) / 2
        facts[..., 5] = distance / (self.size - 1)
        facts[..., 6] = beside
        facts[..., 7] = beside.any(1, keepdims=True)
        facts[..., 8] = self.has_bumped
        facts *= self.standing[:, None, :, None]
        order = np.where(self.standing[:, None], distance, 2 * self.size).argsort(2, kind="stable")
        first = np.arange(0, distance.size, self.settings.trees).reshape(*self.cell.shape, 1)
        nearest_first = facts.reshape(-1, _FACTS_PER_TREE).take(first + order, 0)
        return join(*self.code(self.cell), nearest_first.reshape(*self.cell.shape, -1))

    def targets(self) -> np.ndarray:
        return np.where(self.standing, self.tree, -1)

    def obstacles(self) -> np.ndarray:
        boxes = self.boxes(self.tree, self.tree, self.settings.tree_loss_db)
        boxes[~self.standing] = np.nan
        return boxes

    def _distances(self) -> np.ndarray:
        """[W, N, trees], in steps."""
        apart = np.abs(self.row_column.take(self.cell, 0)[:, :, None] - self.row_column.take(self.tree, 0)[:, None])
        return apart[..., 0] + apart[..., 1]
