"""Predator-Prey: every predator must reach one still prey, on a grid that may have walls."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from scenarios.games.base import StepLimit, join
from scenarios.games.grid import STAY, AgentCount, GridGame, GridSettings, LossDb, only_stay
from scenarios.settings import SettingError, Settings

STEP_REWARD, CATCH_REWARD = -0.1, 1.0


class Walls(Settings):
    count: Annotated[int, Field(ge=0)] = 1
    length: Annotated[int, Field(ge=1)] | None = None  # default: one cell less than the grid
    orientation: Literal["vertical", "horizontal", "random"] = "vertical"
    loss_db: LossDb = 4.5


class PredatorPreySettings(GridSettings):
    agents: AgentCount = 3
    step_limit: StepLimit = 45
    walls: Walls | None = None
    prey: Literal["anywhere", "beside_wall"] = "anywhere"

    @property
    def wall_count(self) -> int:
        return self.walls.count if self.walls else 0

    @property
    def wall_length(self) -> int:
        return (self.walls and self.walls.length) or self.size - 1

    @model_validator(mode="after")
    def _fits_grid(self) -> Self:
        grid = f"a grid of size {self.size}"
        if self.wall_count > (most := (self.size - 1) // 2):
            raise SettingError(
                "walls.count", f"expected at most {most}, as walls keep apart and off the edge of {grid}"
            )
        if self.wall_count and self.wall_length >= self.size:
            raise SettingError("walls.length", f"expected at most {self.size - 1}, to leave a way round on {grid}")
        if self.prey == "beside_wall" and not self.wall_count:
            raise SettingError("prey", "expected anywhere, as there are no walls")
        if self.agents > (free := self.size**2 - self.wall_count * self.wall_length):
            raise SettingError("agents", f"expected at most {free}, the free cells of {grid}")
        return self


class PredatorPrey(GridGame):
    Settings = PredatorPreySettings
    settings: PredatorPreySettings

    def begin(self, rngs: Sequence[np.random.Generator]) -> None:
        self.clear()
        beside_wall = self._build_walls(rngs)
        self.prey = beside_wall if self.settings.prey == "beside_wall" else self.free_cells(rngs, 1)
        self.cell = self.free_cells(rngs, self.agents)
        self.caught = self.blocked = np.zeros(self.cell.shape, bool)
        self._prey_code = join(*self.code(self.prey.repeat(self.agents, 1)))

    def _build_walls(self, rngs: Sequence[np.random.Generator]) -> np.ndarray:
        """Raise the walls, and return a random cell directly left of one (above a horizontal one), [W, 1]."""
        walls, count, length = self.settings.walls, self.settings.wall_count, self.settings.wall_length
        if not (walls and count):
            self._obstacles = super().obstacles()
            return np.zeros((self.worlds, 0), int)
        places = self.size - 1 - count  # for a wall, once a free line is set aside between each two
        draws = np.array([rng.random(places + count + 2) for rng in rngs])
        ranks, starts, turn, pick = np.split(draws, [places, -2, -1], 1)
        self._wall_line = 1 + np.sort(ranks.argsort(1)[:, :count]) + np.arange(count)
        start = (starts * (self.size - length + 1)).astype(int)
        self._horizontal = turn < {"vertical": 0, "horizontal": 1, "random": 0.5}[walls.orientation]

        def cells(line: np.ndarray) -> np.ndarray:
            along, across = start[..., None] + np.arange(length), line[..., None]
            return np.where(self._horizontal[..., None], self.cell_at(across, along), self.cell_at(along, across))

        wall = cells(self._wall_line)
        self.solid[self.world[..., None], wall] = True
        self._obstacles = self.boxes(wall[..., 0], wall[..., -1], walls.loss_db)
        facts = [2 * start / (self.size - length) - 1, 2 * self._wall_line / (self.size - 1) - 1]
        if walls.orientation == "random":
            facts.append(self._horizontal)
        self._wall_facts = join(*facts)[:, None].repeat(self.agents, 1)
        return cells(self._wall_line - 1).reshape(self.worlds, -1)[self.world, (pick * count * length).astype(int)]

    def play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, self.blocked = self.walk(np.where(self.caught, STAY, moves))
        self.caught = self.cell == self.prey
        ended = self.caught.all(1)
        return np.where(self.caught, CATCH_REWARD * ended[:, None], STEP_REWARD), ended

    def senses(self) -> list[np.ndarray]:
        return [*self.visible_senses(), self.blocked[..., None]]

    def visible_senses(self) -> list[np.ndarray]:
        return [(self.cell == self.prey)[..., None]]

    def state(self) -> np.ndarray:
        offset = (self.scaled.take(self.prey, 0) - self.scaled.take(self.cell, 0)) / 2
        parts = [*self.code(self.cell), self._prey_code, offset, *self.visible_senses()]
        if self.settings.wall_count:
            place = self.row_column.take(self.cell, 0)
            across = np.where(self._horizontal, place[..., 0], place[..., 1])
            parts += [np.sign(across[..., None] - self._wall_line[:, None]), self._wall_facts]
        return join(*parts)

    def action_mask(self) -> np.ndarray:
        return only_stay(self.caught)

    def targets(self) -> np.ndarray:
        return self.prey

    def obstacles(self) -> np.ndarray:
        return self._obstacles
