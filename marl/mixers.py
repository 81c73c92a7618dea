"""Mixers: each turns the agents' Q-values into the team's, and never lowers it when one of them rises.

All take `q` [R, N], `state` [R, N, S], `graph` [R, receiver, sender] and `alive` [R, N], as floats, and give [R].
The Q-value, the state and the edges of an agent that is not alive are already zero.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from marl.shapes import Shapes


class SumMixer(nn.Module):
    """VDN."""

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()

    def forward(self, q: Tensor, state: Tensor, graph: Tensor, alive: Tensor) -> Tensor:
        return q.sum(1)


class QMixer(nn.Module):
    """QMIX: one hidden layer, whose non-negative weights come from all the agents' states side by side."""

    def __init__(self, shapes: Shapes, *, width: int = 32, hyper_width: int = 64) -> None:
        super().__init__()
        self.parts = [hyper_width, hyper_width, width, width]
        self.encode = nn.Linear(shapes.agents * shapes.state, sum(self.parts))  # all four first layers in one product
        self.first = nn.Linear(hyper_width, shapes.agents * width)
        self.second = nn.Linear(hyper_width, width)
        self.value = nn.Linear(width, 1)

    def forward(self, q: Tensor, state: Tensor, graph: Tensor, alive: Tensor) -> Tensor:
        for_first, for_second, for_value, bias = self.encode(state.flatten(1)).split(self.parts, 1)
        first = self.first(for_first.relu()).abs().unflatten(1, (q.shape[1], -1))
        hidden = elu((q[..., None] * first).sum(1) + bias)
        return (hidden * self.second(for_second.relu()).abs()).sum(1) + self.value(for_value.relu())[:, 0]


class _GraphLayer(nn.Module):
    """|A(s_i)| h_i + |B(s_i)| sum of h_j over those that i decoded + b(s_i), on features laid out as [width, R * N]."""

    def __init__(self, code_size: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weights = nn.Linear(code_size, 2 * inputs * outputs)
        self.bias = nn.Linear(code_size, outputs)

    def forward(self, h: Tensor, code: Tensor, graph: Tensor) -> Tensor:
        heard = torch.bmm(graph, h.t().unflatten(0, graph.shape[:2])).flatten(0, 1).t()
        weights, bias = (torch.addmm(part.bias[:, None], part.weight, code.t()) for part in (self.weights, self.bias))
        return (weights.abs().unflatten(0, (len(bias), -1)) * torch.cat([h, heard])).sum(1) / len(h) + bias


class GraphMixer(nn.Module):
    """CLOVER: a monotonic graph network over who decoded whom, with weights from each agent's state."""

    def __init__(self, shapes: Shapes, *, width: int = 8, layers: int = 2, hyper_width: int = 32) -> None:
        super().__init__()
        self.encode = nn.Linear(shapes.state, hyper_width)
        self.own = nn.Linear(hyper_width, hyper_width)
        self.team = nn.Linear(hyper_width, hyper_width, bias=False)
        self.layers = nn.ModuleList(_GraphLayer(hyper_width, width if k else 1, width) for k in range(layers))
        self.readout = nn.Linear(hyper_width, width)
        self.value = nn.Sequential(nn.Linear(hyper_width, hyper_width), nn.ReLU(), nn.Linear(hyper_width, 1))

    def forward(self, q: Tensor, state: Tensor, graph: Tensor, alive: Tensor) -> Tensor:
        agents = q.shape[1]
        code = self.encode(state).relu_()
        pooled = (code * alive[..., None]).sum(1) / agents
        code = (self.own(code) + self.team(pooled)[:, None]).relu_().flatten(0, 1)
        graph = graph / max(agents - 1, 1)
        h = q.reshape(1, -1)
        for depth, layer in enumerate(self.layers):
            h = elu(layer(h, code, graph)) + (h if depth else 0)
        team = (h.unflatten(1, q.shape) * alive).sum(2).t()
        return (team * self.readout(pooled).abs()).sum(1) + self.value(pooled)[:, 0]


MIXERS = {"graph": GraphMixer, "qmix": QMixer, "vdn": SumMixer}
