"""Scores against training steps, against each swept setting, and arm beside arm."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullLocator

from analysis.figures.chart import (
    Chart,
    add_legend,
    category_ticks,
    grid,
    heat_map,
    label_panels,
    name_of,
    slug,
    wrapped,
)
from analysis.figures.panels import Lines, are_numbers, line_key, ordered_values, pages, swept_in
from analysis.statistics import lower_is_better

HEAT_MAPS = 3  # pairs of keys; with many keys the rest would bury the report
THEORY: dict[str, Any] = {"marker": "x", "ls": "-.", "lw": 0.8, "ms": 7, "mew": 0.8, "zorder": 3}
THEORY_POINTS: dict[str, Any] = THEORY | {"ls": "none"}


def learning_curves(curves: pd.DataFrame, arms: list[str], keys: list[str], score: str) -> Iterator[Chart]:
    """One figure for each set of keys that are swept together. Arms that sweep fewer of them appear in each."""
    swept = [frozenset(key for key in keys if row[key]) for row in curves.to_dict("records")]
    widest = [own for own in dict.fromkeys(swept) if not any(own < other for other in set(swept))]
    for number, together in enumerate(widest, start=1):
        rows = curves[[own <= together for own in swept]]
        name = f"learning_{number}" if len(widest) > 1 else "learning"
        yield from _learning_curves(name, rows, arms, [key for key in keys if key in together], score)


def _learning_curves(name: str, curves: pd.DataFrame, arms: list[str], keys: list[str], score: str) -> Iterator[Chart]:
    key = line_key(curves, keys)
    lines = Lines(arms, curves, key)
    for page in pages(curves, [other for other in keys if other != key]):
        figure, panels = grid(list(page.panels))
        handles = {}
        for axes, rows in zip(panels, page.panels.values(), strict=True):
            for label, look, line in lines.split(rows):
                if line["env_steps"].max() < rows["env_steps"].max() / 20:  # a scripted baseline, run only briefly
                    handles[label] = _reference(axes, line.iloc[-1], score, look)
                    continue
                steps, mean, half_width = line["env_steps"], line[score], line[f"{score}_ci95"]
                (handles[label],) = axes.plot(steps, mean, color=look["color"], ls=look["ls"])
                _keep_bands_from_ruling(axes, steps, mean - half_width, mean + half_width, look["color"])
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.locator_params(axis="x", nbins=5)
            axes.grid(axis="y")
            axes.margins(x=0, y=0.15)
        label_panels(panels, "Environment steps", name_of(score))
        add_legend(figure, handles, lines.title)
        caption = f"{name_of(score)} during training. Lines are means over seeds, and bands are 95% intervals."
        yield Chart(name + page.suffix, caption, figure, page.rows)


def score_against(summary: pd.DataFrame, arms: list[str], keys: list[str], x: str, score: str) -> Iterator[Chart]:
    others = [key for key in swept_in(summary[summary[x] != ""], keys) if key != x]
    unrelated = [key for key in keys if key != x and key not in others]
    points = summary[(summary[unrelated] == "").all(axis=1)].dropna(subset=score)
    if not (values := ordered_values(points[x])):
        return
    key = line_key(points, [*others, x]) if others else None
    lines, theory = Lines(arms, points, key), f"theory_{score}"
    for page in pages(points, [other for other in others if other != key]):
        figure, panels = grid(list(page.panels))
        handles: dict[str, Any] = {}
        closed_form = {}
        for axes, rows in zip(panels, page.panels.values(), strict=True):
            places = _place_values(axes, values)
            drawn = list(lines.split(rows))
            for index, (label, look, line) in enumerate(drawn):
                if (line[x] == "").all():
                    handles[label] = _reference(axes, line.iloc[0], score, look)
                    continue
                line = line.assign(place=line[x].map(places)).sort_values("place")
                if not are_numbers(values):  # categories are not joined, and their points stand side by side
                    look = look | {"ls": "none"}
                    line["place"] += 0.6 * ((index + 0.5) / len(drawn) - 0.5)
                handles[label] = axes.errorbar(line["place"], line[score], line[f"{score}_ci95"], capsize=2, **look)[0]
                if theory in line and line.loc[line["bound"] == "", theory].notna().any():
                    marks = THEORY if are_numbers(values) else THEORY_POINTS
                    axes.plot(line["place"], line[theory], color=look["color"], **marks)
                    closed_form = {"closed form": Line2D([], [], color="k", **THEORY)}
            axes.grid(axis="y")
        panels[0].set_ylim(_possible(panels[0].get_ylim(), score))
        label_panels(panels, name_of(x), name_of(score))
        if len(handles | closed_form) > 1:
            add_legend(figure, handles | closed_form, lines.title)
        caption = f"{name_of(score)} against {x}: means over seeds, with 95% intervals."
        yield Chart(f"{slug(score)}-{slug(x)}{page.suffix}", caption, figure, _behind(page.rows, keys, score))


def arms_side_by_side(summary: pd.DataFrame, seeds: pd.DataFrame, arms: list[str], score: str) -> Iterator[Chart]:
    """For a study that sweeps nothing."""
    points = summary.dropna(subset=score)
    if points.empty:
        return
    figure, (axes,) = grid([""], (3.8, 0.6 + 0.25 * len(points)))
    labels, theory = [], f"theory_{score}"
    for row, (label, look, point) in enumerate(Lines(arms, points).split(points)):
        samples = seeds.loc[seeds["arm"] == point["arm"].iloc[0], score]
        axes.plot(samples, np.full(len(samples), row + 0.22), "|", color=look["color"], alpha=0.7)
        axes.errorbar(point[score], [row], xerr=point[f"{score}_ci95"], fmt="o", capsize=3, color=look["color"])
        labels.append(wrapped(label, 34))
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=name_of(score), ylim=(len(labels) - 0.4, -0.6))
    axes.grid(axis="x")
    if theory in points and points[theory].notna().any():
        marks = axes.plot(points[theory], range(len(points)), color="k", **THEORY_POINTS)
        add_legend(figure, {"closed form": marks[0]})
    axes.set_xlim(_possible(axes.get_xlim(), score))
    caption = f"{name_of(score)} by arm: means with 95% intervals, and a tick for each seed."
    yield Chart(f"{slug(score)}-arms", caption, figure, _behind(points, [], score))


def heat_maps(summary: pd.DataFrame, keys: list[str], score: str) -> Iterator[Chart]:
    summary = summary.dropna(subset=score)
    both = {pair: summary[(summary[list(pair)] != "").all(axis=1)] for pair in itertools.combinations(keys, 2)}
    grids = [(pair, points) for pair, points in both.items() if (points[list(pair)].nunique() > 1).all()]
    for (x, y), points in grids[:HEAT_MAPS]:
        by = ["arm"] * (points["arm"].nunique() > 1) + [key for key in swept_in(points, keys) if key not in (x, y)]
        colours = "viridis_r" if lower_is_better(score) else "viridis"
        for page in pages(points, by):
            figure, panels = grid(list(page.panels))
            for axes, rows in zip(panels, page.panels.values(), strict=True):
                table = rows.pivot(index=y, columns=x, values=score)
                table = table.reindex(index=ordered_values(points[y]), columns=ordered_values(points[x]))
                image = heat_map(axes, table, cmap=colours, vmin=points[score].min(), vmax=points[score].max())
            label_panels(panels, name_of(x), name_of(y))
            figure.colorbar(image, ax=panels, label=name_of(score), aspect=25)
            caption = f"{name_of(score)} over {x} and {y}: means over seeds. Lighter is better."
            yield Chart(f"heatmap-{slug(x)}-{slug(y)}{page.suffix}", caption, figure, _behind(page.rows, keys, score))


def _place_values(axes: Axes, values: list[str]) -> dict[str, float]:
    """Set up the horizontal axis, and say where on it each value stands."""
    if not are_numbers(values):
        category_ticks(axes, values)
        axes.set_xlim(-0.5, len(values) - 0.5)
        return {value: float(place) for place, value in enumerate(values)}
    places = np.array(values, dtype=float)
    spaced = places
    if len(places) > 2 and places[0] > 0 and _smallest_gap(np.log(places)) > 2 * _smallest_gap(places):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        spaced = np.log(places)
    # A tick for each value, but none that would run into the one before it.
    ticks = [0]
    for index in range(1, len(values)):
        if spaced[index] - spaced[ticks[-1]] > np.ptp(spaced) * (len(values[index]) + len(values[ticks[-1]]) + 1) / 64:
            ticks.append(index)
    axes.set_xticks(places[ticks], [values[index] for index in ticks])
    return dict(zip(values, places, strict=True))


def _possible(limits: tuple[float, float], score: str) -> tuple[float, float]:
    """The interval of a share over few seeds may reach far beyond 0 and 1, and its axis need not follow."""
    is_share = score.endswith(("_rate", "_ratio")) or score.startswith("lost_")
    return (max(limits[0], -0.03), min(limits[1], 1.03)) if is_share else limits


def _smallest_gap(places: np.ndarray) -> float:
    return float(np.diff(places).min() / np.ptp(places))


def _reference(axes: Axes, point: pd.Series, score: str, look: dict[str, Any]) -> Line2D:
    """A level line, for an arm that does not vary along the horizontal axis."""
    mean, half_width = point[score], point[f"{score}_ci95"]
    if not np.isnan(half_width):
        axes.axhspan(mean - half_width, mean + half_width, color=look["color"], alpha=0.1, lw=0)
    return axes.axhline(mean, color=look["color"], ls="-." if look["ls"] == "-" else look["ls"], lw=1.2)


def _keep_bands_from_ruling(axes: Axes, steps: pd.Series, low: pd.Series, high: pd.Series, colour: Any) -> None:
    """Draw a band without letting it set the scale: with few seeds, one wide spot would flatten every curve."""
    limits = axes.dataLim.frozen()
    axes.fill_between(steps, low, high, color=colour, alpha=0.16, lw=0)
    axes.dataLim.set(limits)


def _behind(points: pd.DataFrame, keys: list[str], score: str) -> pd.DataFrame:
    return points.filter([*keys, "arm", "seeds", score, f"{score}_ci95", f"theory_{score}"])
