"""A GRU cell unrolled over a packed batch, as a single autograd node.

It computes what a loop over `nn.GRUCell` computes. The loop holds only what is recurrent: gate slopes and weight
gradients are taken for all time steps at once, which leaves three tensor operations for each backward step.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

# (time step, the previous hidden states) -> what to add to that step's input, if anything
Feedback = Callable[[int, Tensor], Tensor | None]
# (time step, the gradient of that step's input, the gradient of the previous hidden states, to be added to)
Pullback = Callable[[int, Tensor, Tensor], None]


class Unrolled:
    """One forward pass over `inputs`, whose rows are grouped by time step into `sizes`, which never grow."""

    @torch.no_grad()
    def __init__(self, cell: nn.GRUCell, inputs: Tensor, sizes: list[int], feedback: Feedback | None = None) -> None:
        self.cell, self.sizes = cell, sizes
        width = cell.hidden_size
        input_weight, hidden_weight = cell.weight_ih.t(), cell.weight_hh.t()
        from_input = (
            nn.functional.linear(inputs, cell.weight_ih, cell.bias_ih)
            if feedback is None
            else cell.bias_ih.repeat(len(inputs), 1)
        )
        from_hidden = cell.bias_hh.repeat(len(inputs), 1)
        self.hidden, self.candidate = inputs.new_empty(2, len(inputs), width)
        self.reset, self.update, self.recalled = from_hidden.split(width, 1)
        gates, input_gates, input_new = from_hidden[:, :-width], from_input[:, :-width], from_input[:, -width:]

        hidden, minus_one = inputs.new_zeros(sizes[0], width), inputs.new_full((), -1.0)
        two = -2 * minus_one
        self._before = []
        columns = [inputs, from_input, input_gates, input_new, from_hidden, gates]
        columns += self.reset, self.update, self.recalled, self.candidate, self.hidden
        for t, (size, x, gi, gi_rz, gi_n, gh, rz, r, z, gh_n, n, out) in enumerate(self.by_time(*columns)):
            if size < len(hidden):
                hidden = hidden[:size]
            self._before.append(hidden)
            if feedback is not None:
                heard = feedback(t, hidden)
                gi.addmm_(x if heard is None else x + heard, input_weight)
            gh.addmm_(hidden, hidden_weight)
            rz.add_(gi_rz).sigmoid_()
            torch.addcmul(gi_n, r, gh_n, out=n).mul_(two).sigmoid_()
            torch.add(minus_one, n, alpha=2, out=n)  # tanh, which torch computes more slowly on some processors
            hidden = torch.lerp(n, hidden, z, out=out)

    def by_time(self, *columns: Tensor) -> list[tuple[Any, ...]]:
        return list(zip(self.sizes, *(column.split_with_sizes(self.sizes) for column in columns), strict=True))

    def before(self) -> Tensor:
        """The hidden state that each row started from."""
        return torch.cat(self._before)

    def attach(self, inputs: Tensor, before: Tensor, pullback: Pullback | None = None) -> Tensor:
        """The hidden states, differentiable in the cell's weights and in `inputs` (with any feedback added)."""
        cell = self.cell
        weights = cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh
        return _ThroughTime.apply(self, before, pullback, inputs, *weights)


class _ThroughTime(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, unrolled: Unrolled, before: Tensor, pullback: Pullback | None, *tensors: Tensor) -> Tensor:
        ctx.unrolled, ctx.pullback = unrolled, pullback
        ctx.save_for_backward(before, *tensors[:3])
        return unrolled.hidden.detach()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        run, pullback = ctx.unrolled, ctx.pullback
        before, inputs, input_weight, hidden_weight = ctx.saved_tensors
        rows, width = before.shape

        # Each gate's gradient is a slope times the hidden state's gradient. In this order, the first three slopes
        # belong to the input's product and the last three to the hidden state's.
        slopes = before.new_empty(rows, 4, width)
        new, reset, update, recalled = slopes.unbind(1)
        through = torch.ops.aten.sigmoid_backward.grad_input
        torch.ops.aten.tanh_backward.grad_input(1 - run.update, run.candidate, grad_input=new)
        through(new * run.recalled, run.reset, grad_input=reset)
        through(before - run.candidate, run.update, grad_input=update)
        torch.mul(new, run.reset, out=recalled)
        d_from_input, d_from_hidden = slopes.flatten(1)[:, :-width], slopes.flatten(1)[:, width:]
        input_weight = input_weight.roll(width, 0)

        d_hidden, d_inputs = d_output.clone(memory_format=torch.contiguous_format), torch.empty_like(inputs)
        steps = run.by_time(d_hidden, d_hidden[:, None], slopes, d_from_input, d_from_hidden, run.update, d_inputs)
        for t in reversed(range(len(steps))):
            size, d_h, d_h_wide, d_gates, d_gi, d_gh, z, d_x = steps[t]
            d_gates.mul_(d_h_wide)
            if pullback is not None:
                torch.mm(d_gi, input_weight, out=d_x)
            if t:
                earlier_size, d_before = steps[t - 1][:2]
                if size < earlier_size:
                    d_before = d_before[:size]
                d_before.addmm_(d_gh, hidden_weight).addcmul_(d_h, z)
                if pullback is not None:
                    pullback(t, d_x, d_before)
        if pullback is None:
            torch.mm(d_from_input, input_weight, out=d_inputs)

        d_bias = slopes.sum(0).flatten()
        d_input_weight = (d_from_input.t() @ inputs).roll(-width, 0)
        d_weights = d_input_weight, d_from_hidden.t() @ before, d_bias[:-width].roll(-width), d_bias[width:]
        return None, None, None, d_inputs, *d_weights
