"""The sizes that every network is built from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shapes:
    """The first argument of every mixer's and encoder's constructor."""

    agents: int
    moves: int
    observation: int
    state: int  # of one agent, as the mixer sees it
    hidden: int
    message: int
    header: int
