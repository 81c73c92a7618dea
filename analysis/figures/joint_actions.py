"""Which joint actions a team takes in a one-step game."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.figures.chart import Chart, grid, heat_map, wrapped
from analysis.figures.panels import pages
from analysis.results import Results

MOST_CELLS_A_SIDE = 256


def joint_action_maps(results: Results) -> Iterator[Chart]:
    """One seed a point: averaged over seeds, teams that each settle on another mode would seem to cover many."""
    if results.joint_actions.empty:
        return
    runs = results.finished[results.finished["run"].isin(results.joint_actions["run"])]
    shown = runs.drop_duplicates(results.point)[[*results.point, "seed", "run"]].merge(results.joint_actions, on="run")
    for page in pages(shown, ["arm", *results.manifest.keys]):
        figure, panels = grid(list(page.panels), (3.4, 3.1), share=False)
        for axes, rows in zip(panels, page.panels.values(), strict=True):
            moves = rows.filter(like="move_").dropna(axis=1)
            agents, half = moves.shape[1], (moves.shape[1] + 1) // 2
            # A point's own moves may not reach the highest one, so look at every run with as many agents.
            peers = results.joint_actions.filter(like="move_")
            count = int(peers[peers.count(axis=1) == agents].max().max()) + 1
            first, second = (_joined(part.astype(int)) for part in (moves.iloc[:, :half], moves.iloc[:, half:]))
            table = pd.crosstab(first, second, rows["share"], aggfunc="sum")
            if count**half <= MOST_CELLS_A_SIDE:
                table = table.reindex(index=_every(count, half), columns=_every(count, agents - half))
            image = heat_map(axes, table.fillna(0), numbers=len(table) <= 4, cmap="Blues", vmin=0, origin="upper")
            for axis, labels in ((axes.yaxis, table.index), (axes.xaxis, table.columns)):
                every = -(-len(labels) // 16)
                axis.set_ticks(np.arange(0, len(labels), every), labels[::every], size=7)
            axes.tick_params(axis="x", labelrotation=90 * (agents > 3))
            axes.spines[:].set(visible=True, color="#bbbbbb")
            axes.set(ylabel=_moves_of(range(half)), xlabel=_moves_of(range(half, agents)))
            axes.set_title(wrapped(f"{axes.get_title()}, seed {rows['seed'].iloc[0]}", 40))
            figure.colorbar(image, ax=axes, label="Share of episodes")
        caption = "Joint actions of each point's first seed, the first half of the agents against the second."
        yield Chart(f"joint_actions{page.suffix}", caption, figure, page.rows)


def _joined(moves: pd.DataFrame) -> pd.Series:
    return pd.Series([",".join(map(str, row)) for row in moves.to_numpy()], moves.index)


def _every(moves: int, agents: int) -> list[str]:
    return [",".join(map(str, row)) for row in itertools.product(range(moves), repeat=agents)]


def _moves_of(agents: range) -> str:
    return f"Moves of agents {', '.join(map(str, agents))}" if len(agents) != 1 else f"Move of agent {agents[0]}"
