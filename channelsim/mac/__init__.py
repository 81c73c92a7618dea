"""The built-in protocols, and the names that annotate a protocol. They use the same interface as anyone's own."""

from math import log1p
from typing import Annotated

from numpy.random import Generator as Rng
from pydantic import Field
from simpy import Environment

from channelsim.radio import Process, Radio
from scenarios.channel import Duration, PositiveDuration

__all__ = [
    "Count",
    "Duration",
    "Environment",
    "PositiveDuration",
    "Probability",
    "Process",
    "Radio",
    "Rng",
    "draw_failures",
]

Probability = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**6)]


def draw_failures(p: float, rng: Rng) -> int:
    """The tries that fail before the first success: one draw in place of a coin for each try."""
    return int(rng.standard_exponential() * (0 if p == 1 else -1 / log1p(-p if p > 1e-18 else -1e-18)))
