"""Watched episodes as one table, with a row for each decision of a living agent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis import statistics


@dataclass(frozen=True)
class Decisions:
    """Rows run by episode, then agent, then step. `observations` and `messages` have the same rows as `table`."""

    table: pd.DataFrame
    observations: np.ndarray
    messages: np.ndarray | None  # what the agent would say, whether or not it sends


def decisions_of(episodes: Sequence[np.ndarray], notes: Sequence[dict[str, np.ndarray]]) -> Decisions:
    """`notes` adds arrays [steps, N, ...] to each episode."""
    parts = [_columns(number, episode, own) for number, (episode, own) in enumerate(zip(episodes, notes, strict=True))]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    observations, messages = columns.pop("observation"), columns.pop("message", None)
    return Decisions(pd.DataFrame(columns), observations, messages)


def _columns(number: int, episode: np.ndarray, notes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A record holds the inbox that a decision rests on; the next one holds the action and where it was taken."""
    before, after = episode[:-1], episode[1:]
    step, agent = np.indices(before["alive"].shape)
    columns = {
        "episode": np.full(step.shape, number),
        "agent": agent,
        "step": step,
        "observation": before["observation"],
        "has_choice": before["action_mask"].sum(-1) > 1,
        "heard": before["graph"].sum(2),
        "heard_by": before["graph"].sum(1),
        "x_m": after["positions_m"][..., 0],
        "y_m": after["positions_m"][..., 1],
        "move": after["move"],
        "send": after["send"],
    }
    return {name: values.swapaxes(0, 1)[before["alive"].T] for name, values in (columns | notes).items()}


def means_by(table: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """A column's mean in each group. Its interval treats episodes as the samples: steps are not independent."""
    episodes = table.groupby([*by, "episode"])[column].agg(total="sum", decisions="size")
    groups = episodes.groupby(by)
    decisions, count = groups["decisions"].sum(), groups.size()
    means = groups["total"].sum() / decisions
    sums = groups.transform("sum")
    residuals = episodes["total"] - episodes["decisions"] * sums["total"] / sums["decisions"]
    half_widths = statistics.half_width(residuals.groupby(by).std() * count / decisions, count)
    return pd.DataFrame({"mean": means, "ci95": half_widths, "decisions": decisions, "episodes": count}).reset_index()
