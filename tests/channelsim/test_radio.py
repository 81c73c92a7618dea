"""The interface that protocols are written against."""

import numpy as np
import pytest

from channelsim import GameWorlds

PAIR = {"kind": "predator_prey", "size": 30, "agents": 2}


def test_receive_owns_its_timeout(build, play):
    seen = []

    def protocol(env, radio, rng):
        if radio.id == 0:
            yield env.timeout(20)
            yield radio.send(radio.control_frame(1, 30, "hello"))
        else:
            seen.append(((yield radio.receive(10)), env.now))
            seen.append(((yield radio.receive(40)).data, env.now))  # ends just as the time is up

    play(build(2, protocol=protocol), 0.001)
    assert seen == [(None, 10), ("hello", 50)]


def test_only_the_addressee_wakes_unless_others_overhear(build, play):
    seen = []

    def protocol(env, radio, rng):
        if radio.id == 0:
            for to in (1, None):
                yield radio.send(radio.control_frame(to, 10))
        while True:
            seen.append((radio.id, (yield radio.receive(overhear=radio.id >= 3)).to))

    play(build([0, 1, 2, 3, 9000], protocol=protocol), 0.001)
    assert sorted(seen, key=str) == [(1, 1), (3, 1), (3, None)]


def test_a_repeated_frame_counts_once(build, play):
    def twice(env, radio, rng):
        frame = yield radio.next_frame()
        yield radio.send(frame)  # both nodes collide
        yield env.timeout(radio.id * 1000)
        yield radio.send(frame)
        yield radio.send(frame)

    summary, _ = play(build(2, protocol=twice), 0.01)
    assert (summary["transmitted"], summary["received"]) == ([3, 3], [[0, 1], [1, 0]])
    assert summary["outcomes"]["delivered"] == sum(summary["outcomes"].values()) == 2


def test_frames_can_be_dropped_or_gathered(build, play):
    def two_of_three(env, radio, rng):
        frames = []
        for _ in range(3):
            frames.append((yield radio.next_frame()))
        radio.send(frames[0])
        yield radio.send(frames[2])  # waits for the one before

    summary, log = play(build(2, {"senders": [0]}, protocol=two_of_three, frame_us=100), 0.01)
    assert [(sent.start, sent.end) for sent in log] == [(0, 100), (100, 200)]
    assert {name: n for name, n in summary["outcomes"].items() if n} == {"delivered": 2, "dropped": 1}


def test_racing_next_frame_loses_no_frame(build, play):
    def racer(env, radio, rng):
        while True:
            request = radio.next_frame()
            if request in (yield request | env.timeout(30)):
                yield radio.send(request.value)
            else:
                yield env.timeout(200)

    summary, _ = play(build(2, {"kind": "periodic", "period_us": 1000, "senders": [0]}, protocol=racer), 0.1)
    assert summary["outcomes"]["dropped"] == 0
    assert summary["outcomes"]["delivered"] >= 99


def test_a_loop_of_sense_moves_on_and_fractions_round_up(build, play):
    def polite(env, radio, rng):
        frame = yield radio.next_frame()
        yield env.timeout(radio.id * 20.2)
        while not (yield radio.sense(8.5)):
            pass
        yield radio.send(frame)

    _, log = play(build(2, protocol=polite, frame_us=100), 0.001)
    assert [(sent.start, sent.end) for sent in log] == [(9, 109), (118, 218)]


@pytest.mark.parametrize(
    ("wait", "value"),
    [
        (lambda radio: radio.countdown(1000, 9), False),
        (lambda radio: radio.idle_slot(1000, 9), False),
        (lambda radio: radio.sense(5000), True),
        (lambda radio: radio.receive(5000), None),
    ],
)
def test_waits_end_when_the_frame_in_hand_expires(build, wait, value):
    seen = []

    def patient(env, radio, rng):
        while True:
            frame = yield radio.next_frame()
            seen.append(
                (
                    env.now,
                    frame.deadline_us,
                    (yield wait(radio)),
                    (yield wait(radio)),
                    (yield radio.send(frame)),
                    env.now,
                )
            )

    worlds = GameWorlds(build(game=PAIR, protocol=patient))
    worlds.reset(0, [0])
    for sends in (True, False, True):
        step = worlds.step(np.zeros((1, 2), int), np.array([[sends, False]]))
        assert step.outcomes[0].tolist() == [0, 0, 0, 0, sends, 0, 0, 0]
    assert seen == [(0, 900, value, value, False, 900), (1800, 2700, value, value, False, 2700)]


@pytest.mark.parametrize(("start_us", "delivered"), [(634, True), (635, False)])
def test_a_frame_may_end_exactly_with_the_window(build, scripted, start_us, delivered):
    worlds = GameWorlds(build(game=PAIR, protocol=scripted([[start_us], []])))
    worlds.reset(0, [0])
    assert worlds.step(np.zeros((1, 2), int), np.ones((1, 2), bool)).graph[0].tolist() == [[0, 0], [delivered, 0]]


def test_control_frames_stay_inside_windows_while_nobody_sends(build):
    def beacon(env, radio, rng):
        while True:
            yield radio.send(radio.control_frame(None, 400 + 50 * radio.id))

    worlds = GameWorlds(build(game=PAIR, protocol=beacon))
    worlds.reset(0, [0], extras=["trace"])
    for start_us in (0, 900, 1800):
        step = worlds.step(np.zeros((1, 2), int), np.zeros((1, 2), bool))
        assert (step.extras["trace"][:, 2:] - start_us).tolist() == [[0, 400], [0, 450], [400, 800], [450, 900]]
        assert not step.outcomes.any()
