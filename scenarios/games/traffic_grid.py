"""A mesh of traffic signals. Queues form at red lights, and what one signal lets through reaches its neighbours.

Each signal has four roads leading to it, by heading: south, north, east, west. Phase 0 is green for the first two and
phase 1 for the others. Vehicles enter at the edge in whole numbers, and then split at each junction like a fluid.
In each episode every street is busy or quiet, with equal odds.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from scenarios.games.base import Game, GameSettings, StepLimit, join
from scenarios.limits import MAX_NODES

HEADINGS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])  # as (row, column)
PHASE_OF_ROAD = np.array([0, 0, 1, 1])
DENSITY, SPEED, WAIT, PHASE = slice(0, 4), slice(4, 8), slice(8, 12), slice(12, 14)  # parts of an observation
WAIT_UNIT_STEPS = 10
REACH_SHARE = 0.5  # of the moving vehicles, who reach the stop line in a step

_Side = Annotated[int, Field(ge=1, le=MAX_NODES)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Amount = Annotated[float, Field(ge=0, le=1000)]
_Vehicles = Annotated[float, Field(ge=1, le=1000)]


class TrafficGridSettings(GameSettings):
    size: _Side | tuple[_Side, _Side] = 4  # signals along a side, or [rows, columns]
    step_limit: StepLimit = 60
    spacing_m: Annotated[float, Field(gt=0, le=1e5)] = 200.0
    busy_per_step: _Amount = 1.6
    quiet_per_step: _Amount = 0.2
    flow_per_step: _Vehicles = 4.0
    road_vehicles: _Vehicles = 16.0
    turn_share: _Share = 0.1
    switch_loss: _Share = 0.5
    density_weight: _Amount = 1.0
    wait_weight: _Amount = 1.0

    @field_validator("size")
    @classmethod
    def _within_limit(cls, size: int | tuple[int, int]) -> int | tuple[int, int]:
        if (signals := np.broadcast_to(size, 2).prod()) > MAX_NODES:
            raise ValueError(f"expected at most {MAX_NODES:,} signals, got {signals:,}")
        return size


class TrafficGrid(Game):
    Settings = TrafficGridSettings
    settings: TrafficGridSettings
    moves = 2

    def __init__(self, settings: TrafficGridSettings) -> None:
        super().__init__(settings)
        shape = np.broadcast_to(settings.size, 2)
        self.agents, self.step_limit = int(shape.prod()), settings.step_limit
        self.field_m = float(shape.max() * settings.spacing_m)
        self._place = np.indices(shape.tolist()).reshape(2, -1).T

        def road_at(place: np.ndarray) -> np.ndarray:
            """[N, 4]: each heading's road into the signal at `place`, counted over all signals; -1 off the grid."""
            return np.where(((place >= 0) & (place < shape)).all(-1), 4 * (place @ (shape[1], 1)) + np.arange(4), -1)

        self._onward = road_at(self._place[:, None] + HEADINGS)
        self._feeder = road_at(self._place[:, None] - HEADINGS)
        self._entry = self._feeder < 0
        self._street = (self._place[:, 1 - PHASE_OF_ROAD] + shape[1] * PHASE_OF_ROAD)[self._entry]
        self.mesh = [(i, int(road) // 4) for i, roads in enumerate(self._onward) for road in roads[::2] if road >= 0]

    def begin(self, rngs: Sequence[np.random.Generator]) -> None:
        self._rngs = rngs
        quiet, busy = self.settings.quiet_per_step, self.settings.busy_per_step
        self.rates = [np.where(rng.random(self._street.max() + 1) < 0.5, busy, quiet)[self._street] for rng in rngs]
        self.queue, self.moving, self.waited = np.zeros((3, self.worlds, self.agents, 4))
        self.phase = np.tile(self._place.sum(1) % 2, (self.worlds, 1))  # so that a fixed cycle makes green waves

    def play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        settings = self.settings
        queue = self.queue + REACH_SHARE * self.moving
        green = (moves[..., None] == PHASE_OF_ROAD) * (1 - settings.switch_loss * (moves != self.phase))[..., None]
        leaving = np.minimum(np.minimum(queue, green * settings.flow_per_step), self._most_that_fit())
        onward = (1 - settings.turn_share) * leaving + settings.turn_share / 2 * _crossing(np.add, leaving)

        self.phase = moves.copy()
        self.queue = queue - leaving
        self.waited = self.waited * self.queue / np.maximum(queue, 1e-9) + self.queue  # vehicle-steps in the queue
        entering = onward.reshape(self.worlds, -1)[:, self._feeder]
        entering[:, self._entry] = [rng.poisson(rates) for rng, rates in zip(self._rngs, self.rates, strict=True)]
        self.moving = (1 - REACH_SHARE) * self.moving + entering

        vehicles = self.vehicles().sum(2)
        density = vehicles / (4 * settings.road_vehicles)
        wait = self.waited.sum(2) / np.maximum(vehicles, 1) / WAIT_UNIT_STEPS
        return -(settings.density_weight * density + settings.wait_weight * wait), np.zeros(self.worlds, bool)

    def _most_that_fit(self) -> np.ndarray:
        """How many may leave each road before a road that they make for is full. The two green roads share the room."""
        room = np.maximum(self.settings.road_vehicles - self.vehicles(), 0).reshape(self.worlds, -1)[:, self._onward]
        room[:, self._onward < 0] = np.inf
        turn = self.settings.turn_share
        straight = room / (1 - turn) if turn < 1 else np.inf
        return np.minimum(straight, _crossing(np.minimum, room) / turn if turn else np.inf)

    def vehicles(self) -> np.ndarray:
        """On each road, queued or moving: [W, N, 4]."""
        return self.queue + self.moving

    def observe(self) -> np.ndarray:
        vehicles = self.vehicles()
        at_least_one = np.maximum(vehicles, 1)
        speed, wait = 1 - self.queue / at_least_one, self.waited / at_least_one / WAIT_UNIT_STEPS
        return join(vehicles / self.settings.road_vehicles, speed, wait, self.phase[..., None] == (0, 1))

    def positions_m(self) -> np.ndarray:
        centres_m = ((self._place[:, ::-1] + 0.5) * self.settings.spacing_m).astype(np.float32)
        return np.tile(centres_m, (self.worlds, 1, 1))


def _crossing(combine: np.ufunc, roads: np.ndarray) -> np.ndarray:
    """For each heading, the values of the two headings that cross it, combined."""
    return combine(roads[..., [2, 2, 0, 0]], roads[..., [3, 3, 1, 1]])
