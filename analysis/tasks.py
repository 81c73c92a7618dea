"""The three things that a job can be: a measurement, a training run or an evaluation."""

import csv
import json
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from analysis.job import Job, Outcome, Row, product_version, run_files, write_files
from analysis.scores import LOSSES, SCORES
from marl.run_folder import CONFIG, CURVES, JOINT_ACTIONS, METRICS, POLICY, RunFolder
from scenarios.document import Document, Override
from scenarios.errors import RunError
from scenarios.plugins import describe_failure, write_plugins
from scenarios.scenario import Scenario, read_scenario

OnProgress = Callable[[float], None]


def perform(job: Job, folder: Path | None, on_progress: OnProgress) -> Outcome:
    """Training uses `folder`. Without one, the run's files come back in the outcome."""
    with tempfile.TemporaryDirectory(prefix="channelstudy-") as name:
        scratch = Path(name).resolve()
        try:
            if job.version != product_version():
                raise RunError(f"the study is for channelsim {job.version}, and its worker has {product_version()}")
            write_plugins(job.plugins, scratch)
            if job.task == "train":
                return _train(job, scratch, folder, on_progress)
            return (
                _measure(job, scratch, on_progress) if job.task == "measure" else _evaluate(job, scratch, on_progress)
            )
        except (Exception, SystemExit) as error:
            message = str(error) if hasattr(error, "exit_code") else describe_failure(error)
            return Outcome(error=message.replace(f"{scratch}/plugins/", "").replace(f"{scratch}/", ""))


def _scenario(job: Job, scratch: Path) -> Scenario:
    return read_scenario(Document(job.scenario, "the study's scenario", scratch))


def _measure(job: Job, scratch: Path, on_progress: OnProgress) -> Outcome:
    from analysis.theory import predict
    from channelsim import measure

    scenario = _scenario(job, scratch)
    summary = measure(scenario, seconds=job.size, seed=job.seed, on_progress=on_progress).summary()
    settled = sum(summary["outcomes"].values()) - summary["outcomes"]["pending"]
    shares = {name: summary["outcomes"][name.removeprefix("lost_")] / settled if settled else None for name in LOSSES}
    theory = {f"theory_{name}": value for name, value in predict(scenario).items()}
    return Outcome(_scores(job, _flat(summary) | shares) | theory)


def _train(job: Job, scratch: Path, folder: Path | None, on_progress: OnProgress) -> Outcome:
    from marl.api import train

    out = folder or scratch / "run"
    final = train(
        _scenario(job, scratch),
        out,
        algorithm=job.algorithm,
        steps=int(job.size),
        seed=job.seed,
        overrides=[Override(f"learner.{key}", value, "the study", scratch) for key, value in job.learner.items()],
        resume=True,
        on_progress=lambda env_steps, scores: on_progress(min(env_steps / job.size, 1)),
    )
    curve = [
        {"env_steps": row["env_steps"], "wall_s": row["wall_s"]} | _rounded(_scores(job, row))
        for row in RunFolder.open(out).metrics()
    ]
    # The checkpoint stays behind: only a resume needs it.
    files = {} if folder else run_files(out, [CONFIG, METRICS, JOINT_ACTIONS, CURVES, POLICY])
    return Outcome(_scores(job, final), curve, _joint_actions(out), files)


def _evaluate(job: Job, scratch: Path, on_progress: OnProgress) -> Outcome:
    from marl.api import evaluate

    write_files(job.trained, scratch / "run")
    overrides = [Override(key, value, "the study", scratch) for key, value in job.overrides]
    scores = evaluate(
        scratch / "run", overrides=overrides, episodes=int(job.size), seed=job.seed, on_progress=on_progress
    )
    return Outcome(_scores(job, scores))


def _scores(job: Job, values: Mapping[str, Any]) -> Row:
    return {name: None if values[name] is None else float(values[name]) for name in SCORES[job.task] if name in values}


def _rounded(row: Row) -> Row:
    """Six digits keep the tables small enough for version control."""
    return {name: float(f"{value:.6g}") if isinstance(value, float) else value for name, value in row.items()}


def _flat(summary: Mapping[str, Any]) -> dict[str, Any]:
    """`delay_us: {mean: 3}` becomes `delay_us_mean: 3`."""
    groups = ((name, group) for name, group in summary.items() if isinstance(group, dict))
    return {**summary, **{f"{name}_{key}": value for name, group in groups for key, value in group.items()}}


def _joint_actions(run: Path) -> list[Row]:
    if not (path := run / JOINT_ACTIONS).exists():
        return []
    with path.open(newline="") as file:
        return [_rounded({name: json.loads(cell) for name, cell in row.items()}) for row in csv.DictReader(file)]
