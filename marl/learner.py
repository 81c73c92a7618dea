"""What the training loop asks of a learner."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from marl.episodes import Episode
from marl.policies import Policy
from marl.settings import NetworkSettings


@dataclass
class Clock:
    """How far a run has come. Every schedule and every random stream follows from these counts and the seed."""

    steps: int  # the run's length
    env_steps: int = 0
    episodes: int = 0
    updates: int = 0

    def learning_rate(self, settings: NetworkSettings) -> float:
        """Constant over the first half of the run, then falling in a straight line."""
        late = min(max(2 * self.updates * settings.steps_per_update / self.steps - 1, 0), 1)
        return settings.learning_rate * (1 - late * (1 - settings.final_learning_rate_share))


class Learner(nn.Module):
    """This base learns nothing, which suits a scripted policy. The state dict holds all weights and optimisers."""

    off_policy = False  # whether it may learn from episodes that slightly older weights played

    def __init__(self, policy: Policy, record: np.dtype, field_m: float, device: torch.device) -> None:
        super().__init__()
        self.policy, self.record, self.field_m, self.device = policy, record, field_m, device

    def epsilon(self, env_steps: int) -> float:
        return 0.0

    def add(self, episodes: list[Episode]) -> None:
        """Take newly played episodes."""

    def updates_due(self, clock: Clock) -> int:
        return 0

    def learn(self, clock: Clock, rng: np.random.Generator) -> float:
        """Make at least one of the updates that are due, count them on the clock, and return the loss."""
        raise NotImplementedError

    def experience(self) -> dict[str, np.ndarray]:
        """The stored episodes, for a checkpoint."""
        return {}

    def load_experience(self, arrays: dict[str, np.ndarray]) -> None:
        """Take back what `experience` gave."""
