"""Traffic, statistics and the commands."""

import csv
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from channelsim import measure
from channelsim.check import examine
from channelsim.protocols import BUILT_IN
from scenarios.errors import InputError
from scenarios.scenario import load_scenario

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_figures_of_a_hand_worked_run(build, play, scripted):
    summary, _ = play(build(3, protocol=scripted([[100, 500], [300], []]), frame_us=100, payload_bytes=125), 0.001)
    assert summary["goodput_mbps"] == pytest.approx(3)  # three broadcasts of 1,000 bits in 1 ms
    assert summary["delay_us"] == {"mean": 100, "p50": 100, "p95": 100, "p99": 100}
    assert summary["channel_use"] == 0.3
    assert summary["fairness"] == pytest.approx(3**2 / (2 * (2**2 + 1)))
    ages = [(200**2 + 500**2 - 100**2 + 500**2 - 100**2) / 2000, (400**2 + 700**2 - 100**2) / 2000, 500]
    assert summary["age_of_information_us"] == pytest.approx(np.mean(ages))


@pytest.mark.parametrize("nodes", [4, 70])
def test_delay_and_age_match_a_direct_count(build, play, nodes):
    scenario = build(
        {"count": nodes, "area_m": [400, 400]}, {"kind": "poisson", "rate_hz": 6000 / nodes}, mac={"p": 0.02}
    )
    summary, log = play(scenario, 0.6)
    delays, area, freshest, since = [], 0, np.zeros((nodes, nodes)), np.zeros((nodes, nodes))
    for sent in log:
        for receiver in (node for node in range(nodes) if sent.delivered >> node & 1):
            delays.append(sent.end - sent.created)
            link = sent.sender, receiver
            area += ((sent.end - freshest[link]) ** 2 - (since[link] - freshest[link]) ** 2) / 2
            freshest[link], since[link] = sent.created, sent.end
    area += (((6e5 - freshest) ** 2 - (since - freshest) ** 2) / 2)[~np.eye(nodes, dtype=bool)].sum()
    assert summary["age_of_information_us"] == pytest.approx(area / 6e5 / (nodes * (nodes - 1)))
    expected = [np.mean(delays), *np.percentile(delays, [50, 95, 99], method="inverted_cdf")]
    assert list(summary["delay_us"].values()) == pytest.approx(expected, rel=2e-4)


