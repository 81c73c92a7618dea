"""Watching a trained team: what each agent says, and what it would do with another inbox."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from marl.batch import Batch, Links, Records
from marl.episodes import Episode
from marl.policies import Choice, Policy
from marl.rollout import Player
from marl.value_learner import ValueLearner

Tamper = Callable[[Links, np.random.Generator], Links]
Notes = dict[str, np.ndarray]


def _shuffled(values: Tensor, rng: np.random.Generator) -> Tensor:
    return values[torch.from_numpy(rng.permutation(len(values)))]


# Scrambling deals the links of one time step out among all worlds, so each agent still gets plausible values.
TAMPERS: dict[str, Tamper] = {
    "emptied": lambda links, rng: Links(*(part[:0] for part in links)),
    "content": lambda links, rng: links._replace(sender=_shuffled(links.sender, rng)),
    "headers": lambda links, rng: links._replace(header=_shuffled(links.header, rng)),
}


class _Tampered(Policy):
    """Its own generator leaves the policy's draws alone, so a deaf team plays exactly as before."""

    def __init__(self, policy: Policy, tamper: Tamper, seed: int) -> None:
        super().__init__()
        self.policy, self.tamper, self.rng = policy, tamper, np.random.default_rng(seed)

    def act(self, records: Records, memory: Any, rng: np.random.Generator, epsilon: float) -> tuple[Choice, Any]:
        altered = copy.copy(records)
        altered.links = self.tamper(records.links, self.rng)
        return self.policy.act(altered, memory, rng, epsilon)


class _Watched(Policy):
    """Acts as the policy does. At each step it notes the messages, and the actions that other inboxes would bring."""

    def __init__(self, policy: Policy, seed: int) -> None:
        super().__init__()
        self.policy = policy
        self.others = {name: _Tampered(policy, tamper, seed) for name, tamper in TAMPERS.items()}
        self.notes: list[Notes] = []

    def act(self, records: Records, memory: Any, rng: np.random.Generator, epsilon: float) -> tuple[Choice, Any]:
        notes = {}
        for name, other in self.others.items():  # a policy that samples does so with the same random numbers
            notes[f"move_{name}"], notes[f"send_{name}"] = other.act(records, memory, copy.deepcopy(rng), epsilon)[0]
        choice, memory = self.policy.act(records, memory, rng, epsilon)
        agent: Any = getattr(self.policy, "agent", None)
        if getattr(agent, "encoder", None) is not None:
            notes["message"] = agent.speak(memory).numpy()
        self.notes.append(notes)
        return choice, memory


def watch(player: Player, seed: int, episodes: int) -> Iterator[tuple[Episode, Notes]]:
    """Each evaluation episode, with notes [steps, N, ...]: `message`, and `move_` and `send_` under each tamper."""
    watched = _Watched(player.policy, seed)
    for played in replace(player, policy=watched).evaluate(seed, episodes):
        notes = {name: np.stack([step[name] for step in watched.notes], 1) for name in watched.notes[0]}
        watched.notes.clear()
        for world, episode in enumerate(played.episodes):
            yield episode, {name: values[world, : len(episode) - 1] for name, values in notes.items()}


def tampered_episodes(player: Player, tamper: str, seed: int, episodes: int) -> Iterator[Episode]:
    """The same evaluation episodes, with every inbox altered from the first step to the last."""
    for played in replace(player, policy=_Tampered(player.policy, TAMPERS[tamper], seed)).evaluate(seed, episodes):
        yield from played.episodes


def credits(learner: ValueLearner, episodes: list[Episode], at_once: int = 32) -> Iterator[np.ndarray]:
    """dQ_tot/dQ_i at the actions taken, [steps, N] for each episode."""
    rng = np.random.default_rng(0)  # for `graph_noise`
    for first in range(0, len(episodes), at_once):
        batch = Batch(episodes[first : first + at_once], learner.field_m, learner.device)
        team = learner.team_value(batch, learner.mixer_graph(batch, rng), online=False)
        (slopes,) = torch.autograd.grad(team.total.sum(), team.chosen)
        yield from (values[:-1] for values in batch.unpack(slopes.numpy()))
