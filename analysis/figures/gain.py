"""The gain model's figures, each beside the measured points."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from analysis import statistics
from analysis.figures.chart import COLOURS, Chart, add_legend, grid, heat_map, label_panels, name_of
from analysis.gain_model import GainFit

HOPS, LOOKAHEAD = "learner.hops", "learner.lookahead"
SYMBOLS = {HOPS: "k", LOOKAHEAD: "l"}
LEGEND = {"measured, with its 95% interval": Line2D([], [], c="k", marker="o", ls=""), "fitted": Line2D([], [], c="k")}


def gain_figures(samples: pd.DataFrame, fit: GainFit, suffix: str) -> Iterator[Chart]:
    """`samples` has a row per run, with the two keys as numbers and its `score`."""
    gains = samples.assign(gain=samples["score"] - fit.baseline)
    means = gains.groupby([HOPS, LOOKAHEAD], as_index=False)["gain"].mean().rename(columns={"gain": "measured"})
    means["fitted"] = fit.gain(means[HOPS], means[LOOKAHEAD])
    for chart in (
        _surface(means),
        _whole_gain(gains, fit, HOPS, LOOKAHEAD),
        _whole_gain(gains, fit, LOOKAHEAD, HOPS),
        _contours(means, fit),
        _marginal_gains(gains, fit),
    ):
        chart.name += suffix
        yield chart


def _surface(means: pd.DataFrame) -> Chart:
    figure, panels = grid(["Fitted", "Measured"], (3.2, 2.8))
    values = means[["fitted", "measured"]].to_numpy()
    for axes, column in zip(panels, ("fitted", "measured"), strict=True):
        table = means.pivot(index=LOOKAHEAD, columns=HOPS, values=column)
        image = heat_map(axes, table, vmin=values.min(), vmax=values.max())
    label_panels(panels, name_of(HOPS), name_of(LOOKAHEAD))
    figure.colorbar(image, ax=panels, label="ΔJ(k, l)")
    return Chart("gain_surface", "The gain ΔJ(k, l) over the fitted level J0.", figure, means)


def _whole_gain(gains: pd.DataFrame, fit: GainFit, key: str, along: str) -> Chart:
    """What is gained from the smallest value of `key` to its largest, at each value of the other key."""
    low, high = gains[key].min(), gains[key].max()
    table = pd.DataFrame([_step(gains, fit, key, low, high, along, at) for at in sorted(gains[along].unique())])
    figure, (axes,) = grid([""])
    fine = np.linspace(gains[along].min(), gains[along].max())
    axes.plot(fine, _gain(fit, {key: high, along: fine}) - _gain(fit, {key: low, along: fine}), color=COLOURS[0])
    _measured(axes, table, along, COLOURS[0])
    label = f"ΔJ({high}, l) - ΔJ({low}, l)" if key == HOPS else f"ΔJ(k, {high}) - ΔJ(k, {low})"
    label_panels([axes], name_of(along), label)
    add_legend(figure, LEGEND)
    kind = "spatial" if key == HOPS else "temporal"
    return Chart(
        f"gain_{kind}", f"The {kind} gain: what raising {SYMBOLS[key]} from {low} to {high} brings.", figure, table
    )


def _contours(means: pd.DataFrame, fit: GainFit) -> Chart:
    total = fit.total_gain or 1.0
    shares = means.assign(measured=means["measured"] / total, fitted=means["fitted"] / total)
    figure, (axes,) = grid([""], (3.4, 2.9))
    hops, lookahead = np.meshgrid(*(np.linspace(means[key].min(), means[key].max()) for key in (HOPS, LOOKAHEAD)))
    values = shares[["measured", "fitted"]].to_numpy()
    scale = {"vmin": values.min(), "vmax": values.max()}
    contours = axes.contour(hops, lookahead, fit.gain(hops, lookahead) / total, 7, **scale)
    axes.clabel(contours, fontsize=7, colors="k")
    dots = axes.scatter(shares[HOPS], shares[LOOKAHEAD], 70, shares["measured"], ec="w", zorder=3, **scale)
    axes.set(xticks=means[HOPS].unique(), yticks=means[LOOKAHEAD].unique())
    axes.use_sticky_edges = False
    axes.margins(0.06)
    label_panels([axes], name_of(HOPS), name_of(LOOKAHEAD))
    figure.colorbar(dots, label="ΔJ / (As + At + Ast)")
    return Chart("gain_contours", "The share of the whole gain. Lines are fitted; dots are measured.", figure, shares)


def _marginal_gains(gains: pd.DataFrame, fit: GainFit) -> Chart:
    figure, panels = grid(["", ""], (3.2, 2.7))
    tables, handles = [], {}
    for axes, (key, other) in zip(panels, ((HOPS, LOOKAHEAD), (LOOKAHEAD, HOPS)), strict=True):
        values = sorted(gains[key].unique())
        ends = {"smallest": gains[other].min(), "largest": gains[other].max()}
        for (end, at), colour, shift in zip(ends.items(), COLOURS, (-0.05, 0.05), strict=False):
            steps = itertools.pairwise(values)
            table = pd.DataFrame([_step(gains, fit, key, low, high, other, at) for low, high in steps])
            (handles[f"other key at its {end}"],) = axes.plot(table["to"], table["fitted"], color=colour)
            _measured(axes, table, "to", colour, shift)
            tables.append(table)
        axes.set_xlabel(f"{name_of(key)}, after the step")
    panels[0].set_ylabel("Gain from one more step")
    add_legend(figure, handles | LEGEND)
    return Chart("gain_marginal", "Marginal gains: what each step up in k or l adds.", figure, pd.concat(tables))


def _step(gains: pd.DataFrame, fit: GainFit, key: str, low: int, high: int, other: str, at: int) -> dict[str, object]:
    before, after = (gains.loc[(gains[key] == value) & (gains[other] == at), "gain"] for value in (low, high))
    gap = statistics.difference(after, before)
    fitted = float(_gain(fit, {key: high, other: at}) - _gain(fit, {key: low, other: at}))
    step = {"key": key, "from": low, "to": high, other: at}
    return step | {"measured": gap.mean, "measured_ci95": gap.half_width, "fitted": fitted}


def _gain(fit: GainFit, values: dict[str, int | np.ndarray]) -> np.ndarray:
    return fit.gain(values[HOPS], values[LOOKAHEAD])


def _measured(axes: Axes, table: pd.DataFrame, x: str, colour: str, shift: float = 0) -> None:
    axes.errorbar(table[x] + shift, table["measured"], table["measured_ci95"], fmt="o", capsize=2, color=colour)
    axes.axhline(0, color="#bbbbbb", lw=0.8, zorder=0)
    axes.set_xticks(table[x])
