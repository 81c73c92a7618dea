"""A run's folder. Importing this does not import torch."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from marl.run_config import FORMAT, RunConfig, differences
from marl.scores import Scores
from marl.settings import LearnerSettings, NetworkSettings, check_algorithm, plain_defaults, read_learner
from marl.storage import write_whole
from scenarios.document import Document, Override, dump_yaml
from scenarios.errors import InputError
from scenarios.scenario import Scenario, read_scenario

CONFIG, METRICS, JOINT_ACTIONS = "config.yaml", "metrics.csv", "joint_actions.csv"
POLICY, CHECKPOINT, CURVES = "policy.safetensors", "checkpoint.safetensors", "curves.png"
FILES = CONFIG, METRICS, JOINT_ACTIONS, POLICY, CHECKPOINT, CURVES


@dataclass(frozen=True)
class RunFolder:
    path: Path
    config: RunConfig

    @classmethod
    def open(cls, path: str | Path) -> Self:
        if not holds_run(Path(path)):
            raise InputError(f"{path}: expected a run folder, with a {CONFIG} from `marl train`")
        document = Document.read(Path(path, CONFIG))
        if document.get("format") != FORMAT:
            raise document.error("format", f"this version reads format {FORMAT}; a later one may read this run")
        config = document.validate(RunConfig)
        check_algorithm(config.algorithm)
        return cls(Path(path), config)

    @classmethod
    def create(cls, path: Path, config: RunConfig) -> Self:
        write_whole(path / CONFIG, dump_yaml(config.model_dump()))
        return cls(path, config)

    @property
    def finished(self) -> bool:
        return (self.path / POLICY).exists()

    def check_same(self, settings: Mapping[str, Any], files: Mapping[str, str]) -> None:
        """Refuse to go on with sections of settings, or plug-in files, that differ from the run's own."""
        defaults = plain_defaults(self.config.algorithm)  # a setting's default is how releases before it behaved
        own, other = ({**each, "learner": defaults | each["learner"]} for each in (self.config.settings(), settings))
        changes = list(differences({key: own.get(key) for key in other}, other))
        if (self.path / CHECKPOINT).exists():  # until then nothing came of them, and the copies may be cut short
            copies = {name: self.path / name for name in files}
            changes += [
                f"the text of {name} has changed"
                for name, copy in copies.items()
                if copy.exists() and copy.read_text(encoding="utf-8") != files[name]
            ]
        if changes:
            raise InputError(f"cannot resume {self.path} with other settings:" + "".join(f"\n  {c}" for c in changes))

    def scenario(self, overrides: Sequence[Override] = ()) -> Scenario:
        """The scenario that the run trained on, with any changes that its policy can bear."""
        scenario = read_scenario(self._document(self.config.scenario), overrides)
        settings = self.learner()
        speaks = isinstance(settings, NetworkSettings) and settings.encoder != "none" and settings.content
        if speaks and scenario.channel.payload_bytes < self.payload_bytes:
            expected = f"expected at least {self.payload_bytes}, the size of this policy's messages"
            raise scenario.document.error("channel.payload_bytes", expected)
        return scenario

    @property
    def payload_bytes(self) -> int:
        return self.config.scenario["channel"]["payload_bytes"]

    def learner(self, overrides: Sequence[Override] = ()) -> LearnerSettings:
        document = self._document({"learner": self.config.learner | {"tensorboard": False}})
        for override in overrides:
            document.apply(override)
        return read_learner(self.config.algorithm, document)

    def metrics(self) -> list[Scores]:
        """One row for each evaluation so far. An empty cell is None."""
        if not (self.path / METRICS).exists():
            return []
        with (self.path / METRICS).open(encoding="utf-8-sig", newline="") as file:
            return [{key: _number(cell) for key, cell in row.items()} for row in csv.DictReader(file)]

    def write_table(self, name: str, columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([columns, *rows])
        write_whole(self.path / name, text.getvalue())

    def _document(self, data: dict[str, Any]) -> Document:
        return Document(data, str(self.path / CONFIG), self.path)


def _number(cell: str) -> float | None:
    return None if not cell else int(cell) if cell.isdigit() else float(cell)


def holds_run(path: Path) -> bool:
    return (path / CONFIG).is_file()
