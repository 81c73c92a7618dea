"""The compiled loop over time as one autograd node. On a CPU it is two to four times as fast as a loop in torch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from marl import kernels
from marl.batch import Links
from marl.encoders import Pooling


class Hearing(NamedTuple):
    links: Links  # in the order of their receivers
    voice: nn.Linear | None  # None where messages have no content
    pooling: Pooling


def recur(
    cell: nn.GRUCell, inputs: Tensor, first: Tensor | None, sizes: Sequence[int], hearing: Hearing | None
) -> Tensor:
    """The hidden state of each row of `inputs`, whose time steps have `sizes` rows and start from `first` or zeros."""
    no_matrix, no_vector = inputs.new_empty(0, 0), inputs.new_empty(0)
    voice: tuple[Tensor, Tensor] = no_matrix, no_vector
    pooling = Pooling(no_matrix, no_matrix, no_matrix, no_matrix, no_vector)
    receiver = sender = np.zeros(0, np.int64)
    if hearing is not None:
        receiver, sender, pooling = hearing.links.receiver.numpy(), hearing.links.sender.numpy(), hearing.pooling
        if hearing.voice is not None:
            voice = hearing.voice.weight, hearing.voice.bias
    wiring = kernels.Wiring(np.array(sizes), np.searchsorted(receiver, np.arange(len(inputs) + 1)), sender)
    tensors = inputs, cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh, *voice, *pooling
    if torch.is_grad_enabled():
        return _ThroughTime.apply(wiring, first, *tensors)
    return _forward(wiring, first, tensors, taped=False)[0]


def _forward(
    wiring: kernels.Wiring, first: Tensor | None, tensors: Sequence[Tensor], *, taped: bool
) -> tuple[Tensor, kernels.Tensors, kernels.Tape]:
    x = kernels.Tensors(*(np.ascontiguousarray(tensor.detach().numpy()) for tensor in tensors))
    (rows, width), most, (value, message) = x.inputs.shape, wiring.sizes[0], x.read_weight.shape
    blank = np.empty if len(x.voice_weight) else np.zeros
    tape = kernels.Tape(
        states=np.empty((most + rows, width), np.float32),
        inputs=x.inputs.copy() if value else x.inputs,
        gates=np.empty((4, rows if taped else most, width), np.float32),
        level=np.empty((rows, message), np.float32),
        said=blank((rows, message), np.float32),
        value=blank((rows, value), np.float32),
        query=np.empty((rows, len(x.query_weight)), np.float32),
        own_share=np.empty(rows, np.float32),
        share=np.ones(len(wiring.sender), np.float32),
    )
    tape.states[:most] = 0 if first is None else first.numpy()
    kernels.forward(x, wiring, tape)
    return torch.from_numpy(tape.states[most:]), x, tape


class _ThroughTime(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, wiring: kernels.Wiring, first: Tensor | None, *tensors: Tensor) -> Tensor:
        hidden, ctx.x, ctx.tape = _forward(wiring, first, tensors, taped=True)
        ctx.wiring = wiring
        return hidden

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_hidden: Tensor) -> tuple[Tensor | None, ...]:
        d_states = np.concatenate([np.zeros_like(ctx.tape.states[: ctx.wiring.sizes[0]]), d_hidden.numpy()])
        gradients = kernels.Tensors(*map(np.zeros_like, ctx.x))
        kernels.backward(ctx.x, ctx.wiring, ctx.tape, np.ascontiguousarray(d_states), gradients)
        return None, None, *map(torch.from_numpy, gradients)
