"""The command as users run it: real workers, real signals and a real Dask cluster."""

import json
import shutil
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest
from PIL import Image

from analysis.executors import cluster_executor, local_executor
from analysis.job import Outcome
from analysis.plan import plan_study
from analysis.results import Results
from analysis.runner import run_plan
from analysis.summary import summarise
from analysis.tasks import perform
from marl.run_folder import RunFolder
from scenarios.errors import InputError
from tests.system.jobs import BIN, Job, is_gone, wait_until

MEASURE = "task: measure\nscenario: pursuit\nseconds: 0.02\n"
TRAIN = """
task: train
scenario: predator_prey
steps: 1500
seeds: 1
set:
  game.step_limit: 8
  channel.mac.protocol: round_robin.py:round_robin
  learner: {worlds: 4, width: 8, batch_episodes: 4, steps_per_update: 40, eval_episodes: 2, final_episodes: 8}
"""


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(name, *argv, cwd=tmp_path):
            job = Job(argv, tmp_path / f"{name}.log", cwd=cwd)
            stack.callback(job.close)
            return job

        yield start


def protocol_that(tmp_path, first):
    """Write turns.py, a user's protocol whose file begins with the statements `first`."""
    source = (tmp_path / "round_robin.py").read_text()
    (tmp_path / "turns.py").write_text(f"import os, pathlib, time\n{textwrap.dedent(first)}\n{source}")
    return "set: {channel.mac.protocol: 'turns.py:round_robin'}\n"


def test_a_study_is_stopped_resumed_evaluated_probed_and_replayed(study, start, run_here, run_command, tmp_path):
    command = BIN / "channelstudy", "run", study(TRAIN).rename(tmp_path / "train.yaml"), "--out=trained", "--jobs=1"
    first = start("first", *command)
    first.wait_until(lambda: list(tmp_path.glob("trained/runs/*/metrics.csv")), "the first evaluation")
    children = first.process.children(recursive=True)
    first.ctrl_c()
    first.finish(130)
    wait_until(lambda: all(map(is_gone, children)), "the worker and its simulator to end")
    (row,) = Results.read(tmp_path / "trained").runs.to_dict("records")
    run = tmp_path / "trained" / "runs" / row["run"]
    assert row["status"] == "pending" and (run / "checkpoint.safetensors").exists()
    began = pd.read_csv(run / "metrics.csv")

    # What is left of the run is done in this process, which has torch loaded for the steps below.
    (tmp_path / "trained").rename(tmp_path / "out")
    trained, _ = run_here(TRAIN)
    (tmp_path / "out").rename(tmp_path / "trained")
    assert list(trained.curves["wall_s"][: len(began)]) == list(began["wall_s"])
    assert trained.curves["env_steps"].is_unique and trained.curves["env_steps"].max() >= 1500

    (tmp_path / "round_robin.py").unlink()  # the run has its own copy
    text = "task: evaluate\nruns: trained\nvariants: {same: {}, ideal: {channel.mac.protocol: ideal}}"
    same, ideal = run_here(text)[0].runs.to_dict("records")
    scores = ["return_mean", "send_rate", "delivery_ratio"]
    assert [same[name] for name in scores] == list(trained.runs.loc[0, scores])
    assert (ideal["delivery_ratio"], ideal["bound"], ideal["algorithm"]) == (1, "ceiling", "clover")
    for change, message in (("channel.payload_bytes: 8", "at least 64"), ("game.agents: 5", "does not fit")):
        with pytest.raises(InputError, match=message):
            plan_study(study(f"task: evaluate\nruns: trained\nset: {{{change}}}"))

    noisy = tmp_path / "noisy.py"
    noisy.write_text("from scenarios.games.predator_prey import PredatorPrey\nprint('noise on standard output')\n")
    game = json.dumps(RunFolder.open(run).config.scenario["game"] | {"kind": f"{noisy}:PredatorPrey"})
    probed = run_command("channelstudy", "behaviour", run, "--episodes=8", "--json", "--set", f"game={game}")
    assert json.loads(probed.stdout)["return_mean"] == pytest.approx(same["return_mean"]), probed.stderr
    assert (run / "behaviour" / "figures" / "credit.pdf").exists()
    replayed = run_command("channelstudy", "replay", tmp_path / "trained")
    assert replayed.returncode == 0, replayed.stderr
    with Image.open(run / "replay" / "replay.gif") as gif:
        assert gif.n_frames == 1 + pd.read_csv(run / "replay" / "strip.csv")["step"].max() == 9


