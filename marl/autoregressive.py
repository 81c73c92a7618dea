"""PG-AR's policy: agents choose one after another, each seeing the moves already chosen."""

import numpy as np
import torch
from torch import Tensor, nn

from marl.batch import Records
from marl.policies import Choice, SamplingPolicy
from marl.shapes import Shapes


def ahead_of(turn: np.ndarray, records: Records) -> Tensor:
    """[R, i, j]: whether j chooses before i."""
    return records.tensor((turn[:, None, :] < turn[:, :, None]) & records.raw["alive"][:, None, :])


class AttentionHead(nn.Module):
    """One attention layer, queried by the agent's own token, over a token for each agent.

    Another agent's token holds its move if it has already chosen, and never what it observes.
    """

    def __init__(self, shapes: Shapes, outputs: int, agent_id: bool) -> None:
        super().__init__()
        width = shapes.hidden
        self.waiting = shapes.moves  # the token of an agent that has not chosen
        self.move_token = nn.Parameter(torch.randn(shapes.moves + 1, 2 * width))
        self.identity = nn.Parameter(torch.randn(shapes.agents, 2 * width)) if agent_id else None
        self.own = nn.Linear(width, 3 * width)
        self.out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs))

    def forward(self, features: Tensor, move: Tensor, ahead: Tensor | None) -> Tensor:
        agents, width = features.shape[1:]
        query, own_key, own_value = self.own(features).split(width, -1)
        seen = torch.where(ahead, move[:, None], self.waiting) if ahead is not None else move.new_full((), self.waiting)
        # Tokens come from a small table, so attention is taken over the table and never over [R, N, N, width].
        tokens = nn.functional.one_hot(seen, self.waiting + 1).expand(len(move), agents, agents, -1).to(query.dtype)
        table: Tensor = self.move_token
        if self.identity is not None:
            names = torch.eye(agents, device=move.device).expand(len(move), agents, -1, -1)
            tokens, table = torch.cat([tokens, names], -1), torch.cat([table, self.identity])
        keys, values = table.split(width, -1)
        itself = torch.eye(agents, dtype=torch.bool, device=move.device)
        scores = (tokens * (query @ keys.t())[:, :, None]).sum(-1)
        weights = (torch.where(itself, (query * own_key).sum(-1, keepdim=True), scores) * width**-0.5).softmax(-1)
        others = (weights.masked_fill(itself, 0)[..., None] * tokens).sum(2) @ values
        return self.out(features + others + weights.diagonal(dim1=1, dim2=2)[..., None] * own_value)


class AutoregressivePolicy(SamplingPolicy):
    """Not decentralised: the moves already chosen reach each agent outside the channel."""

    random_order = True

    def logits(self, features: Tensor, move: Tensor, ahead: Tensor | None) -> Tensor:
        return self.head(features, move, ahead)

    def turns(self, records: Records, rng: np.random.Generator) -> np.ndarray:
        """[R, N]: each agent's place in the order of choosing."""
        turn = np.tile(np.arange(records.agents), (records.count, 1))
        return rng.permuted(turn, axis=1) if self.random_order else turn

    def sample(self, features: Tensor, records: Records, rng: np.random.Generator) -> Choice:
        turn = self.turns(records, rng)
        ahead = ahead_of(turn, records)
        move, send = np.zeros_like(turn), np.zeros(turn.shape, bool)
        for place in range(records.agents):
            logits = self.logits(features, records.tensor(move), ahead).cpu().numpy()
            drawn = self.best(logits + rng.gumbel(size=logits.shape), records)
            move, send = np.where(turn == place, drawn.move, move), np.where(turn == place, drawn.send, send)
        return Choice(move, send)
