"""The built-in protocols, and users' own."""

import itertools
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from channelsim import check_scenario, measure, supervisor
from channelsim.protocols import BUILT_IN
from scenarios.errors import InputError, RunError
from scenarios.scenario import load_scenario

ROOT = Path(__file__).parents[2]
GAME = {"kind": "predator_prey", "size": 7, "agents": 4}


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_protocol_works_in_a_game(build, name):
    ratio = measure(build(game=GAME, protocol=name), seconds=0.2).summary()["delivery_ratio"]
    least, most = {"ideal": (1, 1), "silent": (0, 0), "tdma": (0.75, 0.75)}.get(name, (0.03, 0.8))
    assert least <= ratio <= most


@pytest.mark.parametrize("name", ["p_csma", "p_csma_window", "slotted_aloha"])
@pytest.mark.parametrize("place", [{"nodes": 2}, {"game": GAME}])
def test_p_of_zero_never_sends(build, name, place):
    assert not any(measure(build(**place, protocol=name, mac={"p": 0}), seconds=0.05).summary()["transmitted"])


def test_tdma_shares_a_short_window_fairly(build, play):
    _, log = play(build(game=GAME | {"size": 30}, protocol="tdma"), 0.0018)
    assert [(sent.sender, sent.start) for sent in log] == [(0, 0), (1, 266), (2, 532), (3, 900), (0, 1166), (1, 1432)]


def test_p_csma_window_waits_one_window_for_each_try(build, play):
    _, log = play(build(1, protocol="p_csma_window", mac={"p": 0.5}, frame_us=9), 0.8)
    slots = np.array([sent.start - sent.created for sent in log]) / 9
    assert slots.mean() == pytest.approx(2 * 7 + 1, rel=0.05)  # two counts of mean 7, and one slot declined
    assert (slots == 0).mean() == pytest.approx(0.5 / 15, abs=0.01)


def test_dcf_doubles_its_window_and_gives_up_at_the_retry_limit(build, play):
    summary, log = play(build([0, 9000], {"senders": [0], "to": 1}, protocol="dcf", mac={"cw_max": 127}), 4)
    assert set(list(Counter(sent.created for sent in log).values())[:-1]) == {7}
    assert summary["outcomes"]["too_weak"] == summary["offered"][0] - 1
    slots = np.array([(b.start - a.end - 45 - 34) / 9 for a, b in itertools.pairwise(log)])
    assert [(slots[k::7].min(), slots[k::7].max()) for k in range(7)] == [
        (0, w) for w in (31, 63, 127, 127, 127, 127, 15)
    ]


def test_dcf_counts_a_frame_once_when_its_acknowledgements_are_lost(build, play):
    summary, log = play(build({"loss_db": [[0, 200], [60, 0]]}, {"senders": [0], "to": 1}, protocol="dcf"), 0.1)
    assert (log[1].sender, log[1].is_data, log[1].start, log[1].end) == (1, False, log[0].end + 16, log[0].end + 60)
    assert summary["transmitted"][0] > 5 * summary["received"][1][0] > 0
    assert summary["delivery_ratio"] == 1


def test_the_example_protocol_runs():
    assert measure(ROOT / "examples/own_mac.yaml", seconds=0.05).summary()["delivery_ratio"] == 1


def test_the_guides_protocols_run(write):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/protocols.md").read_text(), re.DOTALL)
    write("my_mac.py", "\n".join(blocks))
    for name in ("csma", "stop_and_wait"):
        text = f"nodes: {{count: 3}}\ntraffic: {{to: next}}\nchannel: {{mac: {{protocol: my_mac.py:{name}}}}}"
        assert measure(write("s.yaml", text), seconds=0.1).summary()["delivery_ratio"] > 0.7


