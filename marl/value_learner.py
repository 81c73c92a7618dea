"""The one value learner: double Q-learning with TD(lambda) targets through a monotonic mixer."""

import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from marl.batch import Batch
from marl.episodes import Episode
from marl.intrinsic import ActionModel, reward_additive_term
from marl.learner import Clock, Learner
from marl.optimiser import Adam
from marl.policies import GreedyPolicy, score_of
from marl.replay import Replay
from marl.returns import discounted_sums, lambda_returns
from marl.settings import ValueSettings
from marl.soap import Soap


class TeamValue(NamedTuple):
    scores: Tensor  # [R, N, outputs], all of the agents' Q-values
    chosen: Tensor  # [R, N], those of the actions taken
    total: Tensor  # [R], their mix


def _unroll(policy: GreedyPolicy, batch: Batch) -> tuple[Tensor, Tensor]:
    hidden, features = policy.agent.unroll(batch)
    return hidden, policy.head(features)


class ValueLearner(Learner):
    """Gradients change the online networks. `policy` and `mixer` are running averages of them, and give the targets.

    The average also acts and is what a run keeps: one Adam step moves a Q-value by about the gap between two moves.
    """

    policy: GreedyPolicy
    off_policy = True

    def __init__(
        self,
        policy: GreedyPolicy,
        mixer: nn.Module,
        action_model: ActionModel | None,
        settings: ValueSettings,
        record: np.dtype,
        field_m: float,
        device: torch.device,
    ) -> None:
        super().__init__(policy, record, field_m, device)
        self.mixer, self.action_model, self.settings = mixer, action_model, settings
        self.online_policy, self.online_mixer = copy.deepcopy(policy), copy.deepcopy(mixer)
        online = [*self.online_policy.parameters(), *self.online_mixer.parameters()]
        self.optimiser = (Soap if settings.optimiser == "soap" else Adam)(online, settings.clip_norm)
        mixer.eval()
        if action_model is not None:
            self.model_optimiser = Adam(action_model.parameters(), settings.clip_norm)
        self.replay = Replay(record, settings.buffer_episodes, settings.priority_alpha if settings.prioritised else 0)

    def epsilon(self, env_steps: int) -> float:
        final = self.settings.epsilon_final
        return final + (1 - final) * max(1 - env_steps / self.settings.epsilon_steps, 0)

    def add(self, episodes: list[Episode]) -> None:
        self.replay.add(episodes)

    def updates_due(self, clock: Clock) -> int:
        return clock.env_steps // self.settings.steps_per_update - clock.updates

    def learn(self, clock: Clock, rng: np.random.Generator) -> float:
        settings, replay = self.settings, self.replay
        exponent = np.interp(clock.env_steps, [0, clock.steps], [settings.importance_exponent, 1])
        picks, weights = replay.sample(settings.batch_episodes, rng, float(exponent))
        batch = Batch([replay.episodes[pick] for pick in picks], self.field_m, self.device)
        episode = batch.episode[batch.arrivals]

        graph = self.mixer_graph(batch, rng)
        team = self.team_value(batch, graph)
        errors = batch.at_origin(team.total) - batch.tensor(self.targets(batch, graph, team))
        shares = batch.tensor(weights[episode] / len(episode))
        loss = (shares * errors.square()).sum() / 2
        objective = loss
        if self.action_model is not None:
            model_loss, rewards = self.action_model.assess(batch, team.scores.detach())
            self.model_optimiser.descend(model_loss, clock.learning_rate(settings))
            beta = settings.intrinsic_beta * 0.9 ** (clock.env_steps // settings.intrinsic_decay_steps)
            bonus = discounted_sums(batch, beta * rewards, settings.gamma * settings.td_lambda)
            objective = loss + reward_additive_term(batch, team.chosen, team.total, batch.tensor(bonus), shares)
        self.optimiser.descend(objective, clock.learning_rate(settings))

        if settings.prioritised:
            replay.prioritise(picks, episode, errors.detach().cpu().numpy())
        clock.updates += 1
        self.follow()
        return loss.item()

    def mixer_graph(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """The links that filled each record's inbox, never those of the frames that its actions send."""
        graph, alive = batch.raw["graph"], batch.raw["alive"]
        if self.settings.mixer_graph != "realised":
            graph = np.full(graph.shape, self.settings.mixer_graph == "full")
        if self.settings.graph_noise:
            graph = graph ^ (rng.random(graph.shape, np.float32) < self.settings.graph_noise)
        return batch.tensor(graph & alive[:, None] & alive[..., None] & ~np.eye(batch.agents, dtype=bool)).float()

    def team_value(self, batch: Batch, graph: Tensor, online: bool = True) -> TeamValue:
        policy, mixer = (self.online_policy, self.online_mixer) if online else (self.policy, self.mixer)
        hidden, scores = _unroll(policy, batch)
        chosen = score_of(policy.factors(scores), batch.chosen("move"), batch.chosen("send"))
        return TeamValue(scores, chosen, self._mix(mixer, chosen, hidden, batch, graph))

    @torch.no_grad()
    def follow(self) -> None:
        """Move the averaged networks towards the online ones."""
        for slow, fast in self._pairs:
            if slow.is_floating_point():
                slow.lerp_(fast, self.settings.target_rate)

    @cached_property
    def _pairs(self) -> list[tuple[Tensor, Tensor]]:
        tensors = self.state_dict()
        return [
            (tensors[name.removeprefix("online_")], fast)
            for name, fast in tensors.items()
            if name.startswith("online_")
        ]

    @torch.no_grad()
    def targets(self, batch: Batch, graph: Tensor, team: TeamValue) -> np.ndarray:
        """[transitions]: the online networks pick the actions, and the averaged ones value them."""
        best = self.policy.best(team.scores.detach().cpu().numpy(), batch)
        hidden, scores = _unroll(self.policy, batch)
        chosen = score_of(self.policy.factors(scores), batch.tensor(best.move), batch.tensor(best.send).long())
        values = self._mix(self.mixer, chosen, hidden, batch, graph).cpu().numpy()
        rewards = batch.raw["reward"][batch.arrivals].sum(1, keepdims=True)
        return lambda_returns(batch, rewards, values[:, None], self.settings.gamma, self.settings.td_lambda)[:, 0]

    def _mix(self, mixer: nn.Module, q: Tensor, hidden: Tensor, batch: Batch, graph: Tensor) -> Tensor:
        state = hidden.detach() if self.settings.mixer_input == "hidden" else batch.states
        alive = batch["alive"].float()
        if not batch.raw["alive"].all():
            q, state = q * alive, state * alive[..., None]
        return mixer(q, state, graph, alive)

    def experience(self) -> dict[str, np.ndarray]:
        return self.replay.state()

    def load_experience(self, arrays: dict[str, np.ndarray]) -> None:
        self.replay.load_state(arrays)
