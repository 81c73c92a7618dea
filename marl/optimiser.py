"""Adam with gradient clipping, which refuses to take a step that is not finite."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from scenarios.errors import RunError


class Diverged(RunError):
    """The loss or its gradient is not finite."""


class Adam(nn.Module):
    """A module, so that its moments are saved with the weights.

    It calls torch's functional Adam, because building a `torch.optim` class imports the compiler, which takes a second.
    """

    square_decay = 0.999
    mean: Tensor
    square: Tensor
    steps: Tensor

    def __init__(self, parameters: Iterable[Tensor], clip_norm: float) -> None:
        super().__init__()
        self.weights = [weight for weight in parameters if weight.requires_grad]
        self.sizes = [weight.numel() for weight in self.weights]
        self.clip_norm = clip_norm
        self.register_buffer("mean", torch.zeros(sum(self.sizes)))
        self.register_buffer("square", torch.zeros(sum(self.sizes)))
        self.register_buffer("steps", torch.zeros(()))

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        gradients = torch.autograd.grad(loss, self.weights, allow_unused=True, materialize_grads=True)
        with torch.no_grad():
            gradient = torch.cat([part.reshape(-1) for part in gradients])
            norm = gradient.norm().item()
            if not math.isfinite(norm + loss.item()):
                raise Diverged(f"training diverged: the loss is {loss.item():g} and its gradient's norm is {norm:g}")
            if norm > self.clip_norm:
                gradient *= self.clip_norm / norm
            for weight, part in zip(self.weights, self.parts(self.change(gradient, learning_rate)), strict=True):
                weight.add_(part)

    def change(self, gradient: Tensor, learning_rate: float) -> Tensor:
        """What to add to the weights. It and the gradient are flat."""
        change = torch.zeros_like(gradient)
        adam(
            [change], [gradient], [self.mean], [self.square], [], [self.steps], fused=True, amsgrad=False,
            beta1=0.9, beta2=self.square_decay, lr=learning_rate, weight_decay=0.0, eps=1e-8, maximize=False,
        )  # fmt: skip
        return change

    def parts(self, flat: Tensor) -> list[Tensor]:
        """A view in the shape of each weight."""
        parts = flat.split_with_sizes(self.sizes)
        return [part.view(weight.shape) for weight, part in zip(self.weights, parts, strict=True)]
