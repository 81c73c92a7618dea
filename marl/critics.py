"""Critics for the policy-gradient learner. Each says what it values, and how much each agent's gradient counts."""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
import torch
from torch import Tensor, nn

from marl.batch import Batch
from marl.shapes import Shapes


class CriticView(NamedTuple):
    """What a critic reads from a batch. K is 1 for a team value, and N for a value for each agent."""

    inputs: Tensor
    rewards: np.ndarray  # [transitions, K]
    weights: Tensor | float = 1.0  # of each agent's term in the actor's loss, [transitions, N]


def _mlp(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))


class CentralCritic(nn.Module):
    """The team's value, from every agent's state."""

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        self.value = _mlp(shapes.agents * shapes.state, 2 * shapes.hidden)

    def view(self, batch: Batch) -> CriticView:
        states = batch.states * batch["alive"][..., None]
        return CriticView(states.flatten(1), batch.raw["reward"][batch.arrivals].sum(1, keepdims=True))

    def forward(self, view: CriticView) -> Tensor:
        return self.value(view.inputs)


def ring_means(graph: nx.Graph, hops: int) -> tuple[Tensor, np.ndarray]:
    """A sparse matrix whose row i * hops + d - 1 averages the nodes exactly d hops from node i; and each node's count
    of nodes within `hops`, itself included."""
    within = nx.all_pairs_shortest_path_length(graph, cutoff=hops)
    pairs = [(node * hops + d - 1, other) for node, found in within for other, d in found.items() if d]
    rows, columns = np.array(pairs, np.int64).reshape(-1, 2).T
    sizes = np.bincount(rows, minlength=len(graph) * hops)
    shares = torch.from_numpy((1 / sizes[rows]).astype(np.float32))
    index = torch.from_numpy(np.stack([rows, columns]))
    matrix = torch.sparse_coo_tensor(index, shares, (len(sizes), len(graph)), check_invariants=False)
    return matrix.coalesce(), sizes.reshape(-1, hops).sum(1) + 1


class KHopCritic(nn.Module):
    """Each agent's own value, from its state and the mean state at each distance up to `hops`.

    Hops are counted on the `mesh`, or on each step's realised graph if that is None.
    """

    def __init__(self, shapes: Shapes, hops: int, mesh: Sequence[tuple[int, int]] | None) -> None:
        super().__init__()
        self.hops = hops
        self.on_mesh = None
        if mesh is not None:
            graph = nx.empty_graph(shapes.agents)
            graph.add_edges_from(mesh)
            self.on_mesh = ring_means(graph, hops)
        self.encode = nn.Linear((hops + 1) * shapes.state, shapes.hidden)
        self.identity = nn.Parameter(torch.zeros(shapes.agents, shapes.hidden))
        self.value = nn.Sequential(
            nn.ReLU(), nn.Linear(shapes.hidden, shapes.hidden), nn.ReLU(), nn.Linear(shapes.hidden, 1)
        )

    def view(self, batch: Batch) -> CriticView:
        states = batch.states * batch["alive"][..., None]
        count, agents, _ = states.shape
        if self.on_mesh is not None:
            means, sizes = self.on_mesh
            around = means.to(batch.device) @ states.transpose(0, 1).flatten(1)
            around = around.view(agents, self.hops, count, -1).permute(2, 0, 1, 3).flatten(2)
        else:
            graph = nx.empty_graph(count * agents, nx.DiGraph)
            graph.add_edges_from(zip(batch.links.receiver.tolist(), batch.links.sender.tolist(), strict=True))
            means, sizes = ring_means(graph, self.hops)
            around = (means.to(batch.device) @ states.flatten(0, 1)).view(count, agents, -1)
            sizes = sizes.reshape(count, agents)[batch.origin_index]
        # Summed over neighbourhoods, an agent's term appears once for each neighbourhood that holds it.
        weights = batch.tensor((sizes / sizes.mean()).astype(np.float32))
        return CriticView(torch.cat([states, around], -1), batch.raw["reward"][batch.arrivals], weights)

    def forward(self, view: CriticView) -> Tensor:
        return self.value(self.encode(view.inputs) + self.identity)[..., 0]
