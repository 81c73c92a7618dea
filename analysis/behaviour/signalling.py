"""Signalling: whether what an agent sends depends on what it sees or does (after Lowe et al. 2019)."""

import numpy as np
import pandas as pd

from analysis.behaviour.decisions import Decisions, means_by
from analysis.behaviour.information import Information, clusters, cosine_similarities, information

CLUSTERS = 16
REGIONS_A_SIDE = 4
SITUATIONS = 6  # clusters of observations, in a game that has nothing to find
AROUND_FIND_STEPS = 6
FEWEST_MESSAGES = 10  # in a situation that is shown


def mutual_informations(decisions: Decisions, rng: np.random.Generator) -> pd.DataFrame:
    table = decisions.table
    subjects = {"sees a target": table["sees_target"].to_numpy()} if "sees_target" in table else {}
    subjects |= {
        "position": _regions(table, REGIONS_A_SIDE),
        "observation": clusters(decisions.observations, CLUSTERS, rng),
        "move": table["move"].to_numpy(),
    }
    sent = table["send"].to_numpy()
    tracks = table.groupby(["episode", "agent"]).ngroup().to_numpy()
    signals = {"send bit": (sent, np.ones_like(sent))}
    if decisions.messages is not None and sent.any():
        signals["message"] = clusters(decisions.messages[sent], CLUSTERS, rng), sent
    rows = [
        (signal_name, subject_name, *information(signal, subject[among], tracks[among], rng))
        for signal_name, (signal, among) in signals.items()
        for subject_name, subject in subjects.items()
    ]
    return pd.DataFrame(rows, columns=["signal", "subject", *Information._fields])


def send_rate_by_step(decisions: Decisions) -> pd.DataFrame:
    return means_by(decisions.table, ["step"], "send")


def send_rate_around_find(decisions: Decisions) -> pd.DataFrame:
    """Step 0 is the first at which any agent of the episode sees a target. Those who do are the finders."""
    table = decisions.table
    if "sees_target" not in table or not table["sees_target"].any():
        return pd.DataFrame()
    since = table["step"] - table["step"].where(table["sees_target"]).groupby(table["episode"]).transform("min")
    finder = (table["sees_target"] & (since == 0)).groupby([table["episode"], table["agent"]]).transform("any")
    near = table.assign(who=np.where(finder, "finder", "others"), since_find=since)[since.abs() <= AROUND_FIND_STEPS]
    return means_by(near.astype({"since_find": int}), ["who", "since_find"], "send")


def message_similarities(decisions: Decisions, rng: np.random.Generator) -> pd.DataFrame:
    """The mean cosine between messages sent in two situations: as sent, and with the mean message taken away."""
    sent = decisions.table["send"].to_numpy()
    if decisions.messages is None or not sent.any():
        return pd.DataFrame()
    messages = decisions.messages[sent].astype(float)
    names, groups, counts = np.unique(_situations(decisions, rng)[sent], return_inverse=True, return_counts=True)
    first, second = np.indices((len(names), len(names))).reshape(2, -1)
    table = pd.DataFrame({"situation": names[first], "other": names[second], "messages": counts[first]})
    for column, vectors in (("cosine", messages), ("centred_cosine", messages - messages.mean(axis=0))):
        table[column] = cosine_similarities(vectors, groups, len(names)).ravel()
    return table[np.minimum(counts[first], counts[second]) >= FEWEST_MESSAGES]


def _situations(decisions: Decisions, rng: np.random.Generator) -> np.ndarray:
    table = decisions.table
    if "sees_target" not in table:
        return np.char.add("observation cluster ", clusters(decisions.observations, SITUATIONS, rng).astype(str))
    quarters = np.array(["top left", "top right", "bottom left", "bottom right"])[_regions(table, 2)]
    return np.char.add(np.where(table["sees_target"], "target, ", "none, "), quarters)


def _regions(table: pd.DataFrame, a_side: int) -> np.ndarray:
    """Equal cells over the area that the agents visit, numbered row by row."""
    places = table[["y_m", "x_m"]].to_numpy()
    shares = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    return np.minimum((shares * a_side).astype(int), a_side - 1) @ (a_side, 1)
