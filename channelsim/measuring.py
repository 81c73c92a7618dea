"""Measure a channel without a learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bridge.records import OUTCOMES
from channelsim.ledger import DELIVERED, PENDING, Entry
from channelsim.runs import GameRun, TrafficRun
from channelsim.statistics import Totals
from scenarios.errors import InputError
from scenarios.scenario import Scenario, load_scenario

if TYPE_CHECKING:
    import networkx as nx

MAX_SECONDS = 1e8


@dataclass(frozen=True)
class Measurement:
    scenario: Scenario
    seed: int
    duration_us: int
    offered: np.ndarray  # frames, by node
    outcomes: np.ndarray  # pairs, in the order of `OUTCOMES`
    links: int  # (sender, intended receiver) pairs
    totals: Totals

    def summary(self) -> dict[str, Any]:
        """Every figure as plain data: what `channelsim measure --json` prints."""
        totals, duration_us = self.totals, self.duration_us
        decided = int(self.outcomes.sum() - self.outcomes[PENDING])
        goodput_mbps = totals.useful_frames * (8 * self.scenario.channel.payload_bytes / duration_us)
        shares = totals.useful_frames[self.offered > 0]
        return {
            "simulated_s": duration_us / 1e6,
            "seed": self.seed,
            "protocol": self.scenario.channel.mac.protocol,
            "airtime_us": self.scenario.channel.airtime_us,
            "delivery_ratio": int(self.outcomes[DELIVERED]) / decided if decided else None,
            "goodput_mbps": float(goodput_mbps.sum()),
            "delay_us": totals.delay_us(),
            "age_of_information_us": totals.age_us(self.links),
            "fairness": float(shares.sum() ** 2 / (len(shares) * shares @ shares)) if shares.any() else None,
            "channel_use": totals.busy_us / duration_us,
            "outcomes": dict(zip(OUTCOMES, self.outcomes.tolist(), strict=True)),
            "offered": self.offered.tolist(),
            "transmitted": totals.transmitted.tolist(),
            "node_goodput_mbps": goodput_mbps.tolist(),
            "node_airtime_share": (totals.airtime_us / duration_us).tolist(),
            "received": totals.received.T.tolist(),
        }

    def graph(self) -> "nx.DiGraph":
        """An edge from sender to receiver wherever a frame got through, with `frames` and `delivery_ratio`."""
        from channelsim.graphs import link_graph

        received = self.totals.received.T
        return link_graph(received > 0, frames=received, delivery_ratio=received / np.maximum(self.offered, 1))


def check_seconds(seconds: float) -> None:
    if not 1e-6 <= seconds <= MAX_SECONDS:
        raise InputError(f"seconds: expected a simulated time from 1e-6 to {MAX_SECONDS:g}, got {seconds:g}")


def measure(
    scenario: Scenario | str | Path,
    *,
    seconds: float = 1.0,
    seed: int = 0,
    on_progress: Callable[[float], None] | None = None,
    observers: Sequence[Callable[[list[Entry]], None]] = (),
) -> Measurement:
    """Simulate `seconds` of a scenario. A game is played with random moves and everyone sending.

    `on_progress` gets the share done. Each observer gets every transmission, in batches, in the order of their starts.
    """
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario)
    check_seconds(seconds)
    run = (TrafficRun if scenario.game is None else GameRun)(scenario, round(seconds * 1e6), seed)
    totals = Totals(run.nodes, run.duration_us)
    for entries, reached_us in run.batches():
        for observer in (totals.add, *observers):
            observer(entries)
        if on_progress:
            on_progress(reached_us / run.duration_us)
    run.outcomes[DELIVERED] = totals.received.sum()
    return Measurement(scenario, seed, run.duration_us, run.offered, run.outcomes, int(run.intended.sum()), totals)
