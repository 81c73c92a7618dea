"""Playing whole episodes, one in each world."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from bridge.records import Spec, Worlds
from marl.batch import Records
from marl.episodes import NO_MOVE, Episode, as_bytes, from_bytes, record_step
from marl.policies import Policy
from marl.scores import Tally
from marl.streams import Stream, stream
from marl.timer import timer_hands


@dataclass
class Round:
    episodes: list[Episode]
    success: np.ndarray  # [W]
    outcomes: np.ndarray  # (frame, receiver) pairs by outcome, over all worlds
    extras: list[dict[str, np.ndarray]]  # by time step, for all worlds

    @property
    def steps(self) -> int:
        return sum(map(len, self.episodes)) - len(self.episodes)

    def transmissions(self, first_episode: int) -> list[list[int]]:
        """From the `trace` extra: (sender, start_us, end_us, episode), by episode and then by time."""
        world, *rest = np.concatenate([step["trace"] for step in self.extras]).T
        return np.stack([*rest, world + first_episode], 1)[np.lexsort((rest[1], world))].tolist()


@dataclass
class Player:
    worlds: Worlds
    policy: Policy
    record: np.dtype
    device: torch.device

    @torch.inference_mode()
    def play(
        self,
        seed: int,
        numbers: Sequence[int],
        *,
        evaluation: bool,
        epsilon: Callable[[int], float] = lambda steps_so_far: 0.0,
        extras: Sequence[str] = (),
    ) -> Round:
        spec = self.worlds.spec
        rng = stream(seed, Stream.EVALUATING if evaluation else Stream.ACTING, numbers[0])
        fields = self.record.names or ()
        sight = ["sight"] if "sight" in fields else []
        step = self.worlds.reset(seed, numbers, evaluation=evaluation, extras=[*sight, *extras])
        lengths, outcomes = np.zeros(len(numbers), int), step.outcomes.astype(np.int64)
        history: list[np.ndarray] = []
        kept, memory = [], None
        move, send = np.full(step.alive.shape, NO_MOVE), np.zeros_like(step.alive)
        while True:
            records = np.zeros(len(numbers), self.record)
            records["move"], records["send"] = move, send
            record_step(records, step)
            if "timer" in fields:
                records["timer"] = timer_hands(len(history))
            history.append(as_bytes(records))
            if extras:
                kept.append(step.extras)
            running = ~(step.terminated | step.truncated)
            if not running.any():
                break
            seen = Records(records, spec.field_m, self.device)
            (move, send), memory = self.policy.act(seen, memory, rng, epsilon(int(lengths.sum())))
            step = self.worlds.step(move, send)
            lengths += running
            outcomes += step.outcomes
        rows = np.stack(history, 1)
        episodes = [
            from_bytes(row[: length + 1].copy(), self.record) for row, length in zip(rows, lengths, strict=True)
        ]
        return Round(episodes, step.success, outcomes.sum(0), kept)

    def evaluate(self, seed: int, episodes: int, extras: Sequence[str] = ()) -> Iterator[Round]:
        """Evaluation episodes 0 to `episodes` - 1, which are the same for every policy."""
        at_once = evaluation_worlds(self.worlds.spec)
        for first in range(0, episodes, at_once):
            yield self.play(seed, range(first, min(first + at_once, episodes)), evaluation=True, extras=extras)

    def tally(
        self,
        seed: int,
        episodes: int,
        extras: Sequence[str] = (),
        on_round: Callable[[int, Round], None] = lambda first_episode, played: None,
    ) -> Tally:
        def watched() -> Iterator[Round]:
            done = 0
            for played in self.evaluate(seed, episodes, extras):
                on_round(done, played)
                done += len(played.episodes)
                yield played

        return Tally(watched(), self.worlds.spec.step_limit == 1)


def evaluation_worlds(spec: Spec) -> int:
    """Enough worlds to hide the cost of a request, and few enough that their episodes stay near 100 MB."""
    values = spec.step_limit * spec.agents * (spec.observation_size + spec.state_size + 2 * spec.agents)
    return max(1, min(256, 25_000_000 // values))
