"""What a simulator and a learner say to each other. In shapes, W counts worlds and N agents."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import msgspec
import numpy as np

OUTCOMES = ("delivered", "too_weak", "half_duplex", "collision", "expired", "queue_full", "dropped", "pending")


class Spec(msgspec.Struct, frozen=True):
    """All that a learner needs to know about a simulator. The handshake carries it."""

    agents: int
    moves: int
    observation_size: int
    state_size: int
    step_limit: int
    field_m: float  # the span of positions, to scale them by
    payload_bytes: int
    scenario: dict[str, Any]  # every input setting; a plug-in file is named `plugins/NAME.py:function`
    files: dict[str, str]  # the text of those plug-in files, by `plugins/NAME.py`
    has_sight: bool = False  # whether the game offers the `sight` extra
    mesh: list[tuple[int, int]] = []  # the game's fixed neighbour pairs, if it has any


@dataclass(slots=True)
class Step:
    """The worlds at time t + 1, and what became of the frames sent at time t.

    After a reset no frame has been sent. A finished world waits for the next reset: its two flags and `success` keep
    their values, and it has no reward, links or outcomes.

    `extras` holds what the client asked for at reset:

    - "sight": `sight` bool [W, N, N], i sees j (never itself), and `views` float32 [W, N, N, O], i's observation
      re-centred on j
    - "scene": `obstacles` float32 [W, K, 5] (x0_m, y0_m, x1_m, y1_m, loss_db) and `landmarks_m` float32 [W, L, 2],
      both at t + 1; rows of NaN are absent
    - "trace": `trace` int64 [F, 4], a row for each transmission (world, sender, start_us, end_us)
    """

    observation: np.ndarray  # float32 [W, N, O]
    state: np.ndarray  # float32 [W, N, S], for mixers and critics only
    action_mask: np.ndarray  # bool [W, N, moves], True where allowed
    alive: np.ndarray  # bool [W, N]
    reward: np.ndarray  # float32 [W, N]; the team's reward is the sum
    terminated: np.ndarray  # bool [W]
    truncated: np.ndarray  # bool [W], never together with `terminated`
    success: np.ndarray  # bool [W]
    graph: np.ndarray  # bool [W, receiver, sender]
    gain_db: np.ndarray  # float32 [W, receiver, sender], received minus transmit power; 0 off the graph
    positions_m: np.ndarray  # float32 [W, N, 2], at the time of sending (after a reset: the starting places)
    agents_m: np.ndarray  # float32 [W, N, 2], where the agents stand now
    outcomes: np.ndarray  # int32 [W, len(OUTCOMES)], (frame, receiver) pairs
    extras: dict[str, np.ndarray] = field(default_factory=dict)


class Worlds(Protocol):
    """Many worlds stepped together. The simulator's worlds and the bridge's client both fit it."""

    @property
    def spec(self) -> Spec: ...

    def reset(
        self, seed: int, episodes: Sequence[int], *, evaluation: bool = False, extras: Sequence[str] = ()
    ) -> Step:
        """Start one world for each episode number. Its randomness depends only on (seed, evaluation, episode)."""

    def step(self, moves: np.ndarray, send: np.ndarray) -> Step:
        """Play `moves` (integers [W, N]) and queue a frame where `send` (bool [W, N]) is set."""
