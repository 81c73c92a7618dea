"""Message encoders: each turns an inbox of any size, in any order, into one vector for each agent.

In shapes, A counts agents (of all worlds together), E delivered messages and H is the hidden width.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from marl.shapes import Shapes


class Inbox(NamedTuple):
    """The messages that were delivered, and nothing else."""

    receiver: Tensor  # [E], an index below A
    content: Tensor  # [E, shapes.message]
    header: Tensor  # [E, shapes.header]


class Pooling(NamedTuple):
    """A sum or an attention encoder, in the terms of the compiled loop. A sum has keys of size 0."""

    read_weight: Tensor
    header_value: Tensor
    header_key: Tensor
    query_weight: Tensor
    query_bias: Tensor


class ThinLinear(nn.Linear):
    """For few inputs and many rows. The bias rides in the product, which spares two passes over the output."""

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.pad(inputs, (0, 1), value=1) @ torch.cat([self.weight.t(), self.bias[None]])


class SumEncoder(nn.Module):
    """CLOVER's encoder: the sum, over received messages, of one shared layer."""

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        self.content = nn.Linear(shapes.message, shapes.hidden, bias=False)
        self.header = ThinLinear(shapes.header, shapes.hidden)

    def forward(self, hidden: Tensor, own: Tensor, inbox: Inbox) -> Tensor:
        """From each agent's hidden state [A, H] and its own last message, what it heard [A, H]."""
        terms = (self.content(inbox.content) + self.header(inbox.header)).relu_()
        return torch.zeros_like(hidden).index_add_(0, inbox.receiver, terms)

    def pooling(self, header: Tensor) -> Pooling:
        nothing = header.new_empty(0, 0)
        return Pooling(self.content.weight, self.header(header), nothing, nothing, nothing.view(0))


def attend(query: Tensor, own_key: Tensor, own_value: Tensor, keys: Tensor, values: Tensor, receiver: Tensor) -> Tensor:
    """Softmax attention over the entries that an agent received, and its own, which keeps it finite when none came."""
    query = query / math.sqrt(query.shape[-1])
    own_score = (query * own_key).sum(-1, keepdim=True)
    scores = (query.index_select(0, receiver) * keys).sum(-1, keepdim=True)
    place = receiver.view(-1, *[1] * (scores.dim() - 1)).expand_as(scores)
    top = own_score.detach().scatter_reduce(0, place, scores.detach(), "amax")
    own_weight, weights = (own_score - top).exp(), (scores - top.index_select(0, receiver)).exp()
    mixed = (own_weight * own_value).index_add_(0, receiver, weights * values)
    return mixed / own_weight.index_add(0, receiver, weights)


class AttentionEncoder(nn.Module):
    """TarMAC's encoder. The first quarter of the payload is the key and the rest is the value."""

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        self.key_size = max(1, shapes.message // 4)
        self.value_size = max(1, shapes.message - self.key_size)
        self.query = nn.Linear(shapes.hidden, self.key_size)
        self.value = nn.Linear(self.value_size, shapes.hidden, bias=False)
        self.header_key = ThinLinear(shapes.header, self.key_size)
        self.header_value = ThinLinear(shapes.header, shapes.hidden)
        self.unread = shapes.message - self.value_size

    def forward(self, hidden: Tensor, own: Tensor, inbox: Inbox) -> Tensor:
        keys = inbox.content[:, : self.key_size] + self.header_key(inbox.header)
        values = (self.value(inbox.content[:, -self.value_size :]) + self.header_value(inbox.header)).relu_()
        own_value = self.value(own[:, -self.value_size :]).relu_()
        return attend(self.query(hidden), own[:, : self.key_size], own_value, keys, values, inbox.receiver)

    def pooling(self, header: Tensor) -> Pooling:
        read_weight, scale = nn.functional.pad(self.value.weight, (self.unread, 0)), self.key_size**-0.5
        query = scale * self.query.weight, scale * self.query.bias
        return Pooling(read_weight, self.header_value(header), self.header_key(header), *query)


class TransformerEncoder(nn.Module):
    """QICM's transformer block, whose tokens are the agent's new hidden state and the messages that it decoded."""

    after_core = True  # its output joins the GRU's output, not its input

    def __init__(self, shapes: Shapes, *, heads: int = 4) -> None:
        super().__init__()
        if heads < 1 or shapes.hidden % heads:
            raise ValueError(f"heads ({heads}) must divide learner.width ({shapes.hidden})")
        self.split = (heads, shapes.hidden // heads)
        self.own = nn.Linear(shapes.hidden, 3 * shapes.hidden)
        self.other = nn.Linear(shapes.message + shapes.header, 2 * shapes.hidden)
        self.join = nn.Linear(shapes.hidden, shapes.hidden)
        self.norm = nn.LayerNorm(shapes.hidden)
        self.feed_forward = nn.Sequential(nn.Linear(shapes.hidden, shapes.hidden), nn.ReLU())

    def forward(self, hidden: Tensor, own: Tensor, inbox: Inbox) -> Tensor:
        query, own_key, own_value = self.own(hidden).unflatten(1, (3, *self.split)).unbind(1)
        keys, values = self.other(torch.cat([inbox.content, inbox.header], 1)).unflatten(1, (2, *self.split)).unbind(1)
        attended = self.join(attend(query, own_key, own_value, keys, values, inbox.receiver).flatten(1))
        return attended + self.feed_forward(self.norm(hidden + attended))


ENCODERS = {"sum": SumEncoder, "attention": AttentionEncoder, "transformer": TransformerEncoder}
