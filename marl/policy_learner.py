"""The one policy-gradient learner: PPO with a swappable critic. With one epoch it is a plain actor-critic."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from marl.autoregressive import AutoregressivePolicy, ahead_of
from marl.batch import Batch
from marl.critics import CentralCritic, CriticView, KHopCritic
from marl.episodes import Episode
from marl.learner import Clock, Learner
from marl.optimiser import Adam
from marl.policies import SamplingPolicy, score_of
from marl.replay import Replay
from marl.returns import lambda_returns
from marl.settings import KHopSettings, PolicySettings

FORBIDDEN = -1e9  # finite, so that an agent with no allowed move still has finite logits


class Epoch(NamedTuple):
    ahead: Tensor | None  # the order under which this epoch scores the joint actions
    old_log_chance: Tensor | None  # None where the weights cannot have changed since acting


class Lesson(NamedTuple):
    """One update's data, worked out with the weights that played it."""

    batch: Batch
    view: CriticView
    returns: Tensor  # [transitions, K]
    advantages: Tensor  # [transitions, K]
    epochs: list[Epoch]


class PolicyLearner(Learner):
    policy: SamplingPolicy

    def __init__(
        self,
        policy: SamplingPolicy,
        critic: CentralCritic | KHopCritic,
        settings: PolicySettings,
        record: np.dtype,
        field_m: float,
        device: torch.device,
    ) -> None:
        super().__init__(policy, record, field_m, device)
        self.critic, self.settings = critic, settings
        self.optimiser = Adam(policy.parameters(), settings.clip_norm)
        self.critic_optimiser = Adam(critic.parameters(), settings.clip_norm)
        self.fresh = Replay(record, capacity=2**62)  # the episodes since the last update

    def add(self, episodes: list[Episode]) -> None:
        self.fresh.add(episodes)

    def updates_due(self, clock: Clock) -> int:
        return clock.env_steps // self.settings.steps_per_update - clock.updates

    def learn(self, clock: Clock, rng: np.random.Generator) -> float:
        """Share the fresh episodes among all the updates that are due, so that more worlds do not mean fewer."""
        due, episodes = self.updates_due(clock), self.fresh.episodes
        self.fresh = Replay(self.record, self.fresh.capacity)
        parts = min(due, len(episodes))
        lessons = [self.prepare(episodes[k % parts :: parts], rng, first=k == 0) for k in range(due)]
        for lesson in lessons:
            for epoch in lesson.epochs:
                self.optimiser.descend(self.actor_loss(lesson, epoch), clock.learning_rate(self.settings))
                loss = (lesson.batch.at_origin(self.critic(lesson.view)) - lesson.returns).square().mean()
                self.critic_optimiser.descend(loss, clock.learning_rate(self.settings))
            clock.updates += 1
        return loss.item()

    @torch.no_grad()
    def prepare(self, episodes: list[Episode], rng: np.random.Generator, first: bool = False) -> Lesson:
        settings, policy = self.settings, self.policy
        batch = Batch(episodes, self.field_m, self.device)
        view = self.critic.view(batch)
        values = self.critic(view).cpu().numpy()
        horizon = settings.lookahead if isinstance(settings, KHopSettings) else None
        returns = lambda_returns(batch, view.rewards, values, settings.gamma, settings.td_lambda, horizon)
        advantages = returns - values[batch.origin_index]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-6)

        if first and settings.epochs == 1 and not isinstance(policy, AutoregressivePolicy):
            epochs = [Epoch(None, None)]
        else:
            _, features = policy.agent.unroll(batch)
            orders: list[Tensor | None] = [None] * settings.epochs
            if isinstance(policy, AutoregressivePolicy):
                orders = [ahead_of(policy.turns(batch, rng), batch) for _ in orders]
            epochs = [Epoch(ahead, self._log_chance(batch, self._factors(batch, features, ahead))) for ahead in orders]
        return Lesson(batch, view, batch.tensor(returns), batch.tensor(advantages), epochs)

    def actor_loss(self, lesson: Lesson, epoch: Epoch) -> Tensor:
        batch, settings = lesson.batch, self.settings
        _, features = self.policy.agent.unroll(batch)
        factors = self._factors(batch, features, epoch.ahead)
        log_chance = self._log_chance(batch, factors)
        log_ratio = log_chance - (log_chance.detach() if epoch.old_log_chance is None else epoch.old_log_chance)
        if epoch.ahead is not None:
            if settings.multi_step:
                log_ratio = log_ratio + (epoch.ahead * log_ratio[:, None]).sum(-1)
            factors = self._factors(batch, features, None)  # the bonus is for the policy that sees no other move
        entropy = -torch.stack([(part.exp() * part).sum(-1) for part in factors]).sum(0)

        ratio = batch.at_origin(log_ratio).exp()
        clipped = ratio.clamp(1 - settings.clip_ratio, 1 + settings.clip_ratio)
        gain = torch.minimum(ratio * lesson.advantages, clipped * lesson.advantages) * lesson.view.weights
        alive = batch.at_origin(batch["alive"])
        return -((gain + settings.entropy_bonus * batch.at_origin(entropy)) * alive).sum() / alive.sum().clamp(min=1)

    def _factors(self, batch: Batch, features: Tensor, ahead: Tensor | None) -> list[Tensor]:
        moves, *send = self.policy.factors(self.policy.logits(features, batch.chosen("move"), ahead))
        return [part.log_softmax(-1) for part in (moves.where(batch["action_mask"], FORBIDDEN), *send)]

    def _log_chance(self, batch: Batch, factors: list[Tensor]) -> Tensor:
        return score_of(factors, batch.chosen("move"), batch.chosen("send"))

    def experience(self) -> dict[str, np.ndarray]:
        return self.fresh.state()

    def load_experience(self, arrays: dict[str, np.ndarray]) -> None:
        self.fresh.load_state(arrays)
