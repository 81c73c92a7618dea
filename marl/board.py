"""A run's evaluations as TensorBoard events."""

from collections.abc import Sequence
from pathlib import Path

from marl.scores import Scores


class Board:
    def __init__(self, folder: Path, rows: Sequence[Scores]) -> None:
        """Start again from `rows`, so that a resumed run shows no evaluation twice."""
        from torch.utils.tensorboard import SummaryWriter

        for events in folder.glob("events.out.tfevents.*"):
            events.unlink()
        self.writer = SummaryWriter(str(folder))
        for row in rows:
            self.add(row)

    def add(self, row: Scores) -> None:
        for name, value in row.items():
            if value is not None and name != "env_steps":
                self.writer.add_scalar(name, value, row["env_steps"])
        self.writer.flush()

    def close(self) -> None:
        self.writer.close()
