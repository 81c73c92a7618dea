"""Running totals over a run's transmissions, in memory that does not grow with its length."""

from itertools import chain
from typing import Any

import numpy as np

from channelsim.ledger import Entry
from channelsim.nodesets import unpack

_DELAY_BITS = 14  # delays are exact below 2**14 us, and keep this many leading bits above
_MOST_CELLS = 50_000  # (frame, receiver) pairs at a time, which stay in the cache


class Totals:
    def __init__(self, nodes: int, duration_us: int) -> None:
        self._nodes, self._duration_us = nodes, duration_us
        self.transmitted = np.zeros(nodes, np.int64)
        self.received = np.zeros((nodes, nodes), np.int64)  # [sender, receiver]
        self.useful_frames = np.zeros(nodes)  # a frame counts by the share of its receivers that got it
        self.airtime_us = np.zeros(nodes)
        self.busy_us = 0
        self._busy_until_us = 0
        self._delay_sum_us = 0.0
        self._delay_counts: np.ndarray = np.zeros(0)
        self._freshest_us = np.zeros((nodes, nodes), np.int64)  # when the newest delivered frame was made
        self._freshness = 0.0  # the integral of that over the whole run, summed over links

    def add(self, entries: list[Entry]) -> None:
        """Take the next transmissions, in the order of their starts."""
        if not entries:
            return
        cells: list[Any] = list(chain.from_iterable(entries))  # slicing this is faster than zip(*entries)
        starts, senders, ends, births, is_data, delivered, audiences = (cells[at :: len(entries[0])] for at in range(7))
        start_us, sender, end_us, created_us = (np.fromiter(c, np.int64) for c in (starts, senders, ends, births))
        self.transmitted += np.bincount(sender[np.fromiter(is_data, bool)], minlength=self._nodes)

        end_us = np.minimum(end_us, self._duration_us)
        self.airtime_us += np.bincount(sender, end_us - start_us, self._nodes)
        covered_us = np.maximum.accumulate(np.append(self._busy_until_us, end_us))
        self.busy_us += int((covered_us[1:] - np.maximum(start_us, covered_us[:-1])).sum())
        self._busy_until_us = covered_us[-1]

        pairs = np.fromiter(map(int.bit_count, delivered), np.int64)
        useful = pairs.nonzero()[0]
        if len(useful):
            useful = useful[sender[useful].argsort(kind="stable")]
            intended = np.fromiter(map(int.bit_count, audiences), np.int64)[useful]
            self.useful_frames += np.bincount(sender[useful], pairs[useful] / intended, self._nodes)
            self._add_delays((end_us - created_us)[useful], pairs[useful])
            for part in np.array_split(useful, -(-len(useful) * self._nodes // _MOST_CELLS)):
                got = unpack([delivered[at] for at in part.tolist()], self._nodes)
                self._add_links(sender[part], got, created_us[part], end_us[part])

    def delay_us(self) -> dict[str, float | None]:
        """From a frame's arrival in the queue to the end of its reception, over delivered pairs."""
        cumulative = self._delay_counts.cumsum()
        if not cumulative.any():
            return dict.fromkeys(("mean", "p50", "p95", "p99"))
        delays: dict[str, float | None] = {"mean": float(self._delay_sum_us / cumulative[-1])}
        for percent in (50, 95, 99):
            shift, leading = divmod(int(cumulative.searchsorted(cumulative[-1] * percent / 100)), 1 << _DELAY_BITS)
            delays[f"p{percent}"] = leading << shift
        return delays

    def age_us(self, links: int) -> float | None:
        """The age of the newest frame that a receiver has from a sender, averaged over time and over links."""
        return self._duration_us / 2 - self._freshness / links / self._duration_us if links else None

    def _add_delays(self, delay_us: np.ndarray, pairs: np.ndarray) -> None:
        self._delay_sum_us += delay_us @ pairs.astype(float)
        shift = np.maximum(np.frexp(delay_us)[1] - _DELAY_BITS, 0)
        counts = np.bincount((shift << _DELAY_BITS) + (delay_us >> shift), pairs, len(self._delay_counts))
        counts[: len(self._delay_counts)] += self._delay_counts
        self._delay_counts = counts

    def _add_links(self, sender: np.ndarray, got: np.ndarray, created_us: np.ndarray, end_us: np.ndarray) -> None:
        """The rows of `got` [frames, receiver] are grouped by sender."""
        first = np.flatnonzero(np.diff(sender, prepend=-1))
        last, present = np.append(first[1:], len(sender)) - 1, sender[first]
        self.received[present] += np.add.reduceat(got.astype(np.int32), first)

        # Lifting each sender above those before it lets one running maximum serve them all.
        lift = (sender * self._duration_us)[:, None]
        freshest_us = np.where(got, created_us[:, None] + lift, 0)
        freshest_us[first] = np.maximum(freshest_us[first], self._freshest_us[present] + lift[first])
        np.maximum.accumulate(freshest_us, out=freshest_us)
        total_us = freshest_us.sum(1) - lift[:, 0] * self._nodes
        before_us = np.roll(total_us, 1)
        before_us[first] = self._freshest_us[present].sum(1)
        self._freshness += float((total_us - before_us) @ (self._duration_us - end_us).astype(float))
        self._freshest_us[present] = freshest_us[last] - lift[last]
