"""Policies: an agent's features become a move and a send bit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from marl.batch import Records


class Choice(NamedTuple):
    """The team's actions, each [R, N]."""

    move: np.ndarray
    send: np.ndarray


class Policy(nn.Module):
    """Everything that acts. `memory` is what the previous step returned, or None at the start of the episodes."""

    def act(self, records: Records, memory: Any, rng: np.random.Generator, epsilon: float) -> tuple[Choice, Any]:
        raise NotImplementedError


class NeuralPolicy(Policy):
    """Its head gives a score for each move and then, if the send bit is learned, for staying quiet and for sending.

    An action's score is its move's score plus its send bit's.
    """

    def __init__(self, agent: nn.Module, head: nn.Module, *, talks: bool, learns_send: bool) -> None:
        super().__init__()
        self.agent: Any = agent
        self.head = head
        self.talks, self.learns_send = talks, learns_send

    def factors(self, scores: Tensor) -> list[Tensor]:
        """The scores of the moves, and those of the send bit if it is learned."""
        return list(scores.split([scores.shape[-1] - 2, 2], -1)) if self.learns_send else [scores]

    def best(self, scores: np.ndarray, records: Records) -> Choice:
        """The allowed action with the highest score. A dead agent never sends."""
        move = np.where(records.raw["action_mask"], scores[..., : records.moves], -np.inf).argmax(-1)
        send = scores[..., -1] > scores[..., -2] if self.learns_send else self.talks
        return Choice(move, send & records.raw["alive"])


def score_of(factors: list[Tensor], move: Tensor, send: Tensor) -> Tensor:
    """[R, N]: the score of one action for each agent."""
    moves, *rest = (part.gather(-1, pick[..., None])[..., 0] for part, pick in zip(factors, (move, send), strict=False))
    return moves + rest[0] if rest else moves


class GreedyPolicy(NeuralPolicy):
    """Scores are Q-values. Each agent acts at random with probability epsilon."""

    def act(self, records: Records, memory: Any, rng: np.random.Generator, epsilon: float) -> tuple[Choice, Any]:
        memory, features = self.agent.step(records, memory)
        q = self.head(features).cpu().numpy()
        if epsilon:
            draws = rng.random((*q.shape[:2], q.shape[2] + 1), np.float32)
            q = np.where(draws[..., :1] < epsilon, draws[..., 1:], q)
        return self.best(q, records), memory


class SamplingPolicy(NeuralPolicy):
    """Scores are logits. It samples in evaluation too, because the best policy may be a mixed one."""

    def logits(self, features: Tensor, move: Tensor, ahead: Tensor | None) -> Tensor:
        return self.head(features)

    def act(self, records: Records, memory: Any, rng: np.random.Generator, epsilon: float) -> tuple[Choice, Any]:
        memory, features = self.agent.step(records, memory)
        return self.sample(features, records, rng), memory

    def sample(self, features: Tensor, records: Records, rng: np.random.Generator) -> Choice:
        logits = self.head(features).cpu().numpy()
        return self.best(logits + rng.gumbel(size=logits.shape), records)


class ScriptedPolicy(Policy):
    """A silent baseline without weights: `rule(observation, step index)` gives the moves, or None for random ones."""

    def __init__(self, rule: Callable[[np.ndarray, int], np.ndarray] | None) -> None:
        super().__init__()
        self.rule = rule

    def act(self, records: Records, memory: Any, rng: np.random.Generator, epsilon: float) -> tuple[Choice, Any]:
        time, allowed = memory or 0, records.raw["action_mask"]
        if self.rule is None:
            move = (rng.random(allowed.shape) + allowed).argmax(-1)
        else:
            move = self.rule(records.raw["observation"], time)
        return Choice(move, np.zeros(move.shape, bool)), time + 1
