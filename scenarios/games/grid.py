"""What the games on a square grid share: movement, the code for a position, and sight."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from scenarios.games.base import Game, GameSettings, StepLimit, join
from scenarios.limits import MAX_GRID_SIZE, MAX_NODES, check_batch, check_cells

MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])  # stay, up, down, left, right, as (row, column)
STAY = 0
_LAYERS = 3  # of a window: targets, solid cells, other agents

AgentCount = Annotated[int, Field(ge=1, le=MAX_NODES)]
LossDb = Annotated[float, Field(ge=0, le=1000)]


class GridSettings(GameSettings):
    size: Annotated[int, Field(ge=2, le=MAX_GRID_SIZE)] = 10
    agents: AgentCount
    vision: Annotated[int, Field(ge=0, le=MAX_GRID_SIZE)] = 0
    step_limit: StepLimit
    field_m: Annotated[float, Field(gt=0, le=1e6)] = 100.0


class GridGame(Game):
    """A *cell* is an index into the flattened grid, which has a solid border as wide as the agents can see."""

    moves = len(MOVES)

    cell: np.ndarray  # int [W, N]
    solid: np.ndarray  # bool [W, cells]

    def __init__(self, settings: GridSettings) -> None:
        super().__init__(settings)
        self.agents, self.step_limit, self.field_m = settings.agents, settings.step_limit, settings.field_m
        self.size = size = settings.size
        self.vision = min(settings.vision, size - 1)
        self.has_sight = self.vision > 0
        self.cell_m = self.field_m / size
        self._border = max(self.vision, 1)
        self._width = size + 2 * self._border
        reach = np.arange(-self.vision, self.vision + 1)
        check_batch(1, self.agents, 2 * size + _LAYERS * len(reach) ** 2, 0, self.has_sight)

        self.row_column = np.indices((self._width, self._width)).reshape(2, -1).T - self._border
        self.scaled = (self.row_column * (2 / (size - 1)) - 1).astype(np.float32)
        self._outside = np.asarray(((self.row_column < 0) | (self.row_column >= size)).any(1))
        self._inside = np.flatnonzero(~self._outside)
        self._centre_m = ((self.row_column[:, ::-1] + 0.5) * self.cell_m).astype(np.float32)
        self._one_hot = np.eye(size, dtype=np.float32)
        self._strides = MOVES @ (self._width, 1)
        self._window = np.stack(np.meshgrid(reach, reach, indexing="ij"), -1).reshape(-1, 2)
        self._window_strides = self._window @ (self._width, 1)

    @abstractmethod
    def senses(self) -> list[np.ndarray]:
        """What each agent senses of its own cell and its last move: parts of shape [W, N, ...]."""

    @abstractmethod
    def targets(self) -> np.ndarray:
        """The cells of what the agents look for, [W, T]. One that is gone is -1."""

    def cell_at(self, row: np.ndarray | int, column: np.ndarray | int) -> np.ndarray:
        return np.asarray((row + self._border) * self._width + column + self._border)

    def clear(self) -> None:
        """Start every world as an empty grid."""
        check_cells(self.worlds, len(self._outside))
        self.world = np.arange(self.worlds)[:, None]
        self.solid = np.tile(self._outside, (self.worlds, 1))

    def free_cells(self, rngs: Sequence[np.random.Generator], count: int) -> np.ndarray:
        """[W, count]: distinct random cells that are not solid."""
        ranks = np.array([rng.random(len(self._inside)) for rng in rngs])
        ranks += self.solid[:, self._inside]
        return self._inside[ranks.argsort(1)[:, :count]]

    def walk(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move the agents. Return the cells that they made for, and who was blocked."""
        aim = self.cell + self._strides[moves]
        blocked = self.solid[self.world, aim]
        self.cell = np.where(blocked, self.cell, aim)
        return aim, blocked

    def code(self, cell: np.ndarray) -> list[np.ndarray]:
        """A position for a network: its one-hot row, its one-hot column, and both scaled to [-1, 1]."""
        one_hots = self._one_hot.take(self.row_column.take(cell, 0), 0)
        return [one_hots.reshape(*cell.shape, -1), self.scaled.take(cell, 0)]

    def centres_m(self, cell: np.ndarray) -> np.ndarray:
        return self._centre_m.take(cell, 0)

    def boxes(self, first: np.ndarray, last: np.ndarray, loss_db: float) -> np.ndarray:
        """Obstacles that cover the cells from `first` to `last`."""
        half_m = self.cell_m / 2
        return join(self.centres_m(first) - half_m, self.centres_m(last) + half_m, np.full((*first.shape, 1), loss_db))

    def positions_m(self) -> np.ndarray:
        return self.centres_m(self.cell)

    def landmarks_m(self) -> np.ndarray:
        targets = self.targets()
        return np.where(targets[..., None] < 0, np.float32("nan"), self.centres_m(targets))

    def observe(self) -> np.ndarray:
        windows = [self._windows().reshape(self.worlds, self.agents, -1)] if self.has_sight else []
        return join(*self.code(self.cell), *self.senses(), *windows)

    def sight(self) -> tuple[np.ndarray, np.ndarray]:
        """A view has j's position, and the part of j's window that i can see. It lacks what only j can sense."""
        place = self.row_column[self.cell]
        offset = place[:, None] - place[:, :, None]
        sees = (np.abs(offset).max(-1) <= self.vision) & ~np.eye(self.agents, dtype=bool)
        world, watcher, seen = np.nonzero(sees)
        in_view = np.abs(offset[world, watcher, seen, None] + self._window).max(-1) <= self.vision
        windows = self._windows()[world, seen] * in_view[:, None]
        views = np.zeros((*sees.shape, self.observation_size), np.float32)
        known = join(*self.code(self.cell), *self.visible_senses())[world, seen]
        views[world, watcher, seen, : known.shape[1]] = known
        length = _LAYERS * len(self._window)
        views[world, watcher, seen, -length:] = windows.reshape(-1, length)
        return sees, views

    def sees_target(self, observation: np.ndarray) -> np.ndarray:
        """An agent sees a target in its window, or has found one by its first sense."""
        first_sense, window = 2 * self.size + 2, len(self._window)
        felt = observation[..., first_sense : first_sense + self.senses()[0].shape[-1]].any(-1)
        return np.asarray(felt | (self.has_sight & observation[..., -_LAYERS * window :][..., :window].any(-1)))

    def visible_senses(self) -> list[np.ndarray]:
        """The leading parts of `senses` that anyone who sees the agent knows too."""
        return []

    def _windows(self) -> np.ndarray:
        """[W, N, layers, window cells]: the square around each agent."""
        targets = np.zeros_like(self.solid)
        targets[self.world, self.targets()] = True
        targets[:, -1] = False  # where the targets that are gone landed, in the border
        first = self.world * self.solid.shape[1]
        crowd = np.bincount((first + self.cell).ravel(), minlength=self.solid.size)
        cells = (first + self.cell)[..., None] + self._window_strides
        others = crowd.take(cells) - (self._window_strides == 0)
        return np.stack([targets.take(cells), self.solid.take(cells), others], 2, dtype=np.float32)


def only_stay(held: np.ndarray) -> np.ndarray:
    """The action mask in which the agents that are `held` cannot move."""
    return ~held[..., None] | (np.arange(len(MOVES)) == STAY)