def test_a_protocol_from_an_entry_point(build, write, tmp_path, monkeypatch):
    write("installed_mac.py", (ROOT / "examples/round_robin.py").read_text())
    (tmp_path / "macs-1.dist-info").mkdir()
    write("macs-1.dist-info/METADATA", "Name: macs\nVersion: 1\n")
    write("macs-1.dist-info/entry_points.txt", "[channelsim.protocols]\nturns = installed_mac:round_robin\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert measure(build(3, protocol="turns"), seconds=0.01).summary()["delivery_ratio"] == 1


def test_parameters_need_no_star_and_may_differ_by_node(build):
    seen = []

    def protocol(env, radio, rng, turn_us=5, *, label="a"):
        seen.append((turn_us, label))
        yield env.timeout(1)

    measure(build(2, protocol=protocol, mac={"turn_us": [1, 2]}), seconds=0.001)
    assert seen == [(1, "a"), (2, "a")]


@pytest.mark.parametrize(
    ("mac", "message"),
    [
        ("{p: 1.5}", r"s.yaml:3: channel.mac.p: expected at most 1"),
        ("{p: yes}", r"channel.mac.p: expected a number"),
        ("{p: .nan}", r"channel.mac.p: "),
        ("{p: [0.1, 2]}", r"channel.mac.p: expected at most 1"),
        ("{p: [0.1]}", r"channel.mac.p: expected one value, or 2 \(one per node\), got 1"),
        ("{slot_us: 0}", r"channel.mac.slot_us: expected at least 1"),
        ("{slot: 9}", r"s.yaml:3: channel.mac.slot: unknown key. Did you mean slot_us"),
        ("{protocol: dfc}", r"channel.mac.protocol: .*Did you mean dcf"),
        ("{protocol: mine.py:plain}", r"must be a generator function"),
        ("{protocol: mine.py:short}", r"must take \(env, radio, rng\)"),
        ("{protocol: mine.py:needy}", r"channel.mac.turn_us: this key is required"),
        ("{protocol: gone.py:mac}", r"cannot read .*gone.py"),
    ],
)
def test_bad_protocol_settings_are_named(write, mac, message):
    write("mine.py", "def plain(env, radio, rng): pass\ndef short(env): yield\ndef needy(e, r, g, *, turn_us): yield")
    with pytest.raises(InputError, match=message):
        check_scenario(load_scenario(write("s.yaml", f"nodes: {{count: 2}}\nchannel:\n  mac: {mac}")))


def test_a_frame_that_can_never_fit_gives_both_durations(build):
    with pytest.raises(InputError, match=r"1,492 us .* 900 us"):
        check_scenario(build(game=GAME, bitrate_mbps=0.5))
    check_scenario(build(2, bitrate_mbps=0.5))  # fixed traffic has no step


@pytest.mark.parametrize("place", ["nodes: {count: 2}", "game: {kind: predator_prey}"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 / 0", "failed at 0 us: ZeroDivisionError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("yield 5", "expected it to yield an event"),
        ("yield radio.next_frame", "expected it to yield an event"),
        ("yield env.timeout(-1)", "a delay of 0 or more"),
        ("yield radio.send(radio.next_frame())", "expected a frame"),
        ("yield radio.countdown(1, 0)", "slot_us > 0"),
        ("yield env.process(1 / 0 for _ in 'a')", "ZeroDivisionError"),
        ("while True: yield env.timeout(0)", "stuck at 0 us"),
        ("while True: yield radio.countdown(0, 9)", "stuck at 0 us"),
        ("while True: pass", "stuck at 0 us"),
    ],
)
def test_a_faulty_protocol_is_reported_with_its_line(write, monkeypatch, place, line, message):
    monkeypatch.setattr(supervisor, "PATIENCE_S", 0.1)
    monkeypatch.setattr(supervisor, "TICK_S", 0.05)
    write("bad.py", f"def mac(env, radio, rng):\n    yield radio.next_frame()\n    {line}\n")
    with pytest.raises(RunError, match=rf"bad\.py:3: .*{message}"):
        measure(write("s.yaml", f"{place}\nchannel: {{mac: {{protocol: bad.py:mac}}}}"))


def test_a_failure_in_an_episodes_last_instant_is_reported(build):
    def late(env, radio, rng):
        yield radio.next_frame()
        yield radio.countdown(1000, 9)
        raise ValueError("too late")

    with pytest.raises(RunError, match="at 900 us: ValueError: too late"):
        measure(build(game={"kind": "xor"}, protocol=late), seconds=0.01)


def test_a_spin_ends_the_command_with_a_plain_error(write, run_command):
    write("bad.py", "def mac(env, radio, rng):\n    while True: yield radio.next_frame()\n")
    result = run_command(
        "channelsim", "check", write("s.yaml", "nodes: {count: 2}\nchannel: {mac: {protocol: bad.py:mac}}")
    )
    assert result.returncode == 1
    assert "bad.py:2: " in result.stderr
    assert "Traceback" not in result.stderr
