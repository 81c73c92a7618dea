"""Realised graphs as networkx objects. An edge runs from the sender to the receiver."""

import networkx as nx
import numpy as np

from bridge.records import Step


def link_graph(heard: np.ndarray, **attributes: np.ndarray) -> nx.DiGraph:
    """The graph of `heard` [receiver, sender]. Each attribute is a matrix of the same shape."""
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(heard)))
    for receiver, sender in np.argwhere(heard).tolist():
        graph.add_edge(sender, receiver, **{name: value[receiver, sender].item() for name, value in attributes.items()})
    return graph


def step_graphs(step: Step) -> list[nx.DiGraph]:
    """Who heard whom in one step of each world, with `gain_db` on the edges and `position_m` on the nodes."""
    graphs = [link_graph(heard, gain_db=gain_db) for heard, gain_db in zip(step.graph, step.gain_db, strict=True)]
    for graph, positions_m in zip(graphs, step.positions_m.tolist(), strict=True):
        nx.set_node_attributes(graph, dict(enumerate(map(tuple, positions_m))), "position_m")
    return graphs
