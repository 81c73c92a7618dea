"""Running a study: what is finished is skipped, and each run is on disk as soon as it ends."""

import queue
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import pandas as pd

from analysis.executors import Executor
from analysis.folder import StudyFolder, claim_folder
from analysis.job import Job, Outcome, Row
from analysis.plan import Plan
from analysis.results import FAILED, OK, PENDING, Results
from analysis.scores import SCORES
from analysis.statistics import area_under_curve
from scenarios.command import progress_bar, say

REFRESH_S = 0.5
TABLES_TIME_SHARE = 0.02  # of the wall time; the tables of a large study take long to write


def run_plan(plan: Plan, out: Path, study_file: Path, executor: Executor) -> Results:
    with claim_folder(out, plan.manifest, study_file) as folder:
        known = {run: folder.outcome(run) for run in plan.jobs}
        outcomes = {run: outcome for run, outcome in known.items() if outcome and not outcome.error}
        jobs = [job for run, job in plan.jobs.items() if run not in outcomes]
        say(f"Runs: {len(jobs):,} to do, {len(outcomes):,} finished before")
        try:
            if jobs:
                _run_jobs(plan, jobs, folder, executor, outcomes)
        finally:
            results = tabulate(plan, outcomes)
            results.write(folder.path)
    return results


def _run_jobs(
    plan: Plan, jobs: list[Job], folder: StudyFolder, executor: Executor, outcomes: dict[str, Outcome]
) -> None:
    shares = dict.fromkeys((job.id for job in jobs), 0.0)  # of the unfinished jobs; other threads raise them
    ended: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()
    rows = {row["run"]: row for row in plan.rows}
    with (
        executor(shares.__setitem__) as submit,
        progress_bar(plan.manifest.title, sum(j.size for j in jobs)) as advance,
    ):
        waiting = {submit(job, folder.run_folder(job.id)): job for job in jobs}
        for future in waiting:
            future.add_done_callback(ended.put)
        failed, unwritten, write_at_s, show_at_s = 0, True, 0.0, 0.0
        while waiting:
            with suppress(queue.Empty):
                future = ended.get(timeout=REFRESH_S)
                run, outcome = waiting.pop(future).id, future.result()
                folder.keep(run, outcome)
                outcomes[run], shares[run], unwritten = outcome, 1.0, True
                if outcome.error:
                    failed += 1
                    say(f"failed: {_name(plan, rows[run])}: {outcome.error}")
            now_s = time.monotonic()
            if unwritten and now_s > write_at_s:
                tabulate(plan, outcomes).write(folder.path)
                unwritten, write_at_s = False, now_s + min((time.monotonic() - now_s) / TABLES_TIME_SHARE, 30)
            if now_s > show_at_s or not waiting:
                note = f"{len(jobs) - len(waiting)} of {len(jobs)} runs" + f", {failed} failed" * bool(failed)
                advance(sum(shares[job.id] * job.size for job in jobs), note)
                show_at_s = now_s + REFRESH_S


def tabulate(plan: Plan, outcomes: dict[str, Outcome]) -> Results:
    manifest = plan.manifest
    rows = [row | _ending(outcomes.get(row["run"]), manifest.score) for row in plan.rows]
    runs = pd.DataFrame(rows)
    # A fixed order, whichever run ends first.
    scores = [name for name in SCORES[manifest.task] if name in runs or name == manifest.score]
    first = [*(name for name in plan.rows[0] if name != "run"), "status", *dict.fromkeys([manifest.score, *scores])]
    runs = runs.reindex(columns=[*first, *sorted(set(runs) - {*first, "run", "error"}), "run", "error"])
    known = [(run, outcomes[run]) for run in plan.jobs if run in outcomes]
    curves = pd.DataFrame([{"run": run} | row for run, outcome in known for row in outcome.curve])
    joint_actions = pd.DataFrame([{"run": run} | row for run, outcome in known for row in outcome.joint_actions])
    return Results(manifest, runs, curves, joint_actions)


def _ending(outcome: Outcome | None, score: str) -> dict[str, object]:
    if outcome is None or outcome.error:
        return {"status": FAILED if outcome else PENDING, "error": outcome.error if outcome else ""}
    area: Row = {}
    if outcome.curve:
        area["auc"] = area_under_curve(
            *zip(*((row["env_steps"], row.get(score)) for row in outcome.curve), strict=True)
        )
    return {"status": OK, "error": "", **outcome.scores, **area}


def _name(plan: Plan, row: dict[str, object]) -> str:
    swept = (f"{key} = {row[key]}" for key in plan.manifest.keys if row[key])
    return ", ".join([str(row["arm"]), *swept, f"seed {row['seed']}"])
