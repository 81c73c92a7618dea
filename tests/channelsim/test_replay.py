"""Random networks, checked against slow and obvious replays of their transmissions."""

from collections import Counter

import numpy as np
import pytest

from channelsim import GameWorlds
from channelsim.protocols import BUILT_IN
from channelsim.runs import layout_loss_db

REAL = [name for name in BUILT_IN if name != "ideal"]


def random_channel(rng):
    return {
        "frame_us": int(rng.integers(20, 120)),
        "range_m": float(rng.uniform(30, 200)),
        "sinr_threshold_db": float(rng.choice([-3, 4, 15])),
        "sense_threshold_dbm": float(rng.uniform(-95, -75)),
        "sense_delay_us": int(rng.choice([0, 1, 4, 12])),
        "shadowing_db": float(rng.choice([0, 5])),
        "fading": {"kind": str(rng.choice(["none", "none", "rayleigh"]))},
    }


def powers_mw(channel, loss_db, sent):
    return sent.power_mw if sent.power_mw is not None else 10 ** ((channel.power_dbm - loss_db[sent.sender]) / 10)


def fate(channel, loss_db, log, sent, receiver):
    """What becomes of one attempt at one receiver, a microsecond at a time."""
    noise_mw, needed = 10 ** (channel.noise_dbm / 10), 10 ** (channel.threshold_db / 10)
    signal_mw = powers_mw(channel, loss_db, sent)[receiver]
    if signal_mw / noise_mw < needed:
        return "too_weak"
    others = [other for other in log if other is not sent and other.start < sent.end and sent.start < other.end]
    if any(other.sender == receiver for other in others):
        return "half_duplex"
    times = np.arange(sent.start, sent.end)
    rest_mw = noise_mw + sum(
        powers_mw(channel, loss_db, o)[receiver] * ((o.start <= times) & (times < o.end)) for o in others
    )
    return "delivered" if np.all(signal_mw / rest_mw >= needed) else "collision"


@pytest.mark.parametrize("seed", range(84))
def test_fixed_traffic_agrees_with_a_replay(build, play, seed):
    rng = np.random.default_rng(seed)
    nodes, duration_us = int(rng.integers(2, 11)), 4000
    traffic = rng.choice([{}, {"kind": "poisson", "rate_hz": 4000}, {"kind": "periodic", "period_us": 700}])
    traffic = traffic | {"to": [0, "next", "broadcast"][rng.integers(3)], "queue_frames": int(rng.integers(1, 4))}
    layout = {"count": nodes, "area_m": [150, 150]}
    scenario = build(layout, traffic, protocol=REAL[seed % len(REAL)], **random_channel(rng))
    summary, log = play(scenario, duration_us / 1e6, seed)
    loss_db = layout_loss_db(scenario, seed)

    received, last_fates = np.zeros((nodes, nodes), int), {}
    for sent in log:
        if sent.is_data and sent.end <= duration_us:
            for receiver in set(range(nodes)) - {sent.sender} if sent.to is None else [sent.to]:
                outcome = fate(scenario.channel, loss_db, log, sent, receiver)
                pair = (sent.sender, sent.created, receiver, sent.start * (scenario.channel.mac.protocol != "dcf"))
                is_new = last_fates.get(pair) != "delivered"
                assert bool(sent.delivered >> receiver & 1) == (outcome == "delivered" and is_new)
                received[receiver, sent.sender] += outcome == "delivered" and is_new
                last_fates[pair] = outcome if is_new else "delivered"
    assert summary["received"] == received.tolist()
    assert [sent.start for sent in log] == sorted(sent.start for sent in log)
    assert summary["transmitted"] == [sum(s.is_data and s.sender == node for s in log) for node in range(nodes)]
    assert (
        summary["channel_use"] == len({t for s in log for t in range(s.start, min(s.end, duration_us))}) / duration_us
    )

    counted, replayed = summary["outcomes"], Counter(last_fates.values())
    assert sum(counted.values()) == sum(summary["offered"]) * (nodes - 1 if traffic["to"] == "broadcast" else 1)
    assert min(counted.values()) == counted["expired"] == 0
    undecided = [replayed[name] - counted[name] for name in ("delivered", "too_weak", "half_duplex", "collision")]
    assert undecided[0] == 0 <= min(undecided)
    assert sum(undecided) <= (0 if traffic["to"] == "broadcast" else nodes)  # each node's last unicast may be pending


