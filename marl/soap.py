"""SOAP (Vyas et al., 2024): Adam along the principal axes of each matrix's gradients."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from marl.optimiser import Adam

STEPS_PER_TURN = 20  # between moves of the axes
LONGEST_SIDE = 512  # a longer one keeps its plain axes, since finding others takes cubic time


class _Side(nn.Module):
    """The rows (`dim` 0) or the columns (1) of the weight at `place`."""

    spread: Tensor
    axes: Tensor

    def __init__(self, place: int, dim: int, size: int) -> None:
        super().__init__()
        self.place, self.dim = place, dim
        self.register_buffer("spread", torch.zeros(size, size))
        self.register_buffer("axes", torch.eye(size))

    def turn(self, square: Tensor, first: bool) -> None:
        """Move the axes towards the eigenvectors of the spread. Each keeps its share of Adam's `square`."""
        if first:
            self.axes.copy_(torch.linalg.eigh(self.spread.double()).eigenvectors.flip(1))
            return
        pulled = self.spread @ self.axes
        order = (pulled * self.axes).sum(0).argsort(descending=True, stable=True)
        square.copy_(square.index_select(1, order))
        self.axes.copy_(torch.linalg.qr(pulled[:, order]).Q)


class Soap(Adam):
    """Adam's moments are kept along the axes."""

    square_decay = 0.99

    def __init__(self, parameters: Iterable[Tensor], clip_norm: float) -> None:
        super().__init__(parameters, clip_norm)
        self.sides = [
            _Side(place, dim, size)
            for place, weight in enumerate(self.weights)
            if weight.dim() > 1 and 1 < weight.shape[-1] < weight.numel()
            for dim, size in enumerate(weight.flatten(0, -2).shape)
            if size <= LONGEST_SIDE
        ]
        self.each = nn.ModuleList(self.sides)

    def change(self, gradient: Tensor, learning_rate: float) -> Tensor:
        for side, matrix in self._matrices(gradient):
            side.spread.addmm_(matrix.t(), matrix, beta=self.square_decay)
        if (steps := int(self.steps)) % STEPS_PER_TURN == 0:
            self._rotate(self.mean, back=True)
            for side, square in self._matrices(self.square):
                side.turn(square, first=steps == 0)
            self._rotate(self.mean)
        return self._rotate(super().change(self._rotate(gradient), learning_rate), back=True)

    def _rotate(self, flat: Tensor, back: bool = False) -> Tensor:
        for side, matrix in self._matrices(flat):
            matrix.copy_(matrix @ (side.axes.t() if back else side.axes))
        return flat

    def _matrices(self, flat: Tensor) -> Iterator[tuple[_Side, Tensor]]:
        """Each side with a view of its weight's part of `flat`, in which that side comes last."""
        parts = self.parts(flat)
        for side in self.sides:
            yield side, parts[side.place].flatten(0, -2).transpose(side.dim, 1)
