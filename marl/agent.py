"""The agent that every algorithm shares: fuse the observation, encode the inbox, recur, and speak."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from marl.batch import Batch, Links, Records
from marl.encoders import AttentionEncoder, Inbox, SumEncoder
from marl.kernels import LEVELS
from marl.recurrence import Hearing, recur
from marl.shapes import Shapes


class Agent(nn.Module):
    """One set of weights for the whole team. Tensors are [R, N, ...]: records, then agents.

    What an agent says at one step is a function of its hidden state alone, so the receivers compute it at the next
    step from that state, and only along delivered links.
    """

    def __init__(
        self, shapes: Shapes, encoder: nn.Module | None, *, agent_id: bool, content: bool = True, headers: bool = True
    ) -> None:
        super().__init__()
        self.shapes, self.content, self.headers = shapes, content, headers
        self.fuser = nn.Linear(shapes.observation + shapes.moves + 1, shapes.hidden)
        bound = self.fuser.in_features**-0.5
        identity = torch.empty(shapes.agents, shapes.hidden).uniform_(-bound, bound)
        self.identity = nn.Parameter(identity) if agent_id else None
        self.input_norm = nn.LayerNorm(shapes.hidden)
        self.core = nn.GRUCell(shapes.hidden, shapes.hidden)
        self.output_norm = nn.LayerNorm(shapes.hidden)
        self.encoder: Any = encoder
        self.hears_before_core = encoder is not None and not getattr(encoder, "after_core", False)
        self.compiled = not self.hears_before_core or type(encoder) in (SumEncoder, AttentionEncoder)
        if encoder is not None:
            self.voice = nn.Linear(shapes.hidden, shapes.message)
            nn.init.orthogonal_(self.voice.weight, gain=4)  # so that a first message is about as large as the state

    def fuse(self, inputs: Tensor, agent: Tensor | slice = slice(None)) -> Tensor:
        fused = self.fuser(inputs)
        return self.input_norm(fused if self.identity is None else fused + self.identity[agent]).relu_()

    def speak(self, hidden: Tensor) -> Tensor:
        """A message: values in [-1, 1] on 256 levels. Gradients pass straight through the rounding."""
        if not self.content:
            return hidden.new_zeros(*hidden.shape[:-1], self.shapes.message)
        level = self.voice(hidden).sigmoid_()
        message = level.detach().mul(LEVELS).round_().mul_(2 / LEVELS).sub_(1)
        return message + 2 * (level - level.detach()) if level.requires_grad else message

    def step(self, records: Records, before: Tensor | None) -> tuple[Tensor, Tensor]:
        """The hidden states and the features, one step on from the hidden states `before` (None at the start)."""
        fused, links = self.fuse(records.inputs), self._links(records)
        before = torch.zeros_like(fused) if before is None else before
        inputs, first = fused.flatten(0, 1), before.flatten(0, 1)
        if self._runs_compiled(fused) and not torch.is_grad_enabled():
            hidden = recur(self.core, inputs, first, [len(inputs)], self._hearing(links)).view_as(fused)
        else:
            hidden = self.advance(inputs, first, links).view_as(fused)
        return hidden, self._features(hidden, lambda: before, links)

    def unroll(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """What `step` gives at each record of whole episodes."""
        fused, links = self.fuse(batch.inputs), self._links(batch)
        inputs, sizes = fused.flatten(0, 1), [size * batch.agents for size in batch.sizes]
        if self._runs_compiled(fused):
            hidden = recur(self.core, inputs, None, sizes, self._hearing(links)).view_as(fused)
        else:
            states = [inputs.new_zeros(sizes[0], self.shapes.hidden)]
            by_time = [None] * len(sizes) if links is None else batch.links_by_time(links)
            for step, arrived in zip(inputs.split(sizes), by_time, strict=True):
                states.append(self.advance(step, states[-1][: len(step)], arrived))
            hidden = torch.cat(states[1:]).view_as(fused)
        return hidden, self._features(hidden, lambda: batch.previous(hidden), links)

    def advance(self, fused: Tensor, before: Tensor, links: Links | None) -> Tensor:
        """One step of the recurrence, for any encoder on any device."""
        return self.core(fused + self._listen(before, before, links) if self.hears_before_core else fused, before)

    def _runs_compiled(self, fused: Tensor) -> bool:
        return self.compiled and fused.is_cpu

    def _links(self, records: Records) -> Links | None:
        if self.encoder is None:
            return None
        links = records.links
        return links if self.headers else links._replace(header=torch.zeros_like(links.header))

    def _hearing(self, links: Links | None) -> Hearing | None:
        if links is None or not self.hears_before_core:
            return None
        return Hearing(links, self.voice if self.content else None, self.encoder.pooling(links.header))

    def _listen(self, hidden: Tensor, before: Tensor, links: Links | None) -> Tensor:
        assert links is not None
        said = self.speak(before)
        return self.encoder(hidden, said, Inbox(links.receiver, said.index_select(0, links.sender), links.header))

    def _features(self, hidden: Tensor, before: Callable[[], Tensor], links: Links | None) -> Tensor:
        if self.encoder is not None and not self.hears_before_core:
            hidden = hidden + self._listen(hidden.flatten(0, 1), before().flatten(0, 1), links).view_as(hidden)
        return self.output_norm(hidden)
