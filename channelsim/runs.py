"""Run a scenario without a learner, and pass on its transmissions in batches, in the order of their starts."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np

from bridge.records import OUTCOMES
from channelsim.ledger import DELIVERED, PENDING, QUEUE_FULL, Entry, Ledger
from channelsim.links import Links
from channelsim.network import Network
from channelsim.nodesets import unpack
from channelsim.propagation import draw_shadowing_db, path_loss_db
from channelsim.protocols import load_protocol
from channelsim.streams import stream
from channelsim.supervisor import Supervisor
from channelsim.traffic import Traffic
from channelsim.world import GameWorlds
from scenarios.scenario import Scenario

_BATCH_EVENTS = 8000
_BATCH_FRAMES = 10_000  # of a game
_BATCH_LINKS = 1_000_000


def layout_loss_db(scenario: Scenario, seed: int) -> np.ndarray:
    """The loss [sender, receiver] between a scenario's fixed nodes."""
    nodes, channel = scenario.nodes, scenario.channel
    assert nodes is not None
    if nodes.loss_db is not None:
        loss_db = np.array(nodes.loss_db, float).T
    else:
        positions_m = nodes.positions_m or stream(seed, "layout").random((nodes.size, 2)) * (nodes.area_m or 0)
        boxes = [(*np.minimum(o.from_m, o.to_m), *np.maximum(o.from_m, o.to_m), o.loss_db) for o in nodes.obstacles]
        loss_db = path_loss_db(channel.path_loss, np.array([positions_m]), np.reshape(boxes, (1, -1, 5)))[0]
    if channel.shadowing_db:
        loss_db += draw_shadowing_db(channel.shadowing_db, nodes.size, stream(seed, "shadowing"))
    return loss_db


class TrafficRun:
    """Fixed nodes and traffic. `offered` and `outcomes` are complete once `batches` is exhausted."""

    def __init__(self, scenario: Scenario, duration_us: int, seed: int) -> None:
        assert scenario.nodes is not None and scenario.traffic is not None
        self.nodes, self.duration_us = scenario.nodes.size, duration_us
        protocol = load_protocol(scenario, self.nodes)
        links = Links(scenario.channel, self.nodes)
        links.set_loss(layout_loss_db(scenario, seed)[None])
        self._ledger = Ledger(1, self.nodes)
        self._network = network = Network(scenario.channel, protocol, links, self._ledger, 0, str(seed), False)
        self._traffic = Traffic(scenario.traffic, network.radios, network.clock, stream(seed, "traffic"))
        self._supervisor = Supervisor(protocol)
        self._supervisor.clock = network.clock
        self.intended = unpack([radio._audience for radio in network.radios], self.nodes)  # [sender, receiver]
        self.offered = np.zeros(self.nodes, np.int64)
        self.outcomes = np.zeros(len(OUTCOMES), np.int64)  # all but the deliveries

    def batches(self) -> Iterator[tuple[list[Entry], int]]:
        """Each batch, with the time reached."""
        clock, log, on_air = self._network.clock, self._ledger.log, self._network.medium.on_air
        stride_us = 1
        longest_us = _BATCH_EVENTS * self._network.radios[0].airtime_us  # a quiet spell may end in a flood
        while clock._now < self.duration_us:
            before = clock.events_scheduled()
            with self._supervisor:
                clock.advance(int(min(clock.peek() + stride_us, self.duration_us)))
            events = clock.events_scheduled() - before
            stride_us = 2 * stride_us if events < _BATCH_EVENTS / 2 else max(stride_us * _BATCH_EVENTS // events, 1)
            stride_us = min(stride_us, longest_us)
            log.sort()
            complete = bisect_left(log, (on_air[0].start_us,)) if on_air else len(log)
            batch, log[:] = log[:complete], log[complete:]
            yield batch, clock._now
        self._close_accounts()
        yield sorted(log), clock._now

    def _close_accounts(self) -> None:
        radios = self._network.radios
        undecided = set()
        for sent in self._network.medium.on_air:  # logged, though it has reached nobody yet
            sent.strong = sent.decoded = 0
            self._ledger.enter_attempt(sent)
            undecided.add(sent.frame)
        for radio in radios:  # a unicast in hand may yet be sent again
            if (frame := radio._in_hand) is not None and (radio._unsent or frame.to is not None):
                undecided.add(frame)
        for frame in undecided:
            self._ledger.enter(frame.sender, frame, ((PENDING, frame._wanted.bit_count()),))
        audiences = self.intended.sum(1)
        self.outcomes += self._ledger.losses
        self.outcomes[PENDING] += audiences @ [len(radio._queue) for radio in radios]
        self.outcomes[QUEUE_FULL] += audiences @ self._traffic.refused
        self.offered += self._traffic.offered()


class GameRun:
    """A game with random moves and everyone sending. Its episodes are played side by side, and laid end to end."""

    def __init__(self, scenario: Scenario, duration_us: int, seed: int) -> None:
        self._worlds, self._seed, self._step_us = GameWorlds(scenario), seed, scenario.channel.step_us
        self.nodes = self._worlds.spec.agents
        self._steps = max(round(duration_us / self._step_us), 1)
        self.duration_us = self._steps * self._step_us
        self.intended = ~np.eye(self.nodes, dtype=bool)
        self.offered = np.zeros(self.nodes, np.int64)
        self.outcomes = np.zeros(len(OUTCOMES), np.int64)  # all but the deliveries

    def batches(self) -> Iterator[tuple[list[Entry], int]]:
        """Each batch, with the time reached."""
        limit, rng = self._worlds.spec.step_limit, stream(self._seed, "moves")
        most = max(min(_BATCH_FRAMES // (limit * self.nodes), _BATCH_LINKS // self.nodes**2, 64), 1)
        done = episode = 0
        while done < self._steps:
            episodes = range(episode, episode + min(most, -(-(self._steps - done) // limit)))
            episode = episodes.stop
            batch: list[Any] = []
            for step, log, sent, outcomes in self._windows(episodes, rng):
                shift_us = (done - step) * self._step_us
                batch += [
                    (s + shift_us, row % self.nodes, e + shift_us, c + shift_us, *rest) for s, row, e, c, *rest in log
                ]
                self.offered += sent
                self.outcomes += outcomes
                done += 1
                if done == self._steps:
                    break
                if len(batch) >= _BATCH_FRAMES:
                    yield sorted(batch), done * self._step_us
                    batch = []
            yield sorted(batch), done * self._step_us
        self.outcomes[DELIVERED] = 0

    def _windows(
        self, episodes: range, rng: np.random.Generator
    ) -> Iterator[tuple[int, list[Entry], np.ndarray, np.ndarray]]:
        """(step, log, who sent, outcomes) of each window. Those of the first episode pass at once, the rest wait."""
        worlds = self._worlds
        step = worlds.reset(self._seed, episodes)
        waiting: list[list] = [[] for _ in episodes]
        while (running := worlds.game.running).any():
            number, alive = worlds.game.steps, step.alive
            step = worlds.step((rng.random(step.action_mask.shape) * step.action_mask).argmax(-1), alive)
            logs: list[list[Entry]] = [[] for _ in episodes]
            for entry in worlds.log:
                logs[entry[1] // self.nodes].append(entry)
            for world in running.nonzero()[0].tolist():
                waiting[world].append((number, logs[world], alive[world], step.outcomes[world]))
            if waiting[0]:
                yield waiting[0].pop()
        for windows in waiting:
            yield from windows
