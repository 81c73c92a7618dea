"""The interface of every game, built in or a user's own. In shapes, W counts worlds and N agents."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from scenarios.limits import MAX_STEP_LIMIT, check_batch
from scenarios.settings import Settings

StepLimit = Annotated[int, Field(ge=1, le=MAX_STEP_LIMIT)]


class GameSettings(Settings):
    """The `game` section of a scenario. Each game adds its own keys."""

    kind: str


class Game(ABC):
    """Many worlds of one game, stepped together.

    A game sets `agents`, `moves` and `step_limit`, and writes `begin`, `play` and `observe`. The other methods have
    defaults. The simulator calls `reset` and `step`, which keep the count of steps and the flags of each world.

    An array that a game has returned is never changed afterwards, by the game or by its caller.
    """

    Settings: type[GameSettings] = GameSettings

    agents: int
    moves: int
    step_limit: int
    field_m: float = 1.0  # the span of positions
    mesh: Sequence[tuple[int, int]] = ()  # fixed pairs of neighbours, each once
    has_sight: bool = False  # whether `sight` is offered

    worlds: int = 0
    steps: int
    running: np.ndarray  # bool [W]
    terminated: np.ndarray  # bool [W]
    truncated: np.ndarray  # bool [W], never together with `terminated`
    success: np.ndarray  # bool [W]

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def begin(self, rngs: Sequence[np.random.Generator]) -> None:
        """Lay out one world for each generator. A world draws from its own generator and no other."""

    @abstractmethod
    def play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Play `moves` [W, N]. Return the rewards [W, N] and which worlds have reached their end, bool [W].

        What it returns for a world that is no longer `running` is ignored.
        """

    @abstractmethod
    def observe(self) -> np.ndarray:
        """What each agent sees: float32 [W, N, O]."""

    def state(self) -> np.ndarray:
        """What mixers and critics may know about each agent: float32 [W, N, S]."""
        return self.observe()

    def action_mask(self) -> np.ndarray:
        """The moves that are allowed: bool [W, N, moves]."""
        return np.ones((self.worlds, self.agents, self.moves), bool)

    def alive(self) -> np.ndarray:
        """The agents that still take part: bool [W, N]. The others neither send nor receive."""
        return np.ones((self.worlds, self.agents), bool)

    def positions_m(self) -> np.ndarray:
        """Where the radios are: float32 [W, N, 2], as (x, y)."""
        return np.zeros((self.worlds, self.agents, 2), np.float32)

    def obstacles(self) -> np.ndarray:
        """Upright rectangles that weaken the links through them: float32 [W, K, 5]. Rows of NaN are absent.

        A row is (x0_m, y0_m, x1_m, y1_m, loss_db), with x0 <= x1 and y0 <= y1.
        """
        return np.zeros((self.worlds, 0, 5), np.float32)

    def landmarks_m(self) -> np.ndarray:
        """Places to draw in a replay, such as the prey: float32 [W, L, 2]. Rows of NaN are absent."""
        return np.zeros((self.worlds, 0, 2), np.float32)

    def sight(self) -> tuple[np.ndarray, np.ndarray]:
        """Who sees whom, bool [W, i, j], and i's observation re-centred on j, float32 [W, i, j, O]."""
        raise NotImplementedError

    def sees_target(self, observation: np.ndarray) -> np.ndarray | None:
        """Whether each observation [..., O] shows what the team looks for. Only behaviour analysis asks."""
        return None

    def won(self) -> np.ndarray | bool:
        """Which of the worlds that have just ended count as a success: bool [W]."""
        return True

    def timed_out(self) -> np.ndarray | bool:
        """Which worlds are out of time: bool [W]."""
        return self.steps >= self.step_limit

    def cautions(self) -> list[str]:
        """What `channelsim check` should tell the user after its trial."""
        return []

    @cached_property
    def observation_size(self) -> int:
        return self.observe().shape[-1]

    @cached_property
    def state_size(self) -> int:
        return self.state().shape[-1]

    def reset(self, rngs: Sequence[np.random.Generator]) -> None:
        """Start as many worlds as there are generators."""
        if self.worlds:  # the sizes are known once a world has been laid out
            check_batch(len(rngs), self.agents, self.observation_size, self.state_size, self.has_sight)
        self.worlds = len(rngs)
        self.steps = 0
        self.running = np.ones(self.worlds, bool)
        self.terminated = self.truncated = self.success = np.zeros(self.worlds, bool)
        self.begin(rngs)

    def step(self, moves: np.ndarray) -> np.ndarray:
        """Play `moves` [W, N] and return the rewards, float32 [W, N]. A finished world earns nothing."""
        running = self.running
        reward, ended = self.play(moves)
        self.steps += 1
        ended = ended & running
        if ended.any():
            self.terminated = self.terminated | ended
            self.success = self.success | (ended & self.won())
            self.running = running & ~ended
        if (late := self.timed_out()) is not False:
            self.truncated = self.truncated | (self.running & late)
            self.running = self.running & ~self.truncated
        return np.multiply(reward, running[:, None], dtype=np.float32)


def join(*parts: np.ndarray) -> np.ndarray:
    """Features side by side, as float32."""
    return np.concatenate(parts, -1, dtype=np.float32)
