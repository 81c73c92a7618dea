"""Finding trained runs, and telling which of them differ only in their seed."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from analysis.job import Files, fingerprint, run_files
from analysis.manifest import MANIFEST
from marl.run_folder import CONFIG, POLICY, RunFolder, holds_run
from scenarios.document import Document, Override
from scenarios.errors import InputError
from scenarios.games import make_game
from scenarios.scenario import Scenario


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

    def scenario(self, overrides: Sequence[Override]) -> Scenario:
        """The run's scenario with changes, as long as its policy can still play it."""
        scenario, own = self.folder.scenario(overrides), self.folder.scenario()
        if scenario.game != own.game:
            now, was = ((game.observation_size, game.moves) for game in map(make_game, (scenario, own)))
            if now != was:
                expected = f"expected the (observation size, moves) that {self.folder.path} learned, {was}; got {now}"
                raise scenario.document.error("game", expected)
        return scenario


def find_trained(names: list[str], document: Document) -> list[TrainedRun]:
    """Each name is a run folder, a folder of them, or a study of task train."""
    try:
        folders = [document.folder_of("runs") / Path(name).expanduser() for name in names]
        found = {path.resolve(): label for folder in folders for path, label in labelled_runs(folder)}
        runs = [(RunFolder.open(path), label) for path, label in found.items()]
        for run, _ in runs:
            if not run.finished:
                raise InputError(f"{run.path} has not finished training")
    except InputError as error:
        raise document.error("runs", str(error)) from None

    settings = [_without_seed(run) for run, _ in runs]
    first: dict[tuple[str, str], RunFolder] = {}
    for (run, label), setting in zip(runs, settings, strict=True):
        first.setdefault((label or run.config.algorithm, setting), run)
    rivals = Counter(label for label, _ in first)
    taken: Counter[str] = Counter()
    labels = {}
    for (label, setting), run in first.items():
        name = label if rivals[label] == 1 else f"{label} ({run.path.name})"
        taken[name] += 1
        labels[label, setting] = name if taken[name] == 1 else f"{name} {taken[name]}"
    return [
        TrainedRun(run, labels[label or run.config.algorithm, setting])
        for (run, label), setting in zip(runs, settings, strict=True)
    ]


def labelled_runs(folder: Path) -> list[tuple[Path, str]]:
    """The run folders that `folder` is or holds. Only a study gives them labels."""
    if holds_run(folder):
        return [(folder, "")]
    if (folder / MANIFEST).exists():
        found = list(_runs_of_study(folder))
    else:
        found = [(path.parent, "") for path in sorted(folder.glob(f"*/{CONFIG}"))]
    if not found:
        raise InputError(f"{folder}: expected a run folder, a folder of them, or a study with finished training runs")
    return found


def _runs_of_study(folder: Path) -> Iterator[tuple[Path, str]]:
    from analysis.results import Results

    results = Results.read(folder)
    for row in results.finished.to_dict("records") if results.manifest.task == "train" else ():
        if not holds_run(path := folder / "runs" / row["run"]):
            raise InputError(f"{folder} has its tables but not its trained runs. Run its study again with a new --out")
        swept = (f"{key.rpartition('.')[2]} = {row[key]}" for key in results.manifest.keys if row[key])
        yield path, ", ".join([row["arm"], *swept])


def _without_seed(run: RunFolder) -> str:
    plugins = {name: content.hex() for name, content in run_files(run.path, []).items()}
    return fingerprint(run.config.settings() | {"seed": None}, plugins)
