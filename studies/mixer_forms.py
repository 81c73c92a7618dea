"""Other forms of the mixers, for mixer_forms.yaml. Each keeps the properties of its base."""

from marl.mixers import GraphMixer, QMixer


class SendersWeights(GraphMixer):
    """An edge's gain comes from the sender's state."""

    def pass_on(self, z, gains, graph):
        return super().pass_on(gains * z, 1, graph)


class MeanOfHeard(GraphMixer):
    """What an agent heard is divided by how many it heard, not by how many it could have."""

    def pass_on(self, z, gains, graph):
        return super().pass_on(z, gains, graph * (graph.shape[1] - 1) / graph.sum(2, keepdim=True).clamp(min=1))


class Flatter:
    def forward(self, q, state, graph, alive):
        return super().forward(0.4 * q, state, graph, alive)


class FlatterGraph(Flatter, GraphMixer):
    pass


class FlatterQMix(Flatter, QMixer):
    pass
