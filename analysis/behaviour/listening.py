"""Listening: whether an agent's inbox changes what it does, and what the team earns."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from analysis import statistics
from analysis.behaviour.decisions import Decisions


def episode_scores(episodes: Iterable[np.ndarray]) -> pd.DataFrame:
    rows = [(episode["reward"].sum(dtype=float), len(episode) - 1) for episode in episodes]
    return pd.DataFrame(rows, columns=["return", "length"])


def listening(decisions: Decisions, intact: pd.DataFrame, tampered: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each way to alter the inbox. The scores are those of `episode_scores`, on the same episodes."""
    heard = decisions.table[(decisions.table["heard"] > 0) & decisions.table["has_choice"]]
    rows = []
    for name, scores in tampered.items():
        moved = heard[f"move_{name}"] != heard["move"]
        lost = statistics.interval(intact["return"] - scores["return"])
        rows.append(
            {
                "inbox": name,
                "action_change": _share(moved | (heard[f"send_{name}"] != heard["send"])),
                "move_change": _share(moved),
                "return_mean": scores["return"].mean(),
                "length_mean": scores["length"].mean(),
                "return_lost": lost.mean,
                "return_lost_ci95": lost.half_width,
            }
        )
    return pd.DataFrame(rows)


def _share(changed: pd.Series) -> float:
    """An agent that never hears anything does not listen."""
    return float(changed.mean()) if len(changed) else 0.0
