"""A study folder, as the one command that is running the study sees it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import msgspec
import pandas as pd

from analysis.job import Outcome, write_files
from analysis.manifest import MANIFEST, Manifest
from analysis.results import Results
from marl.storage import PARTIAL, write_whole
from scenarios.errors import InputError

LOCK = ".lock"


class StudyFolder:
    """Keeps each finished run's outcome under `runs`, also once the study no longer asks for it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._runs = path / "runs"

    def run_folder(self, run: str) -> Path:
        return self._runs / run

    def outcome(self, run: str) -> Outcome | None:
        """None if the run has not finished, or if its record is damaged: then it is simply run again."""
        try:
            return msgspec.json.decode((self._runs / f"{run}.json").read_bytes(), type=Outcome)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def keep(self, run: str, outcome: Outcome) -> None:
        self._runs.mkdir(exist_ok=True)
        if outcome.files:  # trained elsewhere; what lies here is an unfinished attempt at the same run
            shutil.rmtree(self.run_folder(run), ignore_errors=True)
            write_files(outcome.files, self.run_folder(run))
            outcome.files = {}
        write_whole(self._runs / f"{run}.json", msgspec.json.encode(outcome))

    def recover_outcomes(self) -> None:
        """A folder that was kept without `runs` still has its finished runs, in its tables."""
        if not (self.path / "results.csv").exists():
            return
        results = Results.read(self.path)
        scores = results.finished.set_index("run").filter(results.scores).drop(columns="auc", errors="ignore")
        for run, row in scores.iterrows():
            if run.isalnum() and self.outcome(run) is None:  # an id becomes a file's name
                curve, joint_actions = (_rows_of(run, table) for table in (results.curves, results.joint_actions))
                self.keep(run, Outcome(row.dropna().to_dict(), curve, joint_actions))


@contextmanager
def claim_folder(path: Path, manifest: Manifest, study_file: Path) -> Iterator[StudyFolder]:
    """Take a study folder, or make one where there is nothing but perhaps the study file."""
    if (path / MANIFEST).exists():
        Manifest.read(path)
    elif path.exists() and not (path.is_dir() and all(_is_expected(entry, study_file) for entry in path.iterdir())):
        raise InputError(f"--out {path} exists and is not a study folder: name a new or empty folder")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / LOCK).acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"another `channelstudy run` is using {path}: wait for it, or name another folder") from error
    with lock:
        if not (path / MANIFEST).exists():
            manifest.write(path)
        folder = StudyFolder(path.absolute())
        folder.recover_outcomes()
        yield folder


def _is_expected(entry: Path, study_file: Path) -> bool:
    return entry.name in (LOCK, MANIFEST + PARTIAL) or entry.resolve() == study_file.resolve()


def _rows_of(run: str, table: pd.DataFrame) -> list[dict[str, Any]]:
    return table[table["run"] == run].drop(columns="run").dropna(axis=1, how="all").to_dict("records")
