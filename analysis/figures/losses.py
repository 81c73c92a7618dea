"""What became of the frames."""

from collections.abc import Iterator

import pandas as pd

from analysis.figures.chart import OUTCOME_COLOURS, Chart, add_legend, category_ticks, grid, label_panels, name_of
from analysis.figures.panels import ordered_values, pages, swept_in

COLUMNS = {cause: "delivery_ratio" if cause == "delivered" else f"lost_{cause}" for cause in OUTCOME_COLOURS}


def loss_causes(summary: pd.DataFrame, keys: list[str]) -> Iterator[Chart]:
    summary = summary[summary["bound"] == ""]
    shares = {cause: column for cause, column in COLUMNS.items() if column in summary and summary[column].sum() > 0}
    points = summary[summary[list(shares.values())].sum(axis=1) > 0]
    if points.empty:
        return
    # Each arm's bars run along the first key that it sweeps. Arms that sweep nothing stand together.
    along = [next((key for key in keys if point[key]), "arm") for _, point in points.iterrows()]
    for number, (x, group) in enumerate(points.groupby(pd.Series(along, points.index), sort=False), start=1):
        by = ["arm"] * (x != "arm" and points["arm"].nunique() > 1) + [key for key in swept_in(group, keys) if key != x]
        values = list(group[x]) if x == "arm" else ordered_values(group[x])
        for page in pages(group, by):
            figure, panels = grid(list(page.panels), (max(2.8, 0.3 * len(values)), 2.2))
            handles = {}
            for axes, rows in zip(panels, page.panels.values(), strict=True):
                bars = rows.set_index(x)[list(shares.values())].reindex(values).fillna(0)
                bottoms = bars.cumsum(axis=1) - bars
                for cause, column in shares.items():
                    look = {"bottom": bottoms[column], "color": OUTCOME_COLOURS[cause], "width": 0.75}
                    handles[cause.replace("_", " ")] = axes.bar(range(len(values)), bars[column], **look)
                category_ticks(axes, values)
                axes.set_ylim(0, 1)
            label_panels(panels, "" if x == "arm" else name_of(x), "Share of pairs")
            add_legend(figure, dict(reversed(handles.items())))
            name = f"losses{f'_{number}' * (number > 1)}{page.suffix}"
            caption = "The outcome of each (frame, receiver) pair: mean shares over seeds."
            yield Chart(name, caption, figure, page.rows[[*keys, "arm", *shares.values()]])
