"""A frame, and each time it is put on the air."""

from typing import Any

import numpy as np

from channelsim.clock import Signal


class Frame:
    """A protocol reads the public fields, and may put a header of its own in `data`. Only a radio makes one."""

    sender: int
    to: int | None  # None for a broadcast
    created_us: int
    airtime_us: int
    deadline_us: float  # infinite outside games
    is_data: bool  # False for a protocol's own frames
    data: Any
    _audience: int  # the intended receivers
    _wanted: int  # those that do not have it yet
    _losses: tuple[tuple[int, int], ...]  # (outcome, pairs), as entered in the ledger

    def __repr__(self) -> str:
        return f"<{'data' if self.is_data else 'control'} frame from {self.sender} to {self.to}>"


class Transmission(Signal):
    """One attempt to send a frame, and the event of its end. Sets of nodes are bits, as in `nodesets`."""

    frame: Frame
    bit: int  # the sender
    row: int  # the sender's row in `Links`
    start_us: int
    end_us: int
    sensed_us: int  # from when others sense it
    audible: int
    strong: int  # who would decode it if it were alone
    decoded: int
    deaf: int  # who transmitted meanwhile
    power_mw: np.ndarray | None  # only under fading
