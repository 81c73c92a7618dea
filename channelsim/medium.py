"""The air of one world: the frames on it, and who decodes them."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappush
from math import inf

import numpy as np

from channelsim.carrier import Carrier
from channelsim.clock import ENDING, WAKING, Clock, Signal
from channelsim.frames import Frame, Transmission
from channelsim.ledger import Ledger
from channelsim.links import Links

_MOST_RECEPTIONS = 64


class Reception(Signal):
    overhear: bool
    data_only: bool
    timed: bool
    waiting: list["Reception"]  # those of its node

    def time_out(self) -> None:
        if self.callbacks is not None:
            self.waiting.remove(self)
            self.fire(None)


class Medium:
    def __init__(
        self, clock: Clock, links: Links, ledger: Ledger, sense_delay_us: int, fading: Iterator[np.ndarray] | None
    ) -> None:
        self._clock, self._links, self._ledger, self._fading = clock, links, ledger, fading
        self._sense_delay_us = max(sense_delay_us, 1)  # frames that start together must not sense each other
        self.on_air: list[Transmission] = []
        self.carrier = Carrier(clock, links, self.on_air)
        self.closes_us: float = inf  # the end of a game's window
        self.receptions: dict[int, list[Reception]] = defaultdict(list)  # by node
        self._overheard = False  # whether any protocol has ever asked to overhear
        self._crowded = False  # whether a frame has joined others since the last end

    def start(self, frame: Frame, bit: int, row: int) -> Transmission:
        clock, links, on_air = self._clock, self._links, self.on_air
        sent = Transmission()
        sent.env = clock
        sent.callbacks = []
        sent.frame = frame
        sent.bit = bit
        sent.row = row
        sent.start_us = now = clock._now
        sent.end_us = end_us = now + frame.airtime_us
        sent.sensed_us = now + self._sense_delay_us
        sent.audible = links.audible[row]
        sent.decoded = sent.strong = links.strong[row]
        sent.deaf = 0
        sent.power_mw = None
        if self._fading:
            links.fade(sent, next(self._fading))
        if on_air:
            self._crowded = not links.lossless
        if not on_air or on_air[-1].end_us != end_us:
            heappush(clock._queue, (end_us, ENDING, next(clock._eid), self._end))
        on_air.append(sent)
        self.carrier.note_start(sent)
        return sent

    def listen(self, node: int, timeout_us: int | None, overhear: bool, data_only: bool) -> Reception:
        reception = Reception()
        reception.env = clock = self._clock
        reception.callbacks = []
        reception.overhear = overhear
        reception.data_only = data_only
        reception.timed = timeout_us is not None
        if overhear:
            self._overheard = True
        reception.waiting = waiting = self.receptions[node]
        if len(waiting) > _MOST_RECEPTIONS:  # a protocol that races `receive` against other events leaves some behind
            waiting[:] = [other for other in waiting if other.callbacks or other.timed]
        waiting.append(reception)
        if timeout_us is not None:
            heappush(clock._queue, (clock._now + timeout_us, WAKING, next(clock._eid), reception.time_out))
        return reception

    def cancel(self, nodes: int) -> None:
        """End the waits of these nodes early. A reception without a timeout goes on."""
        timed = [r for node, waiting in self.receptions.items() if nodes >> node & 1 for r in waiting if r.timed]
        self.carrier.cancel(nodes)
        for reception in timed:
            reception.time_out()

    def _end(self) -> None:
        """End all the frames that end now, and only then wake anyone."""
        now, on_air = self._clock._now, self.on_air
        if len(on_air) == 1 and on_air[0].end_us == now:
            ended = [on_air[0]]
            self.carrier.note_ends(now, None)
        else:
            if self._crowded:
                self._interfere()
            ended = []
            remaining: list[Transmission] = []
            for sent in on_air:
                (ended if sent.end_us == now else remaining).append(sent)
            self.carrier.note_ends(now, remaining)
        for sent in ended:
            self._ledger.enter_attempt(sent)
            sent._value = True
            callbacks, sent.callbacks = sent.callbacks, None
            for callback in callbacks:
                callback(sent)
            if self._overheard:
                for node in list(self.receptions):
                    self._hand_over(sent, node)
            elif sent.frame.to is not None:
                self._hand_over(sent, sent.frame.to)

    def _interfere(self) -> None:
        """Interference only grows between two ends, so it is enough to judge it just before each."""
        on_air, senders = self.on_air, 0
        survivors = self._links.survivors(on_air)
        for sent in on_air:
            senders |= sent.bit
        for sent in on_air:
            sent.deaf |= senders
            sent.decoded &= survivors[sent.frame.sender] & ~senders
        self._crowded = False

    def _hand_over(self, sent: Transmission, node: int) -> None:
        if sent.decoded >> node & 1 and (waiting := self.receptions.get(node)):
            frame = sent.frame
            for reception in waiting.copy():
                if (node == frame.to or reception.overhear) and (frame.is_data or not reception.data_only):
                    waiting.remove(reception)
                    reception.fire(frame)
