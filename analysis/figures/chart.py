"""What all figures share: their look, their grid of panels and their three files."""

import io
import math
import re
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.rcsetup import cycler

from analysis.csv_tables import write_table
from marl.storage import write_whole

# Okabe and Ito's colours for colour-blind readers, then some of Paul Tol's.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933", "#555555"]
MARKERS = "osD^vPX"
OUTCOME_COLOURS = {
    "delivered": "#009E73",
    "too_weak": "#56B4E9",
    "half_duplex": "#CC79A7",
    "collision": "#D55E00",
    "expired": "#E69F00",
    "queue_full": "#332288",
    "dropped": "#555555",
}
NAMES = {
    "return_mean": "Team return",
    "length_mean": "Episode length (steps)",
    "success_rate": "Success rate",
    "send_rate": "Send rate",
    "delivery_ratio": "Delivery ratio",
    "goodput_mbps": "Goodput (Mb/s)",
    "delay_us_mean": "Mean delay (µs)",
    "age_of_information_us": "Age of information (µs)",
    "fairness": "Jain's fairness",
    "channel_use": "Channel use",
    "joint_entropy": "Joint-action entropy (nats)",
    "modes": "Modes",
    "auc": "Area under the curve",
    "channel.mac.p": "Access probability p",
    "channel.mac.protocol": "Protocol",
    "channel.range_m": "Range (m)",
    "channel.bitrate_mbps": "Bitrate (Mb/s)",
    "channel.payload_bytes": "Payload (bytes)",
    "nodes.count": "Nodes",
    "learner.hops": "Hops k",
    "learner.lookahead": "Lookahead l",
}
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # publishers refuse the default Type 3 fonts
    "text.parse_math": False,  # a $ in a user's label is a $
    "text.usetex": False,
}
DPI = 200
TICK_LETTERS = 28


@dataclass
class Chart:
    name: str
    caption: str
    figure: Figure
    data: pd.DataFrame

    def save(self, folder: Path) -> bytes:
        """Write the PNG, the PDF and the CSV behind them. Returns the PNG."""
        png, pdf = io.BytesIO(), io.BytesIO()
        self.figure.savefig(png, format="png", dpi=DPI)
        self.figure.set_layout_engine("none")  # the layout is half of the work, and it is done
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        write_whole(folder / f"{self.name}.png", png.getvalue())
        write_whole(folder / f"{self.name}.pdf", pdf.getvalue())
        write_table(folder / f"{self.name}.csv", self.data, digits=6)
        return png.getvalue()


def style() -> AbstractContextManager[None]:
    """Figures are made and saved inside this."""
    return mpl.rc_context(STYLE)


def grid(
    titles: Sequence[str], size: tuple[float, float] = (3.0, 2.5), *, columns: int = 3, share: bool = True
) -> tuple[Figure, list[Axes]]:
    """One titled panel of `size` inches for each title. With `share`, all have the same vertical scale."""
    columns = 2 if len(titles) == 4 and columns == 3 else min(columns, len(titles))
    rows = math.ceil(len(titles) / columns)
    width, height = size if len(titles) > 1 else (1.4 * size[0], 1.2 * size[1])
    figure = Figure(figsize=(columns * width + 0.5, rows * height + 0.2), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, sharey=share).flat)
    for spare in panels[len(titles) :]:
        spare.remove()
    for axes, title in zip(panels, titles, strict=False):
        axes.set_title(wrapped(title, int(13 * width)))
    return figure, panels[: len(titles)]


def label_panels(panels: list[Axes], x: str, y: str) -> None:
    """Name the axes, and make the figure taller by what slanted tick labels take."""
    slanted = [label.get_text() for label in panels[0].get_xticklabels() if label.get_rotation()]
    if slanted and isinstance(figure := panels[0].figure, Figure) and (layout := panels[0].get_gridspec()):
        figure.set_figheight(figure.get_figheight() + layout.nrows * 0.035 * min(max(map(len, slanted)), TICK_LETTERS))
    for axes in panels:
        axes.set_xlabel(x)
        if (place := axes.get_subplotspec()) and place.is_first_col():
            axes.set_ylabel(y)


def add_legend(figure: Figure, handles: dict[str, Any], title: str = "") -> None:
    """Put the legend to the right, and widen the figure so that the panels keep their size."""
    labels = [wrapped(label, 28) for label in handles]
    legend = figure.legend(handles.values(), labels, title=title, loc="outside right center", alignment="left")
    box = legend.get_window_extent()
    width, height = figure.get_size_inches()
    figure.set_size_inches(width + box.width / figure.dpi, max(height, box.height / figure.dpi + 0.2))


def heat_map(axes: Axes, table: pd.DataFrame, *, numbers: bool = True, **options: Any) -> AxesImage:
    """Draw a table as labelled cells, its first row at the bottom."""
    values = table.to_numpy(dtype=float)
    image = axes.imshow(values, **{"origin": "lower", "aspect": "auto", "interpolation": "none", **options})
    category_ticks(axes, list(map(str, table.columns)))
    axes.set_yticks(range(len(table)), [wrapped(str(name), 18) for name in table.index])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if numbers and max(values.shape) <= 8:
        for (row, column), value in np.ndenumerate(values):
            if not np.isnan(value):
                dark = np.dot(image.cmap(image.norm(value))[:3], (0.3, 0.6, 0.1)) < 0.5
                text = f"{value:.2f}" if abs(value) < 10 else f"{value:.1f}" if abs(value) < 100 else f"{value:.0f}"
                axes.text(column, row, text, ha="center", va="center", size=7, color="w" if dark else "k")
    return image


def category_ticks(axes: Axes, labels: list[str]) -> None:
    crowded = max(map(len, labels)) * len(labels) > 34
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(len(labels)), [wrapped(label, TICK_LETTERS) for label in labels], **slant)  # type: ignore[arg-type]


def name_of(column: str) -> str:
    return NAMES.get(column, column)


def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII)[:60]


def wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width, max_lines=4, placeholder="…") for line in text.splitlines())
