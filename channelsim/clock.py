"""SimPy's environment in whole microseconds, with a fixed order for what happens at one instant."""

from collections.abc import Callable
from heapq import heappop, heappush
from math import ceil
from typing import Any

import simpy
from simpy.events import NORMAL, EventPriority

NEVER = 1 << 120

# At one instant frames end, then frames arrive, then radios' waits finish. SimPy's own priorities, 0 and 1, follow.
ENDING, ARRIVING, WAKING = -3, -2, -1


class Signal(simpy.Event):
    """An event that resumes its processes on the spot, without a trip through the queue.

    Its maker sets `env` and `callbacks`: a constructor would double the cost.
    """

    __init__ = object.__init__
    _ok = True
    callbacks: Any

    def fire(self, value: Any) -> None:
        callbacks = self.callbacks
        self.callbacks = None
        self._value = value
        for callback in callbacks:
            callback(self)


class Clock(simpy.Environment):
    """The queue holds SimPy's events, and plain calls at the three priorities that come before them."""

    _now: int
    _queue: list[Any]

    def timeout(self, delay: float = 0, value: Any = None) -> Any:
        """An event `delay` microseconds from now. A fraction is rounded up."""
        if not delay >= 0:
            raise ValueError(f"expected a delay of 0 or more, got {delay}")
        event = Signal()
        event.env = self
        event.callbacks = []
        event._value = value
        if delay < NEVER:
            heappush(self._queue, (self._now + ceil(delay), NORMAL, next(self._eid), event))
        return event

    def schedule(self, event: simpy.Event, priority: EventPriority = NORMAL, delay: float = 0) -> None:
        """A process that fails with nobody waiting for it stops the run now: its episode may have no later instant."""
        if not event._ok and not event.callbacks and isinstance(event, simpy.Process):
            raise event._value
        heappush(self._queue, (self._now + ceil(delay), priority, next(self._eid), event))

    def call_at(self, time_us: int, priority: int, call: Callable[[], None]) -> None:
        heappush(self._queue, (time_us, priority, next(self._eid), call))

    def events_scheduled(self) -> int:
        """A measure of the work done so far."""
        return next(self._eid)

    def done(self, value: Any) -> Signal:
        """An event that has already happened."""
        event = Signal()
        event.env = self
        event.callbacks = None
        event._value = value
        return event

    def advance(self, until_us: int) -> None:
        """Run everything before `until_us`, and end the frames that end at it."""
        queue = self._queue
        while queue and (queue[0][0] < until_us or (queue[0][0] == until_us and queue[0][1] == ENDING)):
            self._now, priority, _, entry = heappop(queue)
            if priority < 0:
                entry()
                continue
            callbacks, entry.callbacks = entry.callbacks, None
            for callback in callbacks:
                callback(entry)
            if not entry._ok and not entry.defused:
                raise entry.value
        self._now = until_us
