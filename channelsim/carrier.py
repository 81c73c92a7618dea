"""Carrier sense: which nodes find the medium busy, and the waits that depend on it.

Nothing ticks. A countdown knows when it is due, and a busy period moves that time. A start is not even noted when it
becomes audible, but at the next event that could be affected.

This file and `medium` run for every frame, so they spell out `Clock.call_at` and `Signal.fire` where it pays.
"""

from heapq import heappush

from channelsim.clock import NEVER, WAKING, Clock, Signal
from channelsim.frames import Transmission
from channelsim.links import Links


class Wait(Signal):
    bit: int  # its node
    due_us: int


class Countdown(Wait):
    slots: int  # still to count
    slot_us: int
    gap_us: int | None  # None: count the starts of slots, on the grid that begins at `Carrier.grid_us`


class Carrier:
    def __init__(self, clock: Clock, links: Links, on_air: list[Transmission]) -> None:
        self._clock, self._links, self._on_air = clock, links, on_air
        self._everyone = (1 << links.nodes) - 1
        self.grid_us = 0
        self.countdowns: list[Countdown] = []
        self.watches: list[Wait] = []
        self._busy = 0
        self._sensed = 0  # how many of the frames on the air `_busy` covers; they are in the order of their starts
        self._onset_us = NEVER  # when the next one is sensed
        self._silenced_us = NEVER  # when everyone senses one, so that no countdown can finish
        self._alarm_us = NEVER
        self._last_end_us = 0

    def busy(self) -> int:
        """The nodes that sense a signal now."""
        self._catch_up(self._clock._now)
        return self._busy

    def count_down(self, bit: int, slots: int, slot_us: int, gap_us: int | None, spent_us: int) -> Countdown:
        wait = Countdown()
        wait.env = clock = self._clock
        wait.callbacks = []
        wait.bit = bit
        wait.slots = slots
        wait.slot_us = slot_us
        wait.gap_us = gap_us
        now = clock._now
        if self._onset_us is not NEVER:
            self._catch_up(now)
        self.countdowns.append(wait)
        if self._busy & bit:
            wait.due_us = NEVER
            return wait
        if gap_us is None:
            gap_us = (self.grid_us - now) % slot_us - slot_us
        elif spent_us:
            gap_us -= max(min(int(spent_us), gap_us, now - self._last_end_us), 0)
        wait.due_us = due_us = now + gap_us + slots * slot_us
        if due_us < self._alarm_us and due_us < self._silenced_us:
            self._alarm_us = due_us
            heappush(clock._queue, (due_us, WAKING, next(clock._eid), self._ring))
        return wait

    def watch(self, wait: Wait) -> None:
        """Fire True when `wait` is due, or False as soon as its node senses a signal."""
        self.watches.append(wait)
        for time_us in (wait.due_us, *(sent.sensed_us for sent in self._on_air[self._sensed :])):
            self._clock.call_at(time_us, WAKING, self._look)

    def note_start(self, sent: Transmission) -> None:
        if self._onset_us is NEVER:
            self._onset_us = sent.sensed_us
        if sent.audible == self._everyone and self._silenced_us is NEVER and sent.sensed_us < sent.end_us:
            self._silenced_us = sent.sensed_us
        if self.watches:
            self._clock.call_at(sent.sensed_us, WAKING, self._look)

    def note_ends(self, now: int, remaining: list[Transmission] | None) -> None:
        """Only these frames are still on the air. None means that there was just one, which has ended."""
        on_air, onset_us = self._on_air, self._onset_us
        unfrozen = busy = 0  # a lone frame's start and end are dealt with in one pass
        if onset_us < now and self.countdowns:
            if remaining is None:
                unfrozen = on_air[0].audible
            else:
                self._catch_up(now - 1)
        on_air.clear()
        self._last_end_us = now
        self._sensed = 0
        self._onset_us = self._silenced_us = first_us = NEVER
        if remaining:
            on_air += remaining
            busy = self._sense(now, 0)
            if busy & ~self._busy:
                self._freeze(busy & ~self._busy, now)
        self._busy = busy
        for wait in self.countdowns:
            due_us = wait.due_us
            if unfrozen & wait.bit:
                left = (due_us - onset_us) // wait.slot_us + 1
                if left < wait.slots:
                    wait.slots = left
                due_us = NEVER
            elif busy & wait.bit:
                continue
            if due_us is NEVER:
                slot_us, gap_us = wait.slot_us, wait.gap_us
                if gap_us is None:
                    gap_us = (self.grid_us - now) % slot_us - slot_us
                wait.due_us = due_us = now + gap_us + wait.slots * slot_us
            if due_us < first_us:
                first_us = due_us
        if first_us < self._alarm_us:
            self._alarm_us = first_us
            heappush(self._clock._queue, (first_us, WAKING, next(self._clock._eid), self._ring))

    def cancel(self, nodes: int) -> None:
        """End the waits of these nodes early."""
        countdowns, watches = self.countdowns, self.watches
        self.countdowns = [wait for wait in countdowns if not nodes & wait.bit]
        self.watches = [wait for wait in watches if not nodes & wait.bit]
        for wait in (*countdowns, *watches):
            if nodes & wait.bit:
                wait.fire(not isinstance(wait, Countdown))

    def _catch_up(self, now: int) -> None:
        while (onset_us := self._onset_us) <= now:
            before = self._busy
            self._busy = self._sense(onset_us, before)
            if self._busy != before:
                self._freeze(self._busy ^ before, onset_us)

    def _sense(self, time_us: int, busy: int) -> int:
        """Add the frames that are sensed by `time_us` to the set `busy`."""
        on_air, sensed = self._on_air, self._sensed
        self._onset_us = NEVER
        for sent in on_air[sensed:]:
            if sent.sensed_us > time_us:
                self._onset_us = sent.sensed_us
                break
            busy |= sent.audible
            sensed += 1
        self._sensed = sensed
        if sensed > 1 and busy != self._everyone:
            busy |= self._links.sensing_sum(on_air[:sensed])
        return busy

    def _freeze(self, nodes: int, time_us: int) -> None:
        for wait in self.countdowns:
            if nodes & wait.bit:
                left = (wait.due_us - time_us) // wait.slot_us + 1  # a slot that ends at `time_us` is spoilt
                if left < wait.slots:
                    wait.slots = left
                wait.due_us = NEVER

    def _ring(self) -> None:
        now = self._clock._now
        if now != self._alarm_us:
            return
        if self._onset_us is not NEVER:
            self._catch_up(now)
        due, waiting = [], []
        self._alarm_us = first_us = NEVER
        for wait in self.countdowns:
            if wait.due_us == now:
                due.append(wait)
            else:
                waiting.append(wait)
                if wait.due_us < first_us:
                    first_us = wait.due_us
        self.countdowns = waiting
        for wait in due:
            wait._value = True
            callbacks, wait.callbacks = wait.callbacks, None
            for callback in callbacks:
                callback(wait)
        if first_us < self._silenced_us and first_us < self._alarm_us:
            self._alarm_us = first_us
            self._clock.call_at(first_us, WAKING, self._ring)

    def _look(self) -> None:
        now, busy, watches = self._clock._now, self.busy(), self.watches
        self.watches = [wait for wait in watches if wait.due_us > now and not busy & wait.bit]
        for wait in watches:
            if wait.due_us <= now or busy & wait.bit:
                wait.fire(not busy & wait.bit)
