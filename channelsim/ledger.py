"""What became of each (frame, intended receiver) pair."""

from bridge.records import OUTCOMES
from channelsim.frames import Frame, Transmission

DELIVERED, TOO_WEAK, HALF_DUPLEX, COLLISION, EXPIRED, QUEUE_FULL, DROPPED, PENDING = range(len(OUTCOMES))


class Ledger:
    """The transmissions of all worlds in the order of their ends, and a count of the pairs lost to each cause.

    A loss is entered at once, and taken back if the frame is sent again. Whoever runs the worlds empties `log`, and
    counts deliveries from it.
    """

    def __init__(self, worlds: int, nodes: int) -> None:
        self._nodes = nodes
        self.log: list[Transmission] = []
        self.losses = [0] * (worlds * len(OUTCOMES))

    def enter_attempt(self, sent: Transmission) -> None:
        self.log.append(sent)
        frame = sent.frame
        if wanted := frame._wanted:
            sent.delivered = delivered = wanted & sent.decoded
            frame._wanted = missed = wanted ^ delivered
            if missed:
                strong = missed & sent.strong
                weak, deaf = (missed ^ strong).bit_count(), (strong & sent.deaf).bit_count()
                losses = (TOO_WEAK, weak), (HALF_DUPLEX, deaf), (COLLISION, strong.bit_count() - deaf)
                self.enter(sent.row, frame, losses)
            elif frame._losses:
                self.enter(sent.row, frame, ())

    def enter(self, row: int, frame: Frame, losses: tuple[tuple[int, int], ...]) -> None:
        """Replace the frame's losses with these (outcome, pairs)."""
        counts, first = self.losses, row // self._nodes * len(OUTCOMES)
        for outcome, pairs in frame._losses:
            counts[first + outcome] -= pairs
        for outcome, pairs in losses:
            counts[first + outcome] += pairs
        frame._losses = losses
