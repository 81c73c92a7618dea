"""Two agents swap corners over a bridge one cell wide, so one of them must wait.

    0 . # # . .
    . . . . . .
    . . # # . 1

Cells are numbered row by row, so turning the board by 180 degrees takes cell c to LAST - c. Each agent's cell and
moves are kept in its own frame, where it starts at 0 and heads for LAST.
"""

from collections.abc import Sequence

import numpy as np

from scenarios.games.base import Game, GameSettings, StepLimit, join
from scenarios.games.grid import MOVES, STAY, only_stay

ROWS, COLUMNS = 3, 6
LAST = ROWS * COLUMNS - 1
CELL_M = 10.0
REWARD_PER_CELL = -0.01

_PLACE = np.indices((ROWS, COLUMNS)).reshape(2, -1).T
_WALL = (_PLACE[:, 0] != 1) & np.isin(_PLACE[:, 1], (2, 3))
_AIM = (_PLACE[:, None] + MOVES).clip(0, _PLACE[LAST]) @ (COLUMNS, 1)
_NEXT = np.where(_WALL[_AIM], np.arange(LAST + 1)[:, None], _AIM)  # [cell, move]
_REWARD = REWARD_PER_CELL * np.linalg.norm(_PLACE - _PLACE[LAST], axis=1)
_CODE = join(np.eye(ROWS)[_PLACE[:, 0]], np.eye(COLUMNS)[_PLACE[:, 1]], 2 * _PLACE / _PLACE[LAST] - 1)
_CENTRE_M = ((_PLACE[:, ::-1] + 0.5) * CELL_M).astype(np.float32)
_WALL_BOXES = np.array([[2, 0, 4, 1, 0], [2, 2, 4, 3, 0]], np.float32) * CELL_M  # no loss: only for drawing


class NarrowBridgeSettings(GameSettings):
    step_limit: StepLimit = 30


class NarrowBridge(Game):
    Settings = NarrowBridgeSettings
    agents, moves, field_m = 2, len(MOVES), COLUMNS * CELL_M

    def __init__(self, settings: NarrowBridgeSettings) -> None:
        super().__init__(settings)
        self.step_limit = settings.step_limit

    def begin(self, rngs: Sequence[np.random.Generator]) -> None:
        self.cell = np.zeros((self.worlds, 2), int)

    def play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cell, alive = self.cell, self.alive()
        aim = _NEXT[cell, np.where(alive, moves, STAY)]
        into_other = aim == LAST - cell[:, ::-1]
        same_aim = aim.sum(1, keepdims=True) == LAST
        swap = into_other.all(1, keepdims=True)
        yields = same_aim & ~into_other[:, ::-1] & (into_other | [False, True])  # to one who stays, or else to agent 0
        self.cell = np.where((swap | yields) & alive.all(1, keepdims=True), cell, aim)
        return _REWARD[self.cell], (self.cell == LAST).all(1)

    def observe(self) -> np.ndarray:
        """An agent's own position, and the other's until that one has finished."""
        return join(_CODE[self.cell], _CODE[LAST - self.cell[:, ::-1]] * self.alive()[:, ::-1, None])

    def alive(self) -> np.ndarray:
        return self.cell != LAST

    def action_mask(self) -> np.ndarray:
        return only_stay(self.cell == LAST)

    def positions_m(self) -> np.ndarray:
        return _CENTRE_M[np.abs((0, LAST) - self.cell)]

    def obstacles(self) -> np.ndarray:
        return np.tile(_WALL_BOXES, (self.worlds, 1, 1))
