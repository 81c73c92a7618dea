"""IAM: an intrinsic reward for acting as neighbours would predict, and training with a reward for each agent."""

import numpy as np
import torch
from torch import Tensor, nn

from marl.agent import Agent
from marl.batch import Batch
from marl.shapes import Shapes


class ActionModel(nn.Module):
    """Shaped like a silent agent, and trained to predict an agent's Q-values from that agent's own observations."""

    def __init__(self, shapes: Shapes, outputs: int, agent_id: bool) -> None:
        super().__init__()
        self.agent = Agent(shapes, None, agent_id=agent_id)
        self.head = nn.Linear(shapes.hidden, outputs)

    def assess(self, batch: Batch, q: Tensor) -> tuple[Tensor, np.ndarray]:
        """The model's loss on the Q-values `q`, and the intrinsic rewards [transitions, N], scaled to a mean of -1."""
        hidden, features = self.agent.unroll(batch)
        predicted = self.head(features)
        alive = batch["alive"].float()
        loss = ((predicted - q).square().mean(-1) * alive).sum() / alive.sum().clamp(min=1)
        rewards = -batch.at_origin(self.surprise(batch, q, hidden, predicted) * alive).cpu().numpy()
        return loss, rewards / max(-rewards.mean(), 1e-12)

    @torch.no_grad()
    def surprise(self, batch: Batch, q: Tensor, hidden: Tensor, predicted: Tensor) -> Tensor:
        """[R, N]: the mean distance from i's Q-values to what the model gives in i's place and in each neighbour's."""
        if "sight" in (batch.raw.dtype.names or ()):
            seen = np.nonzero(batch.raw["sight"])
            record, agent = batch.tensor(seen[0]), batch.tensor(seen[1])
            inputs = batch.inputs[record, agent]
            views = batch.raw["views"][seen]
            inputs[:, : views.shape[1]] = batch.tensor(views)
            state = self.agent.core(self.agent.fuse(inputs, agent), batch.previous(hidden)[record, agent])
            watcher, imagined = record * batch.agents + agent, self.head(self.agent.output_norm(state))
        else:
            watcher, imagined = batch.links.receiver, predicted.flatten(0, 1)[batch.links.sender]
        total = (q - predicted).norm(dim=-1).flatten()
        total.index_add_(0, watcher, (q.flatten(0, 1)[watcher] - imagined).norm(dim=-1))
        return (total / (1 + watcher.bincount(minlength=len(total)))).view(q.shape[:2])


def reward_additive_term(batch: Batch, q: Tensor, total: Tensor, bonus: Tensor, shares: Tensor) -> Tensor:
    """What to add to the TD loss so that each agent follows a target of its own, the team's plus its `bonus`.

    With d_i = Q_tot - y_i, Q_i then gets the gradient d_i dQ_tot/dQ_i, and the mixer gets the mean of the d_i.
    `q` [R, N] and `total` [R] are by record; `bonus` [transitions, N] and the loss's `shares` are by transition.
    """
    (slopes,) = torch.autograd.grad(total.sum(), q, retain_graph=True)
    alive = batch.at_origin(batch["alive"])
    mean = (bonus * alive).sum(1) / alive.sum(1).clamp(min=1)
    apart = ((bonus - mean[:, None]) * batch.at_origin(slopes * q)).sum(1)
    return -(shares * (mean * batch.at_origin(total) + apart)).sum()
