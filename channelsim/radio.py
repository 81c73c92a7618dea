"""The radio: all that a protocol sees of its node and of the medium."""

from collections import deque
from collections.abc import Generator
from math import ceil
from typing import Any

from simpy import Event

from channelsim.carrier import Wait
from channelsim.clock import NEVER, Clock, Signal
from channelsim.frames import Frame, Transmission
from channelsim.ledger import DROPPED, Ledger
from channelsim.medium import Medium

Process = Generator[Event, Any, None]
_MOST_SKIPPED_WAITS = 1000  # so that a protocol which never lets go of an expired frame does not spin


class Radio:
    """Methods return SimPy events, for a protocol to yield. Times are microseconds, and fractions are rounded up.

    In a game, the waits end early when the frame in hand expires.
    """

    def __init__(
        self,
        node: int,
        node_count: int,
        row: int,
        airtime_us: int,
        in_game: bool,
        clock: Clock,
        medium: Medium,
        ledger: Ledger,
    ) -> None:
        self.id = node
        self.node_count = node_count
        self.airtime_us = airtime_us  # of a data frame
        self.in_game = in_game  # whether frames arrive at the start of a window, and expire at its end
        self._bit, self._row = 1 << node, row
        self._clock, self._medium, self._carrier, self._ledger = clock, medium, medium.carrier, ledger
        self._to: int | None = None
        self._audience = 0
        self._saturated = False
        self._queue: deque[int] = deque()  # when each frame arrived
        self._taken = 0
        self._request: Signal | None = None  # a `next_frame` that waits
        self._unclaimed: Signal | None = None  # one that was answered while no process waited for it
        self._in_hand: Frame | None = None
        self._holder: Any = None  # the process that took it
        self._unsent = False
        self._expires_us: float = NEVER
        self._skipping: Frame | None = None
        self._skipped_waits = 0
        self._sent: Transmission | None = None  # the latest
        self._found_busy_us = -1

    @property
    def busy(self) -> bool:
        """Whether this node senses a signal now, or is sending."""
        return bool(self._medium.on_air) and (self._carrier.busy() & self._bit != 0 or self.sending)

    @property
    def sending(self) -> bool:
        return self._sent is not None and self._sent.end_us > self._clock._now

    @property
    def has_frame(self) -> bool:
        """Whether `next_frame` would answer at once."""
        return self._saturated or bool(self._queue)

    def next_frame(self) -> Event:
        """Resumes with the next frame in the queue. The one before it is dropped, if it was never sent."""
        clock = self._clock
        if self._unsent:
            unclaimed, self._unclaimed = self._unclaimed, None
            if unclaimed is not None and unclaimed.value is self._in_hand:
                return unclaimed
            self._drop()
        self._holder = clock._active_proc
        if self._request is not None:
            return self._request
        event = Signal()
        event.env = clock
        if self._saturated or self._queue:
            event.callbacks = None
            event._value = self._take(clock._now if self._saturated else self._queue.popleft())
        else:
            event.callbacks = []
            self._request, self._in_hand, self._expires_us = event, None, NEVER
        return event

    def send(self, frame: Frame) -> Event:
        """Resumes when the airtime ends, with True. It reveals nothing about delivery.

        A data frame that cannot end by its deadline is not sent: this resumes at once, with False.
        """
        if frame.__class__ is not Frame or frame.sender != self.id:
            raise TypeError(f"expected a frame from this radio's next_frame() or control_frame(), got {frame!r}")
        now = self._clock._now
        if self._sent is not None and self._sent.end_us > now:
            return self._clock.process(self._send_after(self._sent, frame))
        if now + frame.airtime_us > frame.deadline_us:
            if frame.is_data:
                return self._clock.done(False)
            if now + frame.airtime_us > self._medium.closes_us:
                return self._clock.timeout(self._medium.closes_us - now, False)
        if frame is self._in_hand:
            self._unsent = False
        self._sent = sent = self._medium.start(frame, self._bit, self._row)
        return sent

    def countdown(self, slots: int, slot_us: int, gap_us: int = 0, spent_us: int = 0) -> Event:
        """Resumes, with True, after `gap_us` of quiet and then `slots` idle slots.

        It freezes while the medium is busy, and waits the gap again after each busy period. `spent_us` of the first
        gap have passed already, as far as the medium was idle.
        """
        if slots < 0 or slot_us <= 0 or gap_us < 0:
            raise ValueError(f"expected slots >= 0, slot_us > 0 and gap_us >= 0, got {slots}, {slot_us} and {gap_us}")
        if self._clock._now >= self._expires_us and self._skips_wait():
            return self._clock.done(False)
        return self._carrier.count_down(self._bit, ceil(slots), ceil(slot_us), ceil(gap_us), spent_us)

    def idle_slot(self, number: int, slot_us: int) -> Event:
        """Resumes, with True, at the start of the `number`-th slot that starts idle. The first is number 1.

        All nodes share one grid of slots, from time 0 or from the start of a game's window.
        """
        if number < 1 or slot_us <= 0:
            raise ValueError(f"expected number >= 1 and slot_us > 0, got {number} and {slot_us}")
        if self._clock._now >= self._expires_us and self._skips_wait():
            return self._clock.done(False)
        return self._carrier.count_down(self._bit, ceil(number), ceil(slot_us), None, 0)

    def sense(self, us: int) -> Event:
        """Resumes with True after `us` of quiet, or with False as soon as the medium is busy.

        Finding it busy again in the same instant takes 1 us, so that a loop of these calls moves on.
        """
        clock = self._clock
        if us < 0:
            raise ValueError(f"expected a time of 0 or more, got {us}")
        if clock._now >= self._expires_us and self._skips_wait():
            return clock.done(True)
        if self.busy:
            again, self._found_busy_us = self._found_busy_us == clock._now, clock._now
            return clock.timeout(1, False) if again else clock.done(False)
        wait = Wait()
        wait.env, wait.callbacks, wait.bit, wait.due_us = clock, [], self._bit, clock._now + ceil(us)
        self._carrier.watch(wait)
        return wait

    def receive(self, timeout_us: int | None = None, *, overhear: bool = False, data_only: bool = False) -> Event:
        """Resumes with the next frame addressed to this node that it decodes, or with None after the timeout.

        With `overhear`, any decoded frame will do, broadcasts included. With `data_only`, no control frame will.
        """
        if timeout_us is not None:
            if timeout_us < 0:
                raise ValueError(f"expected a timeout of 0 or more, got {timeout_us}")
            if self._clock._now >= self._expires_us and self._skips_wait():
                return self._clock.done(None)
            timeout_us = None if timeout_us >= NEVER else ceil(timeout_us)
        return self._medium.listen(self.id, timeout_us, overhear, data_only)

    def control_frame(self, to: int | None, airtime_us: int, data: Any = None) -> Frame:
        """A frame of the protocol's own, such as an acknowledgement. It takes airtime, and counts in no outcome."""
        if airtime_us <= 0 or not (to is None or 0 <= to < self.node_count):
            raise ValueError(f"expected a node or None, and airtime_us > 0, got {to} and {airtime_us}")
        frame = Frame()
        frame.sender = self.id
        frame.to = None if to is None else int(to)
        frame.created_us = self._clock._now
        frame.airtime_us = ceil(airtime_us)
        frame.deadline_us = self._medium.closes_us
        frame.is_data = False
        frame.data = data
        frame._audience = frame._wanted = 0
        frame._losses = ()
        return frame

    def _offer(self) -> None:
        """A frame arrives now."""
        request = self._request
        if request is None:
            self._queue.append(self._clock._now)
            return
        self._request = None
        if not request.callbacks:
            self._unclaimed = request
        request._value = self._take(self._clock._now)
        callbacks, request.callbacks = request.callbacks, None
        for callback in callbacks:
            callback(request)

    def _take(self, created_us: int) -> Frame:
        self._in_hand = frame = Frame()
        frame.sender = self.id
        frame.to = self._to
        frame.created_us = created_us
        frame.airtime_us = self.airtime_us
        frame.deadline_us = self._expires_us = self._medium.closes_us
        frame.is_data = self._unsent = True
        frame.data = None
        frame._audience = frame._wanted = self._audience
        frame._losses = ()
        self._taken += 1
        return frame

    def _drop(self) -> None:
        frame, self._unsent = self._in_hand, False
        assert frame is not None
        if self._clock._now + frame.airtime_us <= frame.deadline_us:  # otherwise it has expired
            self._ledger.enter(self._row, frame, ((DROPPED, frame._wanted.bit_count()),))

    def _skips_wait(self) -> bool:
        """Whether a wait ends at once, given that the frame in hand has expired."""
        if self._clock.active_process is not self._holder:
            return False
        if self._skipping is not self._in_hand:
            self._skipping, self._skipped_waits = self._in_hand, 0
        self._skipped_waits += 1
        return self._skipped_waits <= _MOST_SKIPPED_WAITS

    def _send_after(self, earlier: Transmission, frame: Frame) -> Generator[Event, Any, bool]:
        yield earlier
        return (yield self.send(frame))
