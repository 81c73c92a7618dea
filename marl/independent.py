"""Silent agents that share no weights."""

import copy
from collections.abc import Iterator
from typing import TypeVar

import torch
from torch import Tensor, nn

from marl.agent import Agent
from marl.batch import Batch, Records
from marl.shapes import Shapes

R = TypeVar("R", bound=Records)


def _each_alone(records: R) -> Iterator[R]:
    for inputs in records.inputs.split(1, 1):
        alone = copy.copy(records)
        alone.agents, alone.inputs = 1, inputs
        yield alone


def _side_by_side(results: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    hidden, features = zip(*results, strict=True)
    return torch.cat(hidden, 1), torch.cat(features, 1)


class IndependentAgents(nn.Module):
    """Stands in for one shared `Agent`."""

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        self.members: list[Agent] = [Agent(shapes, None, agent_id=False) for _ in range(shapes.agents)]
        self.each = nn.ModuleList(self.members)

    def step(self, records: Records, before: Tensor | None) -> tuple[Tensor, Tensor]:
        states = [None] * records.agents if before is None else before.split(1, 1)
        work = zip(self.members, _each_alone(records), states, strict=True)
        return _side_by_side([member.step(alone, state) for member, alone, state in work])

    def unroll(self, batch: Batch) -> tuple[Tensor, Tensor]:
        work = zip(self.members, _each_alone(batch), strict=True)
        return _side_by_side([member.unroll(alone) for member, alone in work])


class IndependentHeads(nn.Module):
    def __init__(self, shapes: Shapes, outputs: int) -> None:
        super().__init__()
        self.each = nn.ModuleList(nn.Linear(shapes.hidden, outputs) for _ in range(shapes.agents))

    def forward(self, features: Tensor) -> Tensor:
        return torch.stack([head(own) for head, own in zip(self.each, features.unbind(1), strict=True)], 1)