@pytest.mark.parametrize("seed", range(42))
def test_games_agree_with_a_replay(build, seed):
    rng = np.random.default_rng(seed)
    agents, step_us = int(rng.integers(2, 9)), int(rng.integers(120, 600))
    game = {"kind": "predator_prey", "size": 6, "agents": agents, "walls": {"count": 1, "length": 4}}
    channel = random_channel(rng) | {"fading": {}}
    scenario = build(game=game, protocol=REAL[seed % len(REAL)], step_us=step_us, **channel)
    worlds = GameWorlds(scenario)
    worlds.reset(seed, range(3), extras=["trace"])
    for number in range(8):
        loss_db, running = worlds.loss_db(), worlds.game.running
        send = rng.random((3, agents)) < rng.choice([0, 0.5, 1])
        step = worlds.step(rng.integers(5, size=(3, agents)), send)
        trace = np.rec.fromarrays(
            [*step.extras["trace"].T, [None] * len(step.extras["trace"])], names="world,sender,start,end,power_mw"
        )
        assert ((number * step_us <= trace.start) & (trace.end <= (number + 1) * step_us)).all()
        for world in range(3):
            log, expected, graph = list(trace[trace.world == world]), Counter(), np.zeros((agents, agents), bool)
            for sent in log:
                assert send[world, sent.sender]
                for receiver in set(range(agents)) - {sent.sender}:
                    outcome = fate(scenario.channel, loss_db[world], log, sent, receiver)
                    expected[outcome] += 1
                    graph[receiver, sent.sender] = outcome == "delivered"
            unsent = (send[world].sum() * running[world] - len(log)) * (agents - 1)
            is_silent = scenario.channel.mac.protocol == "silent"
            on_air = [expected[name] for name in ("delivered", "too_weak", "half_duplex", "collision")]
            assert step.outcomes[world].tolist() == [*on_air, unsent * (not is_silent), 0, unsent * is_silent, 0]
            assert (step.graph[world] == graph).all()
            assert step.gain_db[world] == pytest.approx(-loss_db[world].T * graph)


def tick_until_done(call, start_us, busy):
    """When a wait ends and with what, by looking at the medium in every microsecond."""
    name, count, slot_us, gap_us = call
    quiet_us = 0
    for now in range(start_us, len(busy)):
        if name == "sense" and (busy[now] or now == start_us + count):
            return now, not busy[now]
        if busy[now]:
            quiet_us = 0
            continue
        if name == "idle_slot" and now % slot_us == 0:
            count -= 1
            if count == 0:
                return now, True
        if name == "countdown" and quiet_us >= gap_us and (quiet_us - gap_us) % slot_us == 0:
            count -= quiet_us > gap_us
            if count == 0:
                return now, True
        quiet_us += 1
    return None


@pytest.mark.parametrize("seed", range(60))
def test_waits_end_when_ticking_would_end_them(build, play, seed):
    waits = []

    def listener(env, radio, rng):
        while True:
            name = str(rng.choice(["countdown", "idle_slot", "sense"]))
            count, slot_us, gap_us = (int(n) for n in rng.integers([name != "countdown", 1, 0], [9, 10, 12]))
            arguments = {"countdown": (count, slot_us, gap_us), "idle_slot": (count, slot_us), "sense": (count,)}
            if name == "sense" and radio.sending:
                yield env.timeout(1)
                continue
            waits.append(record := [radio.id, (name, count, slot_us, gap_us), env.now, None])
            value = yield getattr(radio, name)(*arguments[name])
            record[3] = env.now, value
            if value and rng.random() < 0.4:
                yield radio.send(radio.control_frame(None, rng.integers(1, 40)))
            if not value or rng.random() < 0.3:
                yield env.timeout(rng.integers(1, 30))

    rng = np.random.default_rng(seed)
    nodes = int(rng.integers(2, 10))
    scenario = build({"count": nodes, "area_m": [150, 150]}, protocol=listener, **random_channel(rng))
    _, log = play(scenario, 0.003, seed)
    channel, loss_db = scenario.channel, layout_loss_db(scenario, seed)
    sensed_mw = np.zeros((3000, nodes))
    for sent in log:
        heard = slice(sent.start + max(channel.sense_delay_us, 1), sent.end)
        sensed_mw[heard] += powers_mw(channel, loss_db, sent)
    busy = sensed_mw >= 10 ** (channel.sense_threshold_dbm / 10)
    assert len(waits) > 50
    for node, call, start_us, result in waits:
        assert result == tick_until_done(call, start_us, busy[:, node]), (node, call, start_us)
