"""What goes wrong in a learner's own simulator is told in the learner's terminal."""

import sys

import pytest

from bridge.client import Client
from marl.simulator import start_simulator
from scenarios.document import parse_overrides
from scenarios.scenario import load_scenario
from tests.bridge.helpers import idle
from tests.system.jobs import SHORT_GAME, SHORTEST_RUN, is_gone, wait_until

# It behaves in the first evaluation, and misbehaves once training is under way.
PROTOCOL = """\
import itertools
frames = itertools.count()
def mine(env, radio, rng):
    while True:
        frame = yield radio.next_frame()
        if next(frames) > 150:
            {}
        yield radio.send(frame)
"""


@pytest.fixture
def train_with(start, run, tmp_path):
    def train(misdeed):
        (tmp_path / "my mac.py").write_text(PROTOCOL.format(misdeed))
        mine = "--set=channel.mac.protocol=my mac.py:mine"
        return start("marl", "train", *SHORT_GAME, *SHORTEST_RUN, mine, "--out", run)

    return train


@pytest.mark.parametrize(
    ("misdeed", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("while True: yield env.timeout(0)", "clock stuck"),
        pytest.param("while True: pass", "clock stuck", marks=pytest.mark.slow),
    ],
)
def test_a_protocol_s_fault_comes_with_its_file_and_line(train_with, misdeed, cause):
    output = train_with(misdeed).finish(1)
    assert "my mac.py:7: " in output
    assert cause in output
    assert "Saved a checkpoint" in output


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere SIGIO ends no process")
def test_a_spinning_simulator_dies_with_its_learner(train_with):
    learner = train_with("print('for ever'); sum(itertools.count())")  # compiled code, which never lets a thread in
    learner.wait_for("for ever")
    simulator = learner.simulator()
    learner.process.kill()
    wait_until(lambda: is_gone(simulator), "the simulator to die with its learner")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pursuit", "--set=channel.mac.slot=9"], "slot_us"),
        (["pursuit", "--set=learner.buffer_episodes=1e11"], "learner.buffer_episodes"),
    ],
)
def test_bad_input_is_passed_on_and_leaves_no_folder(start, run, arguments, message):
    assert message in start("marl", "train", *arguments, "--out", run).finish(2)
    assert not run.exists()


def test_the_simulator_finds_the_modules_that_the_learner_finds(tmp_path, monkeypatch):
    (tmp_path / "my_protocols.py").write_text(PROTOCOL.format("pass"))
    monkeypatch.syspath_prepend(tmp_path)
    scenario = load_scenario("pursuit", parse_overrides(["channel.mac.protocol=my_protocols:mine"]))
    with start_simulator(scenario) as simulator, Client(simulator.endpoint) as worlds:
        moves, silent = idle(1, agents=4)
        worlds.reset(0, [0], extras=["trace"])
        assert worlds.step(moves, ~silent).extras["trace"][:, 2].tolist() == [0] * 4  # all start at once
