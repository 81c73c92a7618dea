"""A frame, and each time it is put on the air."""

from typing import Any

import numpy as np

from channelsim.clock import Signal


class Frame:
    """A protocol reads the first six fields, and may put a header of its own in `data`."""

    __slots__ = (
        "airtime_us",
        "created_us",
        "data",
        "deadline_us",
        "is_data",
        "sender",
        "to",
        "_audience",
        "_losses",
        "_wanted",
    )  # noqa: RUF023

    def __init__(
        self,
        sender: int,
        to: int | None,
        created_us: int,
        airtime_us: int,
        deadline_us: float,
        is_data: bool,
        audience: int,
    ) -> None:
        self.sender = sender
        self.to = to  # None for a broadcast
        self.created_us = created_us
        self.airtime_us = airtime_us
        self.deadline_us = deadline_us  # infinite outside games
        self.is_data = is_data  # False for a protocol's own frames
        self.data: Any = None
        self._audience = self._wanted = audience  # the intended receivers, and those that do not have it yet
        self._losses: tuple[tuple[int, int], ...] = ()  # (outcome, pairs), as entered in the ledger

    def __repr__(self) -> str:
        return f"<{'data' if self.is_data else 'control'} frame from {self.sender} to {self.to}>"


class Transmission(Signal):
    """One attempt to send a frame, and the event of its end. Sets of nodes are bits, as in `nodesets`."""

    frame: Frame
    row: int  # the sender's row in `Links`
    start_us: int
    end_us: int
    sensed_us: int  # from when others sense it
    audible: int
    strong: int  # who would decode it if it were alone
    decoded: int
    deaf: int = 0  # who transmitted meanwhile
    power_mw: np.ndarray | None = None  # only under fading
