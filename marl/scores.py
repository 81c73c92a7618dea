"""What an evaluation reports."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from bridge.records import OUTCOMES

if TYPE_CHECKING:
    from marl.rollout import Round

Scores = dict[str, float | None]


class Tally:
    """Running totals over evaluation episodes."""

    def __init__(self, rounds: Iterable["Round"], one_step: bool) -> None:
        self.returns: list[float] = []
        self.lengths: list[int] = []
        self.successes = self.sent = self.chances = 0
        self.outcomes = np.zeros(len(OUTCOMES), np.int64)
        self.joint_moves: Counter[tuple[int, ...]] = Counter()  # of a one-step game
        self.winning: set[tuple[int, ...]] = set()
        for played in rounds:
            self.outcomes += played.outcomes
            self.successes += int(played.success.sum())
            for episode, success in zip(played.episodes, played.success, strict=True):
                self.returns.append(float(episode["reward"].sum(dtype=np.float64)))
                self.lengths.append(len(episode) - 1)
                self.sent += int(episode["send"].sum())
                self.chances += int(episode["alive"][:-1].sum())
                if one_step:
                    joint = tuple(episode["move"][-1].tolist())
                    self.joint_moves[joint] += 1
                    if success:
                        self.winning.add(joint)

    def scores(self) -> Scores:
        """A share of nothing, such as the delivery ratio of a silent team, is None."""
        pairs = dict(zip(OUTCOMES, self.outcomes.tolist(), strict=True))
        del pairs["pending"]
        settled = sum(pairs.values())
        shares = {cause: count / settled if settled else None for cause, count in pairs.items()}
        scores: Scores = {
            "return_mean": float(np.mean(self.returns)),
            "length_mean": float(np.mean(self.lengths)),
            "send_rate": self.sent / max(self.chances, 1),
            "delivery_ratio": shares.pop("delivered"),
            "success_rate": self.successes / len(self.returns),
        }
        scores |= {f"lost_{cause}": share for cause, share in shares.items()}
        if self.joint_moves:
            chances = np.array(list(self.joint_moves.values())) / len(self.returns)
            wins = [self.joint_moves[joint] for joint in self.winning]
            # A winning joint move is a mode unless it is a stray sample: under a tenth as common as the commonest.
            scores["modes"] = sum(10 * count >= max(wins) for count in wins)
            scores["joint_entropy"] = float((chances * np.log(1 / chances)).sum())
        return scores