def test_a_run_that_kills_its_process_costs_only_itself(study, run_command, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # a process that dies leaves its scratch folder
    source = (tmp_path / "round_robin.py").read_text()
    crash = "print('noise on standard output')\n    if turn_us == 200: os._exit(7)\n    cycle_us ="
    (tmp_path / "round_robin.py").write_text(source.replace("cycle_us =", crash))
    text = protocol_that(tmp_path, "")
    path = study(MEASURE + text + "seeds: 1\nsweep: {channel.mac.turn_us: [200, 300]}")
    ended = run_command("channelstudy", "run", path, "--out", tmp_path / "out", "--jobs=2")
    assert (ended.returncode, ended.stdout) == (1, f"{tmp_path / 'out' / 'report.html'}\n")
    assert "1 of 2 runs failed" in ended.stderr and "Traceback" not in ended.stderr
    assert list(Results.read(tmp_path / "out").runs["status"]) == ["failed", "ok"]
    assert "exit status 7" in (tmp_path / "out" / "report.html").read_text()


def test_a_bad_last_point_starts_nothing(study, run_command, tmp_path):
    path = study(MEASURE + "sweep: {channel.mac.p: [0.1, 0.2, 1.5]}")
    ended = run_command("channelstudy", "run", path, "--out", tmp_path / "out")
    assert ended.returncode == 2 and "study.yaml:4: channel.mac.p" in ended.stderr and "Traceback" not in ended.stderr
    assert not (tmp_path / "out").exists()


def test_a_cluster_that_loses_a_worker_gives_the_local_rows(study, start, tmp_path):
    # While `hold` exists, each worker's second run names its Dask worker and waits, so the kill lands inside a run.
    hold, address = tmp_path / "hold", tmp_path / "scheduler.json"
    waits = f"""
        os.runs = getattr(os, "runs", 0) + 1
        if (hold := pathlib.Path({str(hold)!r})).exists() and os.runs == 2:
            (hold / str(os.getppid())).touch()
            while hold.exists():
                time.sleep(0.01)
    """
    path = study(MEASURE + protocol_that(tmp_path, waits) + "sweep: {channel.mac.turn_us: [100, 200, 300, 400]}")
    plan = plan_study(path)
    run_plan(plan, tmp_path / "local", path, lambda on_progress: local_executor(1, on_progress))
    (tmp_path / "turns.py").unlink()  # the workers get it from the task or not at all
    hold.mkdir()

    dask = sys.executable, "-m", "dask"
    options = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={address}"
    start("scheduler", *dask, "scheduler", "--port=0", *options)
    workers = []
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        own = "--nthreads=1", "--no-nanny", f"--local-directory={tmp_path / name}"
        workers.append(start(name, *dask, "worker", *options, *own, cwd=tmp_path / name))
    for worker in workers:
        worker.wait_for("Registered to")

    def kill_one_midway():
        try:
            victim = workers[0].process
            wait_until((hold / str(victim.pid)).exists, "a run on the first worker")
            children = victim.children()
            victim.kill()
            wait_until(lambda: all(map(is_gone, children)), "the killed worker's process to end")
        finally:
            shutil.rmtree(hold)

    url = json.loads(address.read_text())["address"]
    with ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_one_midway)
        results = run_plan(plan, tmp_path / "cluster", path, lambda on_progress: cluster_executor(url, on_progress))
        killing.result()
    assert list(results.runs["status"]) == ["ok"] * 12
    assert (tmp_path / "cluster" / "results.csv").read_text() == (tmp_path / "local" / "results.csv").read_text()
    wait_until(lambda: not workers[1].process.children(), "the other worker to dismiss its process")


def test_a_run_trained_elsewhere_comes_home_as_a_run_folder(run_here, tmp_path):
    text = TRAIN.replace("1500", "100") + "  learner.evaluations: 1"
    results, (job,) = run_here(text, lambda job, folder: perform(job, None, lambda share: None))
    run = RunFolder.open(tmp_path / "out" / "runs" / job.id)
    assert run.finished and run.metrics()[-1]["return_mean"] == results.runs["return_mean"][0]
    assert run.scenario().channel.mac.protocol == f"{run.path}/plugins/round_robin.py:round_robin"

    # Copies of it stand for runs with another seed, and with another setting.
    config = (run.path / "config.yaml").read_text()
    for name, edit in {"a": ("", ""), "b": ("seed: 0", "seed: 1"), "c": ("gamma: 0.", "gamma: 0.1")}.items():
        copy = shutil.copytree(run.path, tmp_path / "mixed" / name)
        (copy / "config.yaml").write_text(config.replace(*edit))
    scores = iter([1, 3, 10, 1, 5, 20])
    text = "task: evaluate\nruns: mixed\nseeds: 2"
    evaluated, _ = run_here(text, lambda job, folder: Outcome({"return_mean": next(scores)}))
    summary = summarise(evaluated, None)[["arm", "seeds", "return_mean"]]
    assert summary.to_numpy().tolist() == [["clover (a)", 2, 2.5], ["clover (c)", 1, 15]]


@pytest.mark.parametrize("address", ["foo://x:1", "127.0.0.1:abc", "tcp://127.0.0.1", "tcp://127.0.0.1:99999"])
def test_a_malformed_scheduler_address_is_refused(address):
    with pytest.raises(InputError, match="expected an address"), cluster_executor(address, print):
        pass
