"""An episode is an array of records, one for each time step, from the reset to the last observation."""

from dataclasses import fields

import numpy as np

from bridge.records import Spec, Step
from marl.settings import LearnerSettings, NetworkSettings, ValueSettings
from marl.timer import TIMER_SIZE

Episode = np.ndarray

NO_MOVE = -1  # what "led to" the first record


def record_type(spec: Spec, settings: LearnerSettings | None = None) -> np.dtype:
    """The layout of one record. `move`, `send`, `reward` and the graph all belong to the step that led to it."""
    n = spec.agents
    layout = [
        ("observation", "f4", (n, spec.observation_size)),
        ("state", "f4", (n, spec.state_size)),
        ("reward", "f4", (n,)),
        ("gain_db", "f4", (n, n)),
        ("positions_m", "f4", (n, 2)),
        ("agents_m", "f4", (n, 2)),
        ("move", "i4", (n,)),
        ("send", "?", (n,)),
        ("graph", "?", (n, n)),
        ("action_mask", "?", (n, spec.moves)),
        ("alive", "?", (n,)),
        ("terminated", "?", ()),
    ]
    if isinstance(settings, NetworkSettings) and settings.timer:
        layout += [("timer", "f4", (n, TIMER_SIZE))]
    if isinstance(settings, ValueSettings) and settings.intrinsic and spec.has_sight:
        layout += [("sight", "?", (n, n)), ("views", "f4", (n, n, spec.observation_size))]
    return np.dtype(layout, align=True)


_FROM_STEP = [field.name for field in fields(Step) if field.name not in ("truncated", "success", "outcomes", "extras")]


def record_step(records: np.ndarray, step: Step) -> None:
    """Copy the simulator's part of one time step into `records`, which has a record for each world."""
    for name in _FROM_STEP:
        records[name] = getattr(step, name)
    if "sight" in step.extras:
        records["sight"], records["views"] = step.extras["sight"], step.extras["views"]


def as_bytes(records: np.ndarray) -> np.ndarray:
    """A view with one row of bytes for each record. NumPy copies these far faster than it copies fields."""
    return records.view(np.uint8).reshape(*records.shape, records.itemsize)


def from_bytes(rows: np.ndarray, record: np.dtype) -> np.ndarray:
    return rows.view(record)[:, 0]
