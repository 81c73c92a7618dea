"""A mixer and an encoder of your own.

marl train pursuit --set learner.mixer=examples/own_parts.py:HeardMixer --set learner.mixer_options.bonus=0.5
marl train pursuit --set learner.encoder=examples/own_parts.py:MaxEncoder
"""

import torch
from torch import nn


class HeardMixer(nn.Module):
    """A sum in which an agent counts for more when others decoded it."""

    def __init__(self, shapes, *, bonus=0.25):
        super().__init__()
        self.bonus = bonus
        self.value = nn.Linear(shapes.state, 1)

    def forward(self, q, state, graph, alive):
        return (q * (1 + self.bonus * graph.sum(1)) + self.value(state)[..., 0] * alive).sum(1)


class MaxEncoder(nn.Module):
    """The largest of each feature over the messages received."""

    def __init__(self, shapes):
        super().__init__()
        self.read = nn.Linear(shapes.message + shapes.header, shapes.hidden)

    def forward(self, hidden, own, inbox):
        features = self.read(torch.cat([inbox.content, inbox.header], 1))
        return torch.zeros_like(hidden).scatter_reduce(0, inbox.receiver[:, None].expand_as(features), features, "amax")
