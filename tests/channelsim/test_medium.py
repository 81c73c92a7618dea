"""Hand-worked cases. With the default radio a frame decodes out to 241 m, and is sensed out to 195 m."""

import itertools
import math

import numpy as np
import pytest

from channelsim.nodesets import pack, unpack
from channelsim.propagation import path_loss_db
from channelsim.runs import layout_loss_db
from scenarios.channel import PathLoss


def outcomes(summary):
    return {name: count for name, count in summary["outcomes"].items() if count}


@pytest.mark.parametrize("places", [[0, 10, 20], [10, 0, 20], [0, 20, 10]])
def test_equal_senders_in_one_slot_both_fail_in_any_order(build, play, places):
    senders = [node for node, x in enumerate(places) if x != 10]
    summary, _ = play(build(places, {"senders": senders}, mac={"p": 1}), 0.0027)
    assert outcomes(summary) == {"collision": 20, "half_duplex": 20, "pending": 4}


@pytest.mark.parametrize(("second_us", "delivered"), [(0, 0), (99, 0), (100, 4), (101, 4)])
def test_intervals_exclude_their_end(build, play, scripted, second_us, delivered):
    for times in ([[0], [second_us], []], [[second_us], [0], []]):
        summary, _ = play(build(3, protocol=scripted(times), frame_us=100), 0.001)
        assert summary["outcomes"]["delivered"] == delivered


@pytest.mark.parametrize("idle_nodes", [0, 7, 70])
def test_a_much_stronger_frame_is_captured(build, play, scripted, idle_nodes):
    times = [[0], [], [50]] + [[]] * idle_nodes
    summary, _ = play(build([0, 10, 110] + [9000] * idle_nodes, protocol=scripted(times)), 0.001)
    assert summary["received"][1][:3] == [1, 0, 0]  # 22 dB apart


def test_interference_adds_up_only_while_it_overlaps(build, play, scripted):
    loss = [[0, 60, 77, 77], [60, 0, 200, 200], [77, 200, 0, 200], [77, 200, 200, 0]]  # 17 dB alone, 14 dB together
    for last_us, delivered in ((149, 0), (150, 1)):
        protocol = scripted([[], [100], [50], [last_us]])
        summary, _ = play(build({"loss_db": loss}, protocol=protocol, frame_us=100), 0.001)
        assert summary["received"][0][1] == delivered


def test_a_node_that_senses_but_cannot_decode_defers(build, play):
    summary, log = play(build([0, 400], sense_threshold_dbm=-90), 0.05)
    assert set(outcomes(summary)) <= {"too_weak", "pending"}
    assert all(b.start == a.start or b.start >= a.end for a, b in itertools.pairwise(log))


def test_hidden_ends_collide_in_the_middle(build, play):
    traffic = {"senders": [0, 2], "receivers": [1]}
    hidden, heard = (play(build([0, x, 2 * x], traffic, mac={"p": 0.05}), 0.2)[0] for x in (150, 90))
    assert hidden["delivery_ratio"] < 0.2 < 0.9 < heard["delivery_ratio"]
    assert set(outcomes(hidden)) <= {"delivered", "collision", "pending"}


def test_the_first_cause_that_applies_is_counted(build, play, scripted):
    summary, _ = play(build([0, 10, 20, 5000], protocol=scripted([[0], [], [9], [5]])), 0.001)
    assert outcomes(summary) == {"too_weak": 5, "half_duplex": 2, "collision": 2}


def test_a_loss_matrix_is_receiver_by_sender(build, play):
    summary, _ = play(build({"loss_db": [[0, 60], [200, 0]]}, protocol="tdma", frame_us=100), 0.001)
    assert summary["received"] == [[0, 5], [0, 0]]


@pytest.mark.parametrize("range_m", [7, 50, 123.4])
def test_range_is_where_a_lone_frame_just_decodes(build, play, range_m):
    summary, _ = play(build([0, range_m, range_m * 1.0001], {"senders": [0]}, range_m=range_m), 0.01)
    assert summary["received"][1][0] > 0 == summary["received"][2][0]


def test_the_threshold_can_follow_the_bitrate(build, play):
    table = {6: 4, 54: 25}
    ratios = [
        play(build([0, 200], {"senders": [0]}, sinr_threshold_db=table, bitrate_mbps=rate), 0.01)[0]["delivery_ratio"]
        for rate in table
    ]
    assert ratios == [1, 0]


def test_path_loss_is_flat_inside_a_metre():
    loss_db = path_loss_db(PathLoss(), np.array([[[0, 0], [0.5, 0], [60, 80]]]), np.zeros((1, 0, 5)))
    assert loss_db[0, 0] == pytest.approx([47.6, 47.6, 47.6 + 44])


@pytest.mark.parametrize(
    ("a", "b", "box", "crossed"),
    [
        ([0, 0], [10, 0], [4, -1, 6, 1], True),
        ([0, 0], [10, 0], [5, -1, 5, 1], True),  # as thin as a line
        ([0, 0], [3, 0], [4, -1, 6, 1], False),  # stops short
        ([0, 0], [10, 10], [6, 0, 9, 5], False),  # passes by
        ([0, 0], [10, 10], [5, 0, 9, 5], False),  # touches a corner
        ([5, 0], [10, 0], [4, -1, 6, 1], True),  # starts inside
        ([0, 0], [10, 0], [math.nan] * 4, False),
    ],
)
def test_an_obstacle_weakens_the_links_through_it(a, b, box, crossed):
    positions = np.array([[a, b]], np.float32)
    clear = path_loss_db(PathLoss(), positions, np.zeros((1, 0, 5)))
    extra = path_loss_db(PathLoss(), positions, np.array([[[*box, 4.5]] * 2])) - clear
    assert extra[0] == pytest.approx(np.array([[0, 9], [9, 0]]) * crossed)


def test_obstacles_of_fixed_nodes_take_corners_in_any_order(build):
    nodes = {"positions_m": [[0, 0], [10, 0]], "obstacles": [{"from_m": [6, 1], "to_m": [4, -1], "loss_db": 7}]}
    assert layout_loss_db(build(nodes), 0)[0, 1] == pytest.approx(47.6 + 22 + 7)


def test_shadowing_is_reciprocal_and_leaves_the_layout_alone(build):
    nodes = {"count": 100, "area_m": [300, 300]}
    extra = layout_loss_db(build(nodes, shadowing_db=6), 1) - layout_loss_db(build(nodes), 1)
    assert np.allclose(extra, extra.T)
    pairs = extra[np.triu_indices(100, 1)]
    assert (pairs.mean(), pairs.std()) == pytest.approx((0, 6), abs=0.3)


@pytest.mark.parametrize("nodes", [1, 8, 63, 64, 65, 200])
def test_sets_of_nodes_are_bits(nodes):
    members = np.random.default_rng(nodes).random((9, nodes)) < 0.5
    assert pack(members) == [sum(1 << int(node) for node in row.nonzero()[0]) for row in members]
    assert (unpack(pack(members), nodes) == members).all()
