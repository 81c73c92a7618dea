"""Trying a user's mixer or encoder on made-up input. Broadcasting would let a wrong shape train without an error."""

import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from marl.encoders import Inbox
from marl.shapes import Shapes
from scenarios.errors import InputError
from scenarios.plugins import describe_failure

Case = tuple[str, tuple[Any, ...], dict[str, int]]  # a description, the arguments, and the axes of the result


@torch.no_grad()
def try_part(module: nn.Module, part: str, shapes: Shapes) -> None:
    """Raise `InputError` unless this `mixer` or `encoder` gives finite values of the right shape."""
    for case, arguments, axes in (_mixer_cases if part == "mixer" else _encoder_cases)(shapes):
        try:
            result = copy.deepcopy(module).eval()(*arguments)
        except Exception as error:
            raise InputError(f"forward fails {case}: {describe_failure(error)}") from error
        found = list(result.shape) if isinstance(result, Tensor) else type(result).__name__
        if found != list(axes.values()):
            expected = ", ".join(f"{axis}={size}" for axis, size in axes.items())
            raise InputError(f"forward returned {found} {case}; expected a tensor of shape [{expected}]")
        if not result.isfinite().all():
            raise InputError(f"forward returned NaN or infinity {case}")


def _values(*shape: int) -> Tensor:
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))  # which leaves the run's draws alone


def _mixer_cases(shapes: Shapes) -> Iterator[Case]:
    agents = shapes.agents
    records = 3 if agents == 2 else 2  # unlike the number of agents, so that a swap of the axes shows
    q, state, alive = _values(records, agents), _values(records, agents, shapes.state), torch.ones(records, agents)
    full = (1 - torch.eye(agents)).repeat(records, 1, 1)
    for case, graph in (("on a full graph", full), ("on a graph without edges", 0 * full)):
        yield case, (q, state, graph, alive), {"R": records}


def _encoder_cases(shapes: Shapes) -> Iterator[Case]:
    agents = 2 * shapes.agents  # in two worlds
    hidden, own = _values(agents, shapes.hidden), _values(agents, shapes.message)
    for case, count in (("with a message for each agent", agents * (shapes.agents > 1)), ("with empty inboxes", 0)):
        inbox = Inbox(torch.arange(count), _values(count, shapes.message), _values(count, shapes.header))
        yield case, (hidden, own, inbox), {"A": agents, "hidden": shapes.hidden}
