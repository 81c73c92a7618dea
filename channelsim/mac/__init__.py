"""The built-in protocols, and the names that annotate a protocol. They use the same interface as anyone's own."""

from typing import Annotated

from numpy.random import Generator as Rng
from pydantic import Field
from simpy import Environment

from channelsim.radio import Process, Radio
from scenarios.channel import Duration, PositiveDuration

__all__ = ["Count", "Duration", "Environment", "PositiveDuration", "Probability", "Process", "Radio", "Rng"]

Probability = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**6)]
