"""Fixed traffic: whom each node's frames are for, and when they arrive."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from channelsim.clock import ARRIVING, Clock
from channelsim.radio import Radio
from scenarios.network import TrafficSettings

_BLOCK_FRAMES = 4096


class Traffic:
    """Feeds the radios' queues. Its random stream is its own, so every protocol meets the same arrivals."""

    def __init__(
        self, settings: TrafficSettings, radios: Sequence[Radio], clock: Clock, rng: np.random.Generator
    ) -> None:
        self._settings, self._radios, self._clock = settings, radios, clock
        self.refused = [0] * len(radios)  # frames that found the queue full
        self._most_queued = settings.queue_frames
        receivers = sum(1 << node for node in settings.receivers or range(len(radios)))
        addressees = settings.addressees(len(radios))
        for node, to in addressees.items():
            radio = radios[node]
            radio._to = to
            radio._audience = receivers & ~radio._bit if to is None else 1 << to
            radio._saturated = settings.kind == "saturated"
        if settings.kind != "saturated":
            self._arrivals = self._draw(np.array(list(addressees)), rng)
            time_us, self._next_node = next(self._arrivals)
            clock.call_at(time_us, ARRIVING, self._arrive)

    def offered(self) -> list[int]:
        """The frames of each node so far."""
        return [radio._taken + len(radio._queue) + self.refused[radio.id] for radio in self._radios]

    def _arrive(self) -> None:
        radio = self._radios[self._next_node]
        time_us, self._next_node = next(self._arrivals)
        self._clock.call_at(time_us, ARRIVING, self._arrive)
        if len(radio._queue) < self._most_queued:
            radio._offer()
        else:
            self.refused[radio.id] += 1

    def _draw(self, senders: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
        """(time, node) of every arrival, in order."""
        each = -(-_BLOCK_FRAMES // len(senders))
        period_us, rate_hz = self._settings.period_us, self._settings.rate_hz
        for block in count():
            if period_us:
                periods = np.arange(block * each, (block + 1) * each).repeat(len(senders))
                times_us = periods * period_us + rng.integers(period_us, size=len(periods))
                nodes = np.tile(senders, each)
            else:
                assert rate_hz
                nodes = senders.repeat(rng.poisson(each, len(senders)))
                times_us = ((block + rng.random(len(nodes))) * (each * 1e6 / rate_hz)).astype(np.int64)
            order = times_us.argsort(kind="stable")
            yield from zip(times_us[order].tolist(), nodes[order].tolist(), strict=True)
