"""The figures of a behaviour report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from analysis.figures.chart import COLOURS, Chart, add_legend, category_ticks, grid, heat_map, label_panels

INBOXES = {"emptied": "emptied", "content": "content scrambled", "headers": "headers scrambled"}
PLACES = {"heard": "Agents that it heard", "heard_by": "Agents that heard it", "agent": "Agent"}
FEWEST_EPISODES = 5  # behind a point that is drawn
GREY = "#999999"


def information_bars(table: pd.DataFrame) -> Iterator[Chart]:
    signals = dict(iter(table.groupby("signal", sort=False)))
    figure, panels = grid([name.capitalize() for name in signals], (3.3, 2.6), share=False)
    handles = {}
    for axes, rows in zip(panels, signals.values(), strict=True):
        places = np.arange(len(rows))
        handles["measured"] = axes.bar(places - 0.2, rows["bits"], 0.4, color=COLOURS[0])
        handles["shuffled (95th percentile)"] = axes.bar(places + 0.2, rows["shuffled_p95_bits"], 0.4, color=GREY)
        category_ticks(axes, list(rows["subject"]))
        axes.set_ylim(0, max(axes.get_ylim()[1], 0.1))
        axes.grid(axis="y")
    label_panels(panels, "", "Mutual information (bits)")
    add_legend(figure, handles)
    yield Chart("information", "What the send bit and the clustered message say about the sender.", figure, table)


def send_rate_by_step(table: pd.DataFrame) -> Iterator[Chart]:
    figure, (axes,) = grid([""])
    _rate_line(axes, table, "step", COLOURS[0])
    label_panels([axes], "Step of the episode", "Send rate")
    yield Chart("send_rate_by_step", "The share of agents that send, in the episodes still going.", figure, table)


def send_rate_around_find(table: pd.DataFrame) -> Iterator[Chart]:
    if table.empty:
        return
    figure, (axes,) = grid([""])
    groups = zip(table.groupby("who"), COLOURS, strict=False)
    handles = {who: _rate_line(axes, rows, "since_find", colour) for (who, rows), colour in groups}
    axes.axvline(0, color=GREY, lw=0.8, zorder=0)
    label_panels([axes], "Steps since the first find", "Send rate")
    add_legend(figure, handles)
    caption = "The send rate around the first step at which an agent sees a target."
    yield Chart("send_rate_around_find", caption, figure, table)


def similarity_maps(table: pd.DataFrame) -> Iterator[Chart]:
    if table.empty:
        return
    figure, panels = grid(["As sent", "Less the mean message"], (4.4, 3.8))
    for axes, column in zip(panels, ("cosine", "centred_cosine"), strict=True):
        matrix = table.pivot(index="situation", columns="other", values=column)
        image = heat_map(axes, matrix, cmap="RdBu_r", vmin=-1, vmax=1, origin="upper")
    figure.colorbar(image, ax=panels, label="Mean cosine")
    caption = "How alike two messages are, by the situations of their senders."
    yield Chart("message_similarity", caption, figure, table)


def listening_bars(table: pd.DataFrame) -> Iterator[Chart]:
    figure, (changes, losses) = grid(["One step", "Whole episodes"], (3.3, 2.7), share=False)
    places = np.arange(len(table))
    handles = {
        "move or send bit": changes.bar(places - 0.2, table["action_change"], 0.4, color=COLOURS[0]),
        "move": changes.bar(places + 0.2, table["move_change"], 0.4, color=COLOURS[5]),
    }
    changes.set(ylabel="Share of actions that change", ylim=(0, 1))
    losses.bar(places, table["return_lost"], 0.6, yerr=table["return_lost_ci95"], capsize=3, color=COLOURS[1])
    losses.axhline(0, color="k", lw=0.8)
    losses.set_ylabel("Team return lost")
    for axes in (changes, losses):
        axes.set_xticks(places, [INBOXES[name].replace(" ", "\n") for name in table["inbox"]])
        axes.grid(axis="y")
    add_legend(figure, handles)
    yield Chart("listening", "What changes when the inbox is altered.", figure, table)


def credit_against_place(table: pd.DataFrame) -> Iterator[Chart]:
    names = {"credit": "dQ_tot/dQ_i", "relative": "Credit over the team's mean"}
    for measure, rows in table.groupby("measure", sort=False) if len(table) else ():
        figure, panels = grid([""] * len(PLACES), (2.4, 2.3))
        for axes, (place, label) in zip(panels, PLACES.items(), strict=True):
            line = _well_founded(rows[rows["place"] == place])
            axes.errorbar(line["value"], line["mean"], line["ci95"], fmt="o" if place == "agent" else "o-", capsize=2)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.set_xlabel(label)
            axes.margins(x=0.15)
            axes.grid(axis="y")
            if measure == "relative":
                axes.axhline(1, color=GREY, lw=0.8, zorder=0)
        panels[0].set_ylabel(names[measure])
        caption = f"{names[measure]}, against the agent's place in the graph that filled its inbox."
        yield Chart("credit" if measure == "credit" else "credit_relative", caption, figure, rows)


def _rate_line(axes: Axes, table: pd.DataFrame, x: str, colour: str) -> Line2D:
    rows = _well_founded(table)
    axes.fill_between(rows[x], rows["mean"] - rows["ci95"], rows["mean"] + rows["ci95"], color=colour, alpha=0.16, lw=0)
    axes.set_ylim(-0.03, 1.03)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y")
    return axes.plot(rows[x], rows["mean"], color=colour, marker="o" if len(rows) < 20 else None)[0]


def _well_founded(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["episodes"] >= min(FEWEST_EPISODES, rows["episodes"].max())]
