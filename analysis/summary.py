"""From single runs to the tables of a report. Every interval is over seeds, within one point."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis import statistics
from analysis.results import ARM_COLUMNS, FAILED, OK, PENDING, Results

Point = tuple[str, ...]  # the swept values, then the arm

DEFAULT_TARGET_SHARE = 0.8
DIFFERENCE_COLUMNS = ["arm", "against", "measure", "difference", "low", "high", "verdict"]


def seed_scores(results: Results) -> pd.DataFrame:
    """One row per point and seed. Evaluations of one trained policy are averaged: together they are one sample."""
    finished = results.finished.reindex(columns=[*results.point, "seed", *results.scores])
    return finished.groupby([*results.point, "seed"], sort=False, as_index=False).mean()


def summarise(results: Results, target: float | None) -> pd.DataFrame:
    """One row per point: counts of runs, then each score's mean and the half-width of its 95% interval."""
    runs, point = results.runs, results.point
    described = [name for name in (*ARM_COLUMNS, "steps") if name in runs and name != "arm"]
    counts = {"seeds": OK, FAILED: FAILED, PENDING: PENDING}
    seeds = {name: runs["seed"].where(runs["status"] == status) for name, status in counts.items()}
    points = runs.assign(**seeds).groupby(point, sort=False)
    summary = points[described].first().join(points[list(counts)].nunique())

    samples = seed_scores(results).drop(columns="seed")
    summary = summary.join(_intervals(samples, point))
    if target is not None:
        reached = results.finished[point].assign(steps_to_target=_steps_to_target(results, target))
        summary = summary.assign(target=target, reached=reached.groupby(point)["steps_to_target"].count())
        summary = summary.join(_intervals(reached, point))
    return summary.reset_index()


def choose_target(results: Results) -> float | None:
    """The study's own target, or else most of the way from the first evaluation to the best point's final score."""
    score = results.manifest.score
    if score not in results.curves or results.finished[score].isna().all():
        return None
    if results.manifest.target is not None:
        return results.manifest.target
    finals = results.finished.groupby(results.point)[score].mean()
    best = finals.min() if statistics.lower_is_better(score) else finals.max()
    start = results.curves.groupby("run")[score].first().median()
    return float(f"{start + DEFAULT_TARGET_SHARE * (best - start):.3g}")


def mean_curves(results: Results) -> pd.DataFrame:
    """Each point's learning curve. Seeds are evaluated at different step counts, so they meet on a common grid."""
    score, tables = results.manifest.score, []
    curves = _curves_by_run(results)
    for values, runs in results.finished.groupby(results.point, sort=False):
        own = [curves[run] for run in runs["run"] if run in curves]
        if not own:
            continue
        start, end = max(steps[0] for steps, _ in own), min(steps[-1] for steps, _ in own)
        grid = np.unique(np.linspace(start, end, max(len(steps) for steps, _ in own)).round())
        means, half_widths = np.transpose(
            [statistics.interval(at_step) for at_step in np.transpose([np.interp(grid, *curve) for curve in own])]
        )
        columns = {"bound": runs["bound"].iloc[0], "env_steps": grid, score: means, f"{score}_ci95": half_widths}
        tables.append(pd.DataFrame(dict(zip(results.point, values, strict=True)) | columns))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def differences(results: Results) -> pd.DataFrame:
    """Each pair of arms at each setting that they share, in the final score and in the area under the curve."""
    return pd.DataFrame(_differences(results), columns=[*results.manifest.keys, *DIFFERENCE_COLUMNS])


def _differences(results: Results) -> Iterator[list[Any]]:
    score = results.manifest.score
    samples = dict(iter(seed_scores(results).groupby(results.point, sort=False)))
    budgets = results.runs.reindex(columns=[*results.point, "steps"]).groupby(results.point)["steps"].first()
    steps = dict(zip(budgets.index.to_frame().itertuples(index=False, name=None), budgets, strict=True))
    for first, second, setting in _comparable(list(samples)):
        # Areas under curves of different lengths say nothing about which arm learns faster.
        for measure in [score, "auc"] if "auc" in results.scores and steps[first] == steps[second] else [score]:
            gap = statistics.difference(samples[first][measure], samples[second][measure])
            ends = gap.mean - gap.half_width, gap.mean + gap.half_width
            yield [*setting, first[-1], second[-1], measure, gap.mean, *ends, statistics.verdict(gap, score)]


def _comparable(points: list[Point]) -> Iterator[tuple[Point, Point, Point]]:
    """Two points of different arms, in the study's order, where one's setting is the other's but perhaps for blanks."""
    order = {point: place for place, point in enumerate(points)}
    shapes = dict.fromkeys((point[-1], tuple(map(bool, point[:-1]))) for point in points)
    pairs = {}
    for point, (arm, swept) in itertools.product(points, shapes):
        other = (*(value * kept for value, kept in zip(point, swept, strict=False)), arm)
        if arm != point[-1] and other in order:
            pairs[min(order[point], order[other]), max(order[point], order[other])] = point[:-1]
    return ((points[first], points[second], pairs[first, second]) for first, second in sorted(pairs))


def _intervals(samples: pd.DataFrame, point: list[str]) -> pd.DataFrame:
    groups = samples.groupby(point, sort=False)
    means, deviations, counts = groups.mean(), groups.std(), groups.count()
    columns = {}
    for name in means:
        columns[name] = means[name]
        columns[f"{name}_ci95"] = statistics.half_width(deviations[name], counts[name])
    return pd.DataFrame(columns, index=means.index)


def _curves_by_run(results: Results) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    score = results.manifest.score
    if score not in results.curves:
        return {}
    curves = results.curves.dropna(subset=score).groupby("run")
    return {run: (curve["env_steps"].to_numpy(), curve[score].to_numpy()) for run, curve in curves}


def _steps_to_target(results: Results, target: float) -> list[float]:
    curves, score = _curves_by_run(results), results.manifest.score
    runs = results.finished["run"]
    return [statistics.steps_to_reach(*curves[run], target, score) if run in curves else np.nan for run in runs]
