"""Finding trained runs, and telling which of them differ only in their seed."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from analysis.job import Files, fingerprint, run_files
from analysis.manifest import MANIFEST
from marl.run_folder import CONFIG, POLICY, RunFolder, holds_run
from scenarios.document import Document
from scenarios.errors import InputError
from scenarios.explain import nearest


@dataclass(frozen=True)
class TrainedRun:
    folder: RunFolder
    label: str  # shared by the runs that differ only in their seed

    @cached_property
    def files(self) -> Files:
        return run_files(self.folder.path, [CONFIG, POLICY])

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint({name: hashlib.sha256(content).hexdigest() for name, content in self.files.items()})


class Found(NamedTuple):
    folder: RunFolder
    arm: str  # in its study, or else its algorithm
    label: str  # the arm and its swept values


def find_trained(names: list[str], arms: list[str] | None, document: Document) -> list[TrainedRun]:
    """The runs in the named folders, or those of them that belong to `arms`."""
    try:
        folders = [document.folder_of("runs") / Path(name).expanduser() for name in names]
        runs = list({run.folder.path.resolve(): run for folder in folders for run in runs_in(folder)}.values())
    except InputError as error:
        raise document.error("runs", str(error)) from None
    known = dict.fromkeys(run.arm for run in runs)
    for arm in arms or ():
        if arm not in known:
            raise document.error("arms", f"no trained run belongs to {arm}. {nearest(arm, known, 'arms')}")

    # Runs with other settings must never pass for further seeds, so they get other labels.
    settings: dict[str, dict[str, list[RunFolder]]] = {}
    for folder, arm, label in runs:
        if not arms or arm in arms:
            if not folder.finished:
                raise document.error("runs", f"{folder.path} has not finished training")
            settings.setdefault(label, {}).setdefault(_without_seed(folder), []).append(folder)
    trained = []
    for label, groups in settings.items():
        names = [group[0].path.name for group in groups.values()]
        for name, group in zip(names, groups.values(), strict=True):
            place = name if names.count(name) == 1 else os.path.relpath(group[0].path, document.folder_of("runs"))
            trained += [TrainedRun(folder, label if len(groups) == 1 else f"{label} ({place})") for folder in group]
    return trained


def runs_in(folder: Path) -> list[Found]:
    """The runs of a run folder, a folder of them, or a study of task train."""
    if (folder / MANIFEST).exists():
        found = list(_runs_of_study(folder))
    else:
        paths = [folder] if holds_run(folder) else [path.parent for path in sorted(folder.glob(f"*/{CONFIG}"))]
        found = [Found(run, run.config.algorithm, run.config.algorithm) for run in map(RunFolder.open, paths)]
    if not found:
        raise InputError(f"{folder}: expected a run folder, a folder of them, or a study with finished training runs")
    return found


def _runs_of_study(folder: Path) -> Iterator[Found]:
    from analysis.results import Results

    results = Results.read(folder)
    for row in results.finished.to_dict("records") if results.manifest.task == "train" else ():
        if not holds_run(path := folder / "runs" / row["run"]):
            raise InputError(f"{folder} has its tables but not its trained runs. Run its study again with a new --out")
        swept = (f"{key.rpartition('.')[2]} = {row[key]}" for key in results.manifest.keys if row[key])
        yield Found(RunFolder.open(path), row["arm"], ", ".join([row["arm"], *swept]))


def _without_seed(run: RunFolder) -> str:
    plugins = {name: content.hex() for name, content in run_files(run.path, []).items()}
    return fingerprint(run.config.settings() | {"seed": None}, plugins)
