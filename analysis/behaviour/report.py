"""The page and the JSON file of a run's behaviour."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from analysis.behaviour.measures import Behaviour
from analysis.figures import behaviour as figures
from analysis.page import Section, number, write_page
from marl.storage import write_whole


def write_behaviour(behaviour: Behaviour, folder: Path, title: str) -> None:
    scores = behaviour.scores
    subtitle = (
        f"{scores['episodes']:,} evaluation episodes: return {number(scores['return_mean'])}, "
        f"length {number(scores['length_mean'])}, send rate {number(scores['send_rate'])}. "
        "Intervals are 95% over episodes. They describe this one policy, and not its algorithm."
    )
    write_page(folder / "report.html", title, subtitle, list(_notes(behaviour)), _sections(behaviour))
    write_whole(folder / "behaviour.json", json.dumps(behaviour.plain(), indent=1) + "\n")


def listening_table(behaviour: Behaviour) -> pd.DataFrame:
    rows = behaviour.listening
    return pd.DataFrame(
        {
            "inbox": rows["inbox"].map(figures.INBOXES),
            "actions changed": rows["action_change"].map("{:.1%}".format),
            "moves changed": rows["move_change"].map("{:.1%}".format),
            "return lost": list(map(number, rows["return_lost"], rows["return_lost_ci95"])),
            "episode length": rows["length_mean"].map(number),
        }
    )


def _notes(behaviour: Behaviour) -> Iterator[str]:
    if not behaviour.scores["send_rate"]:
        yield "This team never sends, so it neither signals nor listens."
    elif not behaviour.scores["inbox_rate"]:
        yield "No frame is delivered before a decision, so there is nothing to listen to."
    if behaviour.credit.empty:
        yield "This algorithm has no mixer, so there is no credit to show."


def _sections(behaviour: Behaviour) -> Iterator[Section]:
    information = behaviour.information.copy()
    numbers = information.select_dtypes("number").columns
    information[numbers] = information[numbers].map("{:.3f}".format)
    charts = itertools.chain(
        figures.information_bars(behaviour.information),
        figures.send_rate_by_step(behaviour.send_rate_by_step),
        figures.send_rate_around_find(behaviour.send_rate_around_find),
        figures.similarity_maps(behaviour.similarity),
    )
    text = (
        "A signal says something about its subject if its bits exceed those of the shuffled data. That alone does not "
        "show that the team has learned to talk: a message is made from the sender's memory, even before training."
    )
    yield Section("Signalling", text, [information], charts)
    text = (
        f"{behaviour.scores['inbox_rate']:.0%} of decisions have a message in the inbox. The shares below are of "
        "those that also have a choice of moves, with the inbox altered for that step alone. The return is lost when "
        "it is altered at every step."
    )
    yield Section("Listening", text, [listening_table(behaviour)], figures.listening_bars(behaviour.listening))
    text = "How strongly the mixer weighs each agent's Q-value, at the actions that the team took."
    yield Section("Credit", text, charts=figures.credit_against_place(behaviour.credit))
