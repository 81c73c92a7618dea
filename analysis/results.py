"""A study's raw results: the few small files from which everything else is rebuilt."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from analysis.csv_tables import read_table, write_table
from analysis.manifest import Manifest
from scenarios.errors import InputError

OK, FAILED, PENDING = "ok", "failed", "pending"
ARM_COLUMNS = ["arm", "algorithm", "variant", "trained", "bound"]
TEXT_COLUMNS = [*ARM_COLUMNS, "status", "run", "error"]
COUNT_COLUMNS = ["seed", "eval_seed", "steps"]


@dataclass(frozen=True)
class Results:
    """A swept key's values are text. A blank one means that the key is not swept in that row's arm."""

    manifest: Manifest
    runs: pd.DataFrame
    curves: pd.DataFrame  # run, env_steps and scores
    joint_actions: pd.DataFrame  # run, move_0, move_1, ... and share

    @classmethod
    def read(cls, folder: Path) -> Self:
        manifest = Manifest.read(folder)
        runs = read_table(folder / "results.csv", [*manifest.keys, *TEXT_COLUMNS])
        if missing := [name for name in [*manifest.keys, "arm", "bound", "seed", "status", "run"] if name not in runs]:
            raise InputError(f"{folder / 'results.csv'} lacks the columns {', '.join(missing)}")
        curves, joint_actions = (
            read_table(path, ["run"]) if path.exists() else pd.DataFrame({"run": []}, dtype=str)
            for path in (folder / "curves.csv", folder / "joint_actions.csv")
        )
        return cls(manifest, runs, curves, joint_actions)

    def write(self, folder: Path) -> None:
        for name, table in (("curves.csv", self.curves), ("joint_actions.csv", self.joint_actions)):
            if table.empty:
                (folder / name).unlink(missing_ok=True)
            else:
                write_table(folder / name, table)
        write_table(folder / "results.csv", self.runs)
        self.manifest.write(folder)

    @property
    def point(self) -> list[str]:
        """The columns that tell points apart. Runs of one point differ only in their seed."""
        return [*self.manifest.keys, "arm"]

    @property
    def scores(self) -> list[str]:
        """The numeric columns, with the headline score first."""
        other = {*self.manifest.keys, *TEXT_COLUMNS, *COUNT_COLUMNS}
        return list(dict.fromkeys([self.manifest.score, *(name for name in self.runs if name not in other)]))

    @property
    def finished(self) -> pd.DataFrame:
        return self.runs[self.runs["status"] == OK]
