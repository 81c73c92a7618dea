"""What a reader must know before trusting a study's figures."""

from collections.abc import Iterator

import pandas as pd

from analysis.results import FAILED, PENDING, Results

ALMOST_NONE, ALMOST_ALL = 0.005, 0.995


def cautions(results: Results, summary: pd.DataFrame) -> Iterator[str]:
    statuses, score = results.runs["status"], results.manifest.score
    if failed := (statuses == FAILED).sum():
        yield f"{failed} of {len(statuses)} runs failed. They are listed with their errors, and count in no mean."
    if pending := (statuses == PENDING).sum():
        yield f"{pending} of {len(statuses)} runs have not finished. Run the study again to complete them."
    measured = summary[summary["seeds"] > 0]
    if measured.empty:
        return
    if measured[score].isna().all():
        yield f"No run gives a value for {score}. The scores are: {', '.join(results.scores[1:])}."
    if single := (measured["seeds"] == 1).sum():
        yield f"{single} of {len(summary)} points rest on one seed, so they have no interval."
    yield from _degenerate_graphs(measured)
    for key in results.manifest.keys:
        if _changes_nothing(results, key):
            yield f"{key} changes nothing here: each seed gives the same {score} at all of its values."


def _degenerate_graphs(points: pd.DataFrame) -> Iterator[str]:
    """The floor, the ceiling and silent teams are empty or full by design, and must not hide what the others share."""
    sending = points[points["send_rate"] > 0] if "send_rate" in points else points
    if sending.empty:
        yield "No agent sends at any point, so the graphs are empty and the channel plays no part."
        return
    real = sending[sending["bound"] == ""]
    judged = sending if real.empty else real
    delivery = judged.reindex(columns=["delivery_ratio"])["delivery_ratio"].fillna(0)
    where = "every point" if len(judged) == len(points) else "every point with a real protocol and a team that sends"
    ending = "A flat curve here is no finding about the channel."
    if (delivery < ALMOST_NONE).all():
        yield f"The graphs are empty at {where}: next to no frame is delivered. {ending}"
    elif (delivery > ALMOST_ALL).all():
        yield f"The graphs are full at {where}: next to every frame reaches all its receivers. {ending}"


def _changes_nothing(results: Results, key: str) -> bool:
    swept = results.finished[results.finished[key] != ""].dropna(subset=results.manifest.score)
    rest = [name for name in (*results.point, "seed", "eval_seed") if name != key and name in swept]
    counts = swept.groupby(rest)[[key, results.manifest.score]].nunique()
    return bool((counts[key] > 1).any() and (counts[results.manifest.score] == 1).all())
