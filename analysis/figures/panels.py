"""How points are dealt out to panels and lines, so that no figure ever pools different settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd

from analysis.figures.chart import COLOURS, MARKERS, name_of

PANELS_PER_FIGURE = 12
BESIDE_SHADES = ["#CC79A7", "#D55E00", "#555555", "#E69F00"]  # colours that viridis lacks
BOUND_LOOKS = {"floor": {"ls": ":", "color": "#777777"}, "ceiling": {"ls": "--", "color": "#111111"}}


@dataclass
class Page:
    """The panels of one figure, by title."""

    suffix: str
    panels: dict[str, pd.DataFrame]

    @property
    def rows(self) -> pd.DataFrame:
        return pd.concat(self.panels.values()).drop_duplicates()


def pages(rows: pd.DataFrame, by: list[str]) -> Iterator[Page]:
    """A panel for each setting of the columns `by`. A row with a blank joins every panel that its other values fit."""
    settings = list(dict.fromkeys(map(tuple, rows[by].to_numpy())))
    general = [setting for setting in settings if "" in setting]
    covered = {s for s in general if any(s != other and _fits(s, other) for other in settings)}
    panels = {}
    for setting in settings:
        if setting not in covered:
            values = dict(zip(by, setting, strict=True))
            fits = (rows[by] == "") | (rows[by] == pd.Series(values, dtype=object))
            panels[describe(values, "\n" if len(by) > 2 else ", ")] = rows[fits.all(axis=1)]
    titles = list(panels)
    for page, start in enumerate(range(0, len(titles), PANELS_PER_FIGURE), start=1):
        suffix = f"-{page}" if len(titles) > PANELS_PER_FIGURE else ""
        yield Page(suffix, {title: panels[title] for title in titles[start : start + PANELS_PER_FIGURE]})


def describe(values: Mapping[str, str], joint: str = ", ") -> str:
    """Such as "clover, range_m = 30"."""
    parts = (value if key == "arm" else f"{key.rpartition('.')[2]} = {value}" for key, value in values.items() if value)
    return joint.join(parts)


def swept_in(rows: pd.DataFrame, keys: list[str]) -> list[str]:
    return [key for key in keys if (rows[key] != "").any()]


def ordered_values(column: pd.Series) -> list[str]:
    """Numbers in rising order; anything else in the study's own."""
    values = [value for value in column.unique() if value]
    return sorted(values, key=float) if are_numbers(values) else values


def are_numbers(values: list[str]) -> bool:
    return bool(pd.to_numeric(pd.Series(values), errors="coerce").notna().all())


class Lines:
    """Splits a panel's rows into lines. An arm keeps its look from panel to panel."""

    def __init__(self, arms: list[str], rows: pd.DataFrame, key: str | None = None) -> None:
        """With `key`, the one arm that sweeps it gets a line for each value."""
        self.arms, self.key = arms, key
        self.bounds = rows.groupby("bound")["arm"].nunique()
        self.values = ordered_values(rows[key]) if key else []
        self.title = name_of(key) if key and (rows[key] != "").all() else ""

    def split(self, rows: pd.DataFrame) -> Iterator[tuple[str, dict[str, Any], pd.DataFrame]]:
        """Each line's label, look and rows."""
        if self.key:
            shades = mpl.colormaps["viridis"](np.linspace(0, 0.85, len(self.values)))
            for index, (value, shade) in enumerate(zip(self.values, shades, strict=True)):
                if not (line := rows[rows[self.key] == value]).empty:
                    label = value if self.title else describe({self.key: value})
                    yield label, {"color": tuple(shade), "marker": MARKERS[index % len(MARKERS)], "ls": "-"}, line
            rows = rows[rows[self.key] == ""]
        for arm, line in rows.groupby("arm", sort=False):
            bound = line["bound"].iloc[0] if line["bound"].nunique() == 1 else ""
            index = self.arms.index(arm)
            colours = BESIDE_SHADES if self.key else COLOURS
            lap, place = divmod(index, len(colours))
            dashes = (0, (5, 1) + (1, 1) * lap) if lap else "-"  # once the colours run out, a dot more for each lap
            look: dict[str, Any] = {"color": colours[place], "marker": MARKERS[index % len(MARKERS)], "ls": dashes}
            if bound:  # one floor or ceiling has the same look in every figure; several need their arms' colours
                look |= BOUND_LOOKS[bound] if self.bounds[bound] == 1 else {"ls": BOUND_LOOKS[bound]["ls"]}
            yield arm if bound in arm else f"{arm} ({bound})", look, line


def line_key(rows: pd.DataFrame, keys: list[str]) -> str | None:
    """The key whose values become lines. Only where one arm is swept: otherwise the lines are the arms."""
    swept = rows[(rows[keys] != "").any(axis=1)]
    return keys[0] if keys and swept["arm"].nunique() == 1 else None


def _fits(general: tuple[str, ...], specific: tuple[str, ...]) -> bool:
    return all(value in ("", own) for value, own in zip(general, specific, strict=True))
