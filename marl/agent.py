"""The agent that every algorithm shares: fuse the observation, encode the inbox, recur, and speak."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from marl.batch import Batch, Links, Records
from marl.encoders import Inbox, SumEncoder
from marl.recurrence import Pullback, Unrolled
from marl.shapes import Shapes

LEVELS = 255  # a message value is one byte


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
        self.identity = (
            nn.Parameter(torch.empty(shapes.agents, shapes.hidden).uniform_(-bound, bound)) if agent_id else None
        )
        self.input_norm = nn.LayerNorm(shapes.hidden)
        self.core = nn.GRUCell(shapes.hidden, shapes.hidden)
        self.output_norm = nn.LayerNorm(shapes.hidden)
        self.encoder = encoder
        self.hears_before_core = encoder is not None and not getattr(encoder, "after_core", False)
        if encoder is not None:
            self.voice = nn.Linear(shapes.hidden, shapes.message)
            nn.init.orthogonal_(self.voice.weight, gain=4)  # so that a first message is about as large as the state
        self.tamper: Callable[[Links], Links] | None = None  # behaviour probes alter the inbox through this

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
        fused = self.fuse(records.inputs)
        before = torch.zeros_like(fused) if before is None else before
        links = self._links(records)
        hidden = self._advance(fused.flatten(0, 1), before.flatten(0, 1), links).view_as(fused)
        return hidden, self._features(hidden, lambda: before, links)

    def unroll(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """What `step` gives at each record of whole episodes."""
        fused = self.fuse(batch.inputs)
        links = self._links(batch)
        hidden = self._recur(fused.flatten(0, 1), batch, links).view_as(fused)
        return hidden, self._features(hidden, lambda: batch.previous(hidden), links)

    def _links(self, records: Records) -> Links | None:
        if self.encoder is None:
            return None
        links = records.links if self.tamper is None else self.tamper(records.links)
        return links if self.headers else links._replace(header=torch.zeros_like(links.header))

    def _inbox(self, before: Tensor, links: Links) -> tuple[Tensor, Inbox]:
        said = self.speak(before)
        return said, Inbox(links.receiver, said.index_select(0, links.sender), links.header)

    def _listen(self, hidden: Tensor, before: Tensor, links: Links | None) -> Tensor:
        assert self.encoder is not None and links is not None
        return self.encoder(hidden, *self._inbox(before, links))

    def _advance(self, fused: Tensor, before: Tensor, links: Links | None) -> Tensor:
        return self.core(fused + self._listen(before, before, links) if self.hears_before_core else fused, before)

    def _features(self, hidden: Tensor, before: Callable[[], Tensor], links: Links | None) -> Tensor:
        if self.encoder is not None and not self.hears_before_core:
            hidden = hidden + self._listen(hidden.flatten(0, 1), before().flatten(0, 1), links).view_as(hidden)
        return self.output_norm(hidden)

    def _recur(self, fused: Tensor, batch: Batch, links: Links | None) -> Tensor:
        sizes = [size * batch.agents for size in batch.sizes]
        training = torch.is_grad_enabled()
        if links is None or not self.hears_before_core:
            run = Unrolled(self.core, fused, sizes)
            return run.attach(fused, run.before()) if training else run.hidden

        by_time = batch.links_by_time(links)
        if training and type(self.encoder) is not SumEncoder:
            states = [fused.new_zeros(sizes[0], self.shapes.hidden)]
            for inputs, arrived in zip(fused.split(sizes), by_time, strict=True):
                before = states[-1] if len(states[-1]) == len(inputs) else states[-1][: len(inputs)]
                states.append(self._advance(inputs, before, arrived))
            return torch.cat(states[1:])

        run = Unrolled(self.core, fused, sizes, lambda t, before: self._listen(before, before, by_time[t]))
        if not training:
            return run.hidden
        # With the states known, the encoder's weights get their gradients from one pass over all time steps.
        before = run.before()
        return run.attach(fused + self._listen(before, before, links), before, self._pullback(before, links, by_time))

    @torch.no_grad()
    def _pullback(self, before: Tensor, links: Links, by_time: list[Links]) -> Pullback | None:
        """The gradient from what a sum encoder heard back to the senders' states, without autograd's cost per step."""
        if not self.content:
            return None
        assert isinstance(self.encoder, SumEncoder)
        counts = [len(step.sender) for step in by_time]
        active = self.encoder.read(self._inbox(before, links)[1]).sign_().split_with_sizes(counts)
        level = self.voice(before.index_select(0, links.sender)).sigmoid_()
        slopes = (2 * level * (1 - level)).split_with_sizes(counts)
        read_weight, voice_weight = self.encoder.content.weight, self.voice.weight

        def pull(t: int, d_heard: Tensor, d_before: Tensor) -> None:
            if counts[t]:
                d_content = d_heard.index_select(0, by_time[t].receiver).mul_(active[t]) @ read_weight
                d_before.index_add_(0, by_time[t].sender, d_content.mul_(slopes[t]) @ voice_weight)

        return pull
