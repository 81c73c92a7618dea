"""However a run is stopped, nothing is lost, and resuming it gives the unbroken run's weights and metrics."""

import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.system.jobs import SHORT_GAME, SHORT_RUN, contents, is_gone, results, rows, sets, wait_until

CHECKPOINT, BEING_WRITTEN = "checkpoint.safetensors", "checkpoint.safetensors.partial"


@pytest.fixture
def resume(start, run):
    return lambda *changes: start("marl", "train", *SHORT_GAME, *SHORT_RUN, "--out", run, "--resume", *changes)


def steps_after(words, output):
    return int(re.search(rf"{words} ([\d,]+) steps", output)[1].replace(",", ""))


def test_a_run_survives_every_blow_in_turn(resume, run, unbroken):
    blows = [
        (lambda learner, simulator: learner.ctrl_c(), 130, "Stopped by SIGINT"),
        (lambda learner, simulator: learner.process.terminate(), 143, "Stopped by SIGTERM"),
        (lambda learner, simulator: simulator.kill(), 1, "was ended by signal 9"),
        (lambda learner, simulator: simulator.suspend(), 1, "stopped responding"),
    ]
    saved = 0
    for blow, exit_code, cause in blows:
        learner = resume()
        learner.wait_for_rows(run, 3)
        simulator, reached = learner.simulator(), int(rows(run)[-1]["env_steps"])
        blow(learner, simulator)
        output = learner.finish(exit_code)
        assert cause in output
        assert f"--out '{run}' --resume" in output
        assert is_gone(simulator)
        assert not saved or steps_after("Resuming at", output) == saved
        saved = steps_after("Saved a checkpoint at", output)
        assert saved >= reached

    learner = resume()
    learner.wait_for_rows(run, 3)
    simulator = learner.simulator()
    learner.process.kill()
    wait_until(lambda: is_gone(simulator), "the simulator to die with its learner")

    assert not (run / "policy.safetensors").exists()
    assert steps_after("Resuming at", resume().finish()) >= saved
    assert results(run) == unbroken


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        "pursuit --algo=tarmac_qmix --set=channel.mac.protocol=dcf --set=channel.fading.kind=rayleigh",
        "pursuit --algo=qicm",
        "lumberjacks --set=learner.optimiser=soap --set=learner.steps_per_update=100",
        "pursuit_sight --algo=clover_iam --set=learner.graph_noise=0.1",
        "narrow_bridge --algo=pg_ar",
        "pursuit --algo=pg_id",
        "traffic_grid --algo=khop_ac",
        "speaker_listener --algo=clover",
    ],
)
def test_other_methods_and_games_resume_exactly_too(start, tmp_path, method):
    train = ["marl", "train", *method.split(), "--steps=6000", *sets(width=16, eval_episodes=4, final_episodes=4)]
    start(*train, "--out=whole").finish()
    learner = start(*train, "--out=broken")
    learner.wait_for_rows(tmp_path / "broken", 12)
    learner.ctrl_c()
    learner.finish(130)
    start(*train, "--out=broken", "--resume").finish()
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full to stand for a full disk")
def test_a_save_that_is_cut_short_leaves_the_last_checkpoint(resume, stopped_run, unbroken):
    last, being_written = (stopped_run / CHECKPOINT).read_bytes(), stopped_run / BEING_WRITTEN

    being_written.symlink_to("/dev/full")
    assert f"cannot write {stopped_run / CHECKPOINT}: No space left on device" in resume().finish(1)
    assert (stopped_run / CHECKPOINT).read_bytes() == last

    os.mkfifo(being_written)  # the checkpoint is larger than a pipe, so the learner is held in the middle of saving
    learner = resume()
    with being_written.open("rb") as pipe:
        first_part = pipe.read(1000)
        learner.process.kill()
        learner.finish(-signal.SIGKILL)
    being_written.unlink()
    being_written.write_bytes(first_part)
    assert (stopped_run / CHECKPOINT).read_bytes() == last

    resume().finish()
    assert results(stopped_run) == unbroken


def test_a_damaged_checkpoint_is_named_and_nothing_is_touched(resume, stopped_run):
    damaged = bytearray((stopped_run / CHECKPOINT).read_bytes())
    damaged[-5000] ^= 1
    (stopped_run / CHECKPOINT).write_bytes(damaged)
    before = contents(stopped_run)
    assert f"{stopped_run / CHECKPOINT} is damaged" in resume().finish(2)
    assert contents(stopped_run) == before


def test_other_settings_are_refused_by_name(resume, stopped_run):
    before = contents(stopped_run)
    output = resume("--seed=1", "--set=channel.mac.p=0.1", *sets(gamma=0.5)).finish(2)
    changes = ["seed was 0 and is now 1", "channel.mac.p was 0.3 and is now 0.1", "learner.gamma was 0.98"]
    assert [change for change in changes if change not in output] == []
    assert contents(stopped_run) == before


def test_a_finished_run_is_neither_overwritten_nor_changed_by_resuming(start, resume, run, unbroken_run):
    before = contents(shutil.copytree(unbroken_run, run))
    assert "already holds a run" in start("marl", "train", *SHORT_GAME, *SHORT_RUN, "--out", run).finish(2)
    assert "Already finished" in resume().finish()
    assert contents(run) == before


def test_a_run_that_is_still_going_cannot_be_resumed_beside_it(resume, stopped_run):
    first = resume()
    first.wait_for("Resuming")
    first.process.suspend()
    assert "in use by a run that is still going" in resume().finish(2)


def test_divergence_stops_the_run_and_keeps_a_good_checkpoint(resume, run):
    assert "diverged" in resume(*sets(learning_rate=1e30)).finish(1)
    assert len(rows(run)) < 5
    assert all(np.isfinite(array).all() for array in load_file(run / CHECKPOINT).values())
    assert not (run / "policy.safetensors").exists()
