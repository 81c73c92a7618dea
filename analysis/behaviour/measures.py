"""All the measures of one team, from playing its evaluation episodes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.behaviour import signalling
from analysis.behaviour.decisions import Decisions, decisions_of, means_by
from analysis.behaviour.listening import episode_scores, listening
from marl import probe
from marl.learner import Learner
from marl.rollout import Player
from marl.value_learner import ValueLearner
from scenarios.games import Game

USUAL_EPISODES = 8, 512
USUAL_DECISIONS = 250_000  # all are kept in memory, so a large game plays fewer episodes


@dataclass(frozen=True)
class Behaviour:
    """A table is empty where its measure does not apply."""

    scores: dict[str, float]
    information: pd.DataFrame
    send_rate_by_step: pd.DataFrame
    send_rate_around_find: pd.DataFrame
    similarity: pd.DataFrame
    listening: pd.DataFrame
    credit: pd.DataFrame

    def plain(self) -> dict[str, Any]:
        tables = {name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}
        return self.scores | {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}


def measure_behaviour(
    player: Player,
    game: Game,
    learner: Learner | None = None,
    *,
    episodes: int | None,
    seed: int,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Behaviour:
    episodes = episodes or int(np.clip(USUAL_DECISIONS // (game.agents * game.step_limit), *USUAL_EPISODES))
    played, notes = zip(*probe.watch(player, seed, episodes), strict=True)
    tampered = {}
    for done, name in enumerate(probe.TAMPERS, start=2):
        on_progress(done / (len(probe.TAMPERS) + 3))
        tampered[name] = episode_scores(probe.tampered_episodes(player, name, seed, episodes))
    if isinstance(learner, ValueLearner):
        for own, credit in zip(notes, probe.credits(learner, list(played)), strict=True):
            own["credit"] = credit
    decisions = decisions_of(played, notes)
    if (sees_target := game.sees_target(decisions.observations)) is not None:
        decisions.table["sees_target"] = sees_target

    intact, rng = episode_scores(played), np.random.default_rng(seed)
    scores = {
        "episodes": episodes,
        "return_mean": float(intact["return"].mean()),
        "length_mean": float(intact["length"].mean()),
        "send_rate": float(decisions.table["send"].mean()),
        "inbox_rate": float((decisions.table["heard"] > 0).mean()),
    }
    return Behaviour(
        scores,
        signalling.mutual_informations(decisions, rng),
        signalling.send_rate_by_step(decisions),
        signalling.send_rate_around_find(decisions),
        signalling.message_similarities(decisions, rng),
        listening(decisions, intact, tampered),
        credit_by_place(decisions),
    )


def credit_by_place(decisions: Decisions) -> pd.DataFrame:
    """dQ_tot/dQ_i by in-degree, out-degree and agent. `relative` is over the team's mean at that step."""
    table = decisions.table
    if "credit" not in table:
        return pd.DataFrame()
    table = table.assign(relative=table["credit"] / table.groupby(["episode", "step"])["credit"].transform("mean"))
    tables = [
        means_by(table.dropna(subset=measure), [place], measure)
        .rename(columns={place: "value"})
        .assign(measure=measure, place=place)
        for measure in ("credit", "relative")
        for place in ("heard", "heard_by", "agent")
    ]
    return pd.concat(tables, ignore_index=True).set_index(["measure", "place"]).reset_index()
