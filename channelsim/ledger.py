"""What became of each (frame, intended receiver) pair."""

import numpy as np

from bridge.records import OUTCOMES
from channelsim.frames import Frame, Transmission

DELIVERED, TOO_WEAK, HALF_DUPLEX, COLLISION, EXPIRED, QUEUE_FULL, DROPPED, PENDING = range(len(OUTCOMES))

# One transmission. `delivered` and `audience` are sets of nodes. A plain tuple, as there is one for every frame:
# (start_us, row, end_us, created_us, is_data, delivered, audience, to, collided, power_mw)
Entry = tuple[int, int, int, int, bool, int, int, int | None, bool, np.ndarray | None]


class Ledger:
    """The transmissions of all worlds in the order of their ends, and a count of the pairs lost to each cause.

    A loss is entered at once, and taken back if the frame is sent again. Whoever runs the worlds empties `log`, and
    counts deliveries from it.
    """

    def __init__(self, worlds: int, nodes: int) -> None:
        self._nodes = nodes
        self.log: list[Entry] = []
        self.losses = [0] * (worlds * len(OUTCOMES))

    def enter_attempt(self, sent: Transmission) -> None:
        frame = sent.frame
        delivered = frame._wanted & sent.decoded
        frame._wanted = missed = frame._wanted ^ delivered
        collided = False
        if missed:
            spoilt = missed & sent.strong
            collided, strong, deaf = spoilt != 0, spoilt.bit_count(), (spoilt & sent.deaf).bit_count()
            losses = (TOO_WEAK, missed.bit_count() - strong), (HALF_DUPLEX, deaf), (COLLISION, strong - deaf)
            self.enter(sent.row, frame, losses)
        elif frame._losses:
            self.enter(sent.row, frame, ())
        self.log.append(
            (
                sent.start_us,
                sent.row,
                sent.end_us,
                frame.created_us,
                frame.is_data,
                delivered,
                frame._audience,
                frame.to,
                collided,
                sent.power_mw,
            )
        )

    def enter(self, row: int, frame: Frame, losses: tuple[tuple[int, int], ...]) -> None:
        """Replace the frame's losses with these (outcome, pairs)."""
        counts, first = self.losses, row // self._nodes * len(OUTCOMES)
        for outcome, pairs in frame._losses:
            counts[first + outcome] -= pairs
        for outcome, pairs in losses:
            counts[first + outcome] += pairs
        frame._losses = losses
