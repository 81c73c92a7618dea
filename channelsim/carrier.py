"""Carrier sense: which nodes find the medium busy, and the waits that depend on it.

Nothing ticks. A countdown knows when it is due, and a busy period moves that time. A start is not even noted when it
becomes audible, but at the next event that could be affected.
"""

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
        if self._onset_us <= self._clock._now:
            self._catch_up(self._clock._now)
        return self._busy

    def count_down(self, wait: Countdown, spent_us: int) -> None:
        now = self._clock._now
        if self._onset_us <= now:
            self._catch_up(now)
        self.countdowns.append(wait)
        if self._busy & wait.bit:
            wait.due_us = NEVER
            return
        gap_us = wait.gap_us
        if gap_us is None:
            gap_us = (self.grid_us - now) % wait.slot_us - wait.slot_us
        elif spent_us:
            gap_us -= max(min(int(spent_us), gap_us, now - self._last_end_us), 0)
        wait.due_us = due_us = now + gap_us + wait.slots * wait.slot_us
        if due_us < self._alarm_us and due_us < self._silenced_us:
            self._set_alarm(due_us)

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

    def note_ends(self, remaining: list[Transmission]) -> None:
        """Only these frames are still on the air."""
        now = self._clock._now
        if self.countdowns and self._onset_us < now:
            self._catch_up(now - 1)
        self._on_air[:] = remaining
        self._last_end_us = now
        self._sensed = busy = 0
        self._onset_us = self._silenced_us = NEVER
        if remaining:
            busy = self._sense(now, 0)
            self._freeze(busy & ~self._busy, now)
        self._busy = busy
        first_us = NEVER
        for wait in self.countdowns:
            if busy & wait.bit:
                continue
            if wait.due_us is NEVER:
                gap_us = wait.gap_us
                if gap_us is None:
                    gap_us = (self.grid_us - now) % wait.slot_us - wait.slot_us
                wait.due_us = now + gap_us + wait.slots * wait.slot_us
            if wait.due_us < first_us:
                first_us = wait.due_us
        if first_us < self._alarm_us:
            self._set_alarm(first_us)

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

    def _set_alarm(self, time_us: int) -> None:
        self._alarm_us = time_us
        self._clock.call_at(time_us, WAKING, self._ring)

    def _ring(self) -> None:
        now = self._clock._now
        if now != self._alarm_us:
            return
        if self._onset_us <= now:
            self._catch_up(now)
        due, first_us = [], NEVER
        for wait in self.countdowns:
            if wait.due_us == now:
                due.append(wait)
            elif wait.due_us < first_us:
                first_us = wait.due_us
        self._alarm_us = NEVER
        if len(due) == 1:
            self.countdowns.remove(due[0])
        elif due:
            self.countdowns = [wait for wait in self.countdowns if wait.due_us != now]
        for wait in due:
            wait.fire(True)
        if first_us < self._alarm_us and first_us < self._silenced_us:
            self._set_alarm(first_us)

    def _look(self) -> None:
        now, busy, watches = self._clock._now, self.busy(), self.watches
        self.watches = [wait for wait in watches if wait.due_us > now and not busy & wait.bit]
        for wait in watches:
            if wait.due_us <= now or busy & wait.bit:
                wait.fire(not busy & wait.bit)
