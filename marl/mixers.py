"""Mixers: each turns the agents' Q-values into the team's, and never lowers it when one of them rises.

All take `q` [R, N], `state` [R, N, S], `graph` [R, receiver, sender] and `alive` [R, N], as floats, and give [R].
The Q-value, the state and the edges of an agent that is not alive are already zero.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from marl.shapes import Shapes

Q_SCALE = 0.25  # the graph mixer's dQ_tot/dQ_i then starts near QMIX's; steeper, it magnifies the agents' noise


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


class GraphMixer(nn.Module):
    """CLOVER: a monotonic graph network over who decoded whom, with weights from each agent's state.

    From h_i = Q_i / 4, each layer adds ELU(|a(s_i)| z_i + |b(s_i)| sum of z_j over those that i decoded + c(s_i)),
    where z = |C| h. Since every layer only adds, a saturated ELU cannot cut an agent off from the gradient.
    """

    def __init__(self, shapes: Shapes, *, width: int = 8, layers: int = 2, hyper_width: int = 32) -> None:
        super().__init__()
        if min(width, layers, hyper_width) < 1:
            raise ValueError("width, layers and hyper_width must be 1 or more")
        self.width = width
        self.encode = nn.Linear(shapes.state, hyper_width)
        self.own = nn.Linear(hyper_width, hyper_width)
        self.team = nn.Linear(hyper_width, 2 * hyper_width + width)  # for the nodes, the value and the readout
        self.gains = nn.Linear(hyper_width, 2 * layers * width)
        self.biases = nn.Linear(hyper_width, layers * width)
        self.blends = nn.Parameter(torch.rand(layers - 1, width, width) * 2 / width)
        self.value = nn.Linear(hyper_width, 1)

    def forward(self, q: Tensor, state: Tensor, graph: Tensor, alive: Tensor) -> Tensor:
        agents = q.shape[1]
        code = self.encode(state).relu_()
        pooled = (code * alive[..., None]).sum(1) / agents
        for_nodes, for_value, readout = self.team(pooled).split([code.shape[-1], code.shape[-1], self.width], 1)
        # Features are laid out as [width, R * N], which keeps torch's inner loops long.
        code = (self.own(code) + for_nodes[:, None]).relu_().flatten(0, 1).t()
        gains, biases = (torch.addmm(part.bias[:, None], part.weight, code) for part in (self.gains, self.biases))
        own_gains, heard_gains = (half.split(self.width) for half in gains.abs().chunk(2))
        h = Q_SCALE * q.reshape(1, -1)
        for depth, bias in enumerate(biases.split(self.width)):
            z = self.blends[depth - 1].abs() @ h if depth else h
            h = h + elu(bias.addcmul(own_gains[depth], z) + self.pass_on(z, heard_gains[depth], graph))
        team = (h.unflatten(1, q.shape) * alive).sum(2).t()
        return (team * readout.abs()).sum(1) + self.value(for_value.relu())[:, 0]

    def pass_on(self, z: Tensor, gains: Tensor, graph: Tensor) -> Tensor:
        """[width, R * N]: what each agent takes from those that it decoded."""
        records, agents, _ = graph.shape
        heard = torch.bmm(graph / max(agents - 1, 1), z.t().unflatten(0, (records, agents)))
        return gains * heard.flatten(0, 1).t()


MIXERS = {"graph": GraphMixer, "qmix": QMixer, "vdn": SumMixer}