def test_periodic_traffic_has_one_frame_in_each_period(build, play):
    _, log = play(build(2, {"kind": "periodic", "period_us": 100, "senders": [1]}, protocol="aloha", frame_us=1), 0.5)
    created = np.array([sent.created for sent in log])
    assert (created // 100 == np.arange(5000)).all()
    assert (created % 100).std() == pytest.approx(100 / 12**0.5, rel=0.05)


def test_poisson_arrivals_are_exponential_and_the_same_for_every_protocol(build, play):
    traffic = {"kind": "poisson", "rate_hz": 500}
    first, second = (
        [s.created for s in play(build(2, traffic, protocol=name), 8)[1] if s.sender] for name in ("aloha", "dcf")
    )
    assert first[:3500] == second[:3500]
    assert (np.diff(first).mean(), np.diff(first).std()) == pytest.approx((2000, 2000), rel=0.06)


def test_a_full_queue_refuses_frames(build, play):
    summary, _ = play(build(3, {"kind": "periodic", "period_us": 10, "queue_frames": 4}, mac={"p": 0}), 0.001)
    assert summary["offered"] == [100] * 3
    assert (summary["outcomes"]["pending"], summary["outcomes"]["queue_full"]) == (5 * 6, 95 * 6)


def test_a_run_with_nothing_to_count_has_nulls(build, play):
    summary, _ = play(build(1), 0.01)
    assert summary["delivery_ratio"] is summary["delay_us"]["p50"] is summary["fairness"] is None
    json.dumps(summary, allow_nan=False)


@pytest.mark.parametrize(
    ("traffic", "message"),
    [
        ({"senders": [3]}, "traffic.senders: expected nodes from 0 to 2"),
        ({"to": 5}, "traffic.to: expected nodes from 0 to 2"),
        ({"to": 1, "senders": [1]}, "cannot send to itself"),
        ({"to": "next", "receivers": [1]}, "traffic.receivers: it goes with broadcasts"),
    ],
)
def test_traffic_must_suit_the_nodes(build, traffic, message):
    with pytest.raises(InputError, match=message):
        build(3, traffic)


def test_a_games_episodes_are_laid_end_to_end(play):
    summary, log = play(load_scenario("pursuit"), 0.45)
    assert (summary["simulated_s"], summary["offered"]) == (0.45, [500] * 4)
    assert sum(summary["outcomes"].values()) == 500 * 4 * 3
    assert all(sent.created == sent.start // 900 * 900 == (sent.end - 1) // 900 * 900 for sent in log)
    assert len({(sent.sender, sent.created) for sent in log}) == len(log)
    assert [sent.start for sent in log] == sorted(sent.start for sent in log)


def test_progress_rises_to_one_and_memory_stays_flat(build):
    shares, sizes = [], []

    def note(share):
        shares.append(share)
        sizes.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    try:
        measure(build(3, protocol="tdma"), seconds=8, on_progress=note)
    finally:
        tracemalloc.stop()
    assert shares == sorted(shares)
    assert shares[-1] == 1
    halfway = np.searchsorted(shares, 0.5)
    assert max(sizes[halfway:]) < 1.2 * max(sizes[:halfway])


def test_the_graph_points_from_sender_to_receiver(build):
    graph = measure(build([0, 100, 900], {"senders": [0]}, protocol="aloha", frame_us=100), seconds=0.001).graph()
    assert list(graph.nodes) == [0, 1, 2]
    assert list(graph.edges(data=True)) == [(0, 1, {"frames": 10, "delivery_ratio": pytest.approx(10 / 11)})]


def test_check_reports_ranges_hidden_pairs_and_mute_nodes(build):
    facts = examine(build([0, 150, 300, 5000], mac={"p": [0.3, 0.3, 0.3, 0]}))
    assert (facts["decode_range_m"], facts["sense_range_m"]) == pytest.approx((10 ** (52.4 / 22), 10 ** (50.4 / 22)))
    assert (facts["link_share"], facts["hidden_pair_share"], facts["connected_share"]) == (4 / 12, 1 / 6, 0)
    assert facts["never_sent"] == [3]
    assert "node 3 never sent" in facts["cautions"][0]


def test_measure_writes_json_a_trace_and_a_plot(run_command, tmp_path):
    options = "--seconds", 0.1, "--seed", 3, "--json", "--trace", "t.csv", "--plot", "t.png"
    result = run_command("channelsim", "measure", EXAMPLES / "unicast_dcf.yaml", *options, cwd=tmp_path)
    summary = json.loads(result.stdout)
    assert summary == measure(EXAMPLES / "unicast_dcf.yaml", seconds=0.1, seed=3).summary()
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert list(rows[0])[:3] == ["sender", "start_us", "end_us"]
    assert sum(row["kind"] == "data" for row in rows) == sum(summary["transmitted"])
    assert sum(int(row["delivered"]) for row in rows) == summary["outcomes"]["delivered"]
    with Image.open(tmp_path / "t.png") as image:
        colours = {colour for _, colour in image.convert("RGB").getcolors(10**6)}
    assert {(0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)} <= colours


def test_the_tables_are_readable(run_command):
    assert "half_duplex" in run_command("channelsim", "measure", "pursuit", "--seconds", 0.01).stdout
    assert "3 in 900 us" in run_command("channelsim", "check", "pursuit").stdout
    listed = run_command("channelsim", "list").stdout
    assert all(f"  {name} " in listed for name in [*BUILT_IN, "pursuit", "lumberjacks"])


def test_a_protocols_prints_stay_out_of_the_json(write, run_command):
    write("loud.py", "print('loading')\ndef mac(env, radio, rng):\n    print('hello')\n    yield env.timeout(1)\n")
    path = write("s.yaml", "nodes: {count: 2}\nchannel: {mac: {protocol: loud.py:mac}}")
    result = run_command("channelsim", "measure", path, "--json")
    assert json.loads(result.stdout)["transmitted"] == [0, 0]
    assert "hello" in result.stderr


@pytest.mark.parametrize("options", [("--seconds", "nan"), ("--set", "channel.mac.p=2"), ("--plot", "gone/a.png")])
def test_bad_input_leaves_an_earlier_trace_alone(write, run_command, tmp_path, options):
    trace = write("t.csv", "earlier")
    result = run_command("channelsim", "measure", "pursuit", "--trace", trace, *options, cwd=tmp_path)
    assert (result.returncode, result.stdout, trace.read_text()) == (2, "", "earlier")
    assert "Traceback" not in result.stderr


def test_measuring_imports_nothing_heavy():
    code = "import sys, channelsim; channelsim.measure('pursuit', seconds=0.01); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numba", "matplotlib", "scipy", "pandas", "networkx"} & set(modules)
