"""`channelsim run` in one terminal, and learners in others."""

import re
import socket
import sys

import numpy as np
import pytest

from bridge.client import Client
from bridge.endpoint import DEFAULT_ENDPOINT
from channelsim.world import GameWorlds
from scenarios.scenario import load_scenario
from tests.bridge.helpers import assert_same_step, free_endpoint
from tests.system.jobs import ROOT, SHORT_GAME, SHORT_RUN, SHORTEST_RUN, results, rows

ANY_PORT = "--bind=tcp://127.0.0.1:0"


def test_a_learner_that_starts_first_gets_the_numbers_of_its_own_simulator(start, run, unbroken):
    endpoint = free_endpoint()
    learner = start("marl", "train", *SHORT_RUN, "--connect", endpoint, "--out", run)
    learner.wait_for(f"channelsim run SCENARIO --bind {endpoint}")
    simulator = start("channelsim", "run", *SHORT_GAME, "--bind", endpoint)
    learner.finish()
    assert results(run) == unbroken
    simulator.ctrl_c()
    simulator.finish(130)


def test_a_simulator_outlives_a_killed_learner_and_a_run_outlives_its_simulator(start, stopped_run, unbroken):
    def resume(simulator):
        return start("marl", "train", *SHORT_RUN, "--connect", simulator.endpoint(), "--out", stopped_run, "--resume")

    simulator = start("channelsim", "run", *SHORT_GAME, ANY_PORT)
    learner = resume(simulator)
    learner.wait_for_rows(stopped_run, 2)
    learner.process.kill()
    simulator.wait_for("A learner left (0 connected)")

    learner = resume(simulator)
    learner.wait_for_rows(stopped_run, 2)
    simulator.process.terminate()
    output = learner.finish(1)
    assert f"lost the simulator at {simulator.endpoint()}" in output
    assert "Saved a checkpoint" in output

    resume(start("channelsim", "run", *SHORT_GAME, ANY_PORT)).finish()
    assert results(stopped_run) == unbroken


def test_the_commands_need_no_options(start, tmp_path):
    try:
        socket.create_server(("127.0.0.1", int(DEFAULT_ENDPOINT.rpartition(":")[2]))).close()
    except OSError:
        pytest.skip(f"something else is using {DEFAULT_ENDPOINT}")
    simulator = start("channelsim", "run", ROOT / "examples/pursuit.yaml")
    simulator.wait_for("Train with: marl train\n")
    assert DEFAULT_ENDPOINT in start("channelsim", "run", "pursuit").finish(1)
    assert "belongs to the running simulator" in start("marl", "train", "--set=channel.mac.p=0.1").finish(2)
    start("marl", "train", *SHORTEST_RUN).finish()
    (run,) = (tmp_path / "runs").iterdir()
    assert int(rows(run)[-1]["env_steps"]) >= 200


@pytest.mark.slow
def test_a_lone_learner_gives_up(start, run):
    endpoint = free_endpoint()
    output = start("marl", "train", "--connect", endpoint, "--out", run).finish(1)
    assert f"no simulator answered at {endpoint} within 60 s" in output
    assert not run.exists()


@pytest.mark.parametrize("where", ["two hosts", pytest.param("loopback", marks=pytest.mark.slow)])
def test_keys_admit_their_holder_alone(start, run, unbroken, where, request):
    hosts, address = (
        ([(), ()], "127.0.0.1") if where == "loopback" else (request.getfixturevalue("two_hosts"), "192.0.2.1")
    )
    serve = ["channelsim", "run", *SHORT_GAME, f"--bind=tcp://{address}:0"]
    if where == "two hosts":
        assert "channelsim keys DIR" in start(*serve, prefix=hosts[0]).finish(2)
    start("channelsim", "keys", "our keys").finish()
    endpoint = start(*serve, "--keys=our keys", prefix=hosts[0]).endpoint()

    train = ["marl", "train", *SHORT_RUN, "--connect", endpoint, "--out", run]
    assert "it needs keys" in start(*train, prefix=hosts[1]).finish(1)
    assert not run.exists()
    start(*train, "--keys=our keys", prefix=hosts[1]).finish()
    assert results(run) == unbroken


def test_the_bridge_changes_nothing_about_a_step(start):
    local, rng = GameWorlds(load_scenario("predator_prey")), np.random.default_rng(0)
    with Client(start("channelsim", "run", "predator_prey", ANY_PORT).endpoint()) as remote:
        assert remote.spec == local.spec
        step, expected = (worlds.reset(2**64 - 1, [0, 7], extras=["scene", "trace"]) for worlds in (remote, local))
        while not (step.terminated | step.truncated).all():
            assert_same_step(step, expected)
            actions = (rng.random(step.action_mask.shape) * step.action_mask).argmax(-1), rng.random((2, 3)) < 0.7
            step, expected = remote.step(*actions), local.step(*actions)
        assert_same_step(step, expected)


def test_the_documented_client_works(start):
    code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/bridge.md").read_text(encoding="utf-8"), re.DOTALL)[-1]
    endpoint = start("channelsim", "run", "pursuit", ANY_PORT).endpoint()
    assert re.fullmatch(r"4 agents decoded [1-9]\d+ frames\n", start(sys.executable, "-c", code, endpoint).finish())
