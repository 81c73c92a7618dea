"""A run's own learning curves."""

import io
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from marl.scores import Scores

_PANELS: dict[str, dict[str, str | None]] = {
    "Team return": {"return_mean": None},
    "Episode length (steps)": {"length_mean": None},
    "Share": {"success_rate": "success", "send_rate": "sent", "delivery_ratio": "delivered"},
}


def curves_png(rows: Sequence[Scores], title: str) -> bytes:
    figure = Figure(figsize=(10, 3.1), dpi=110, layout="constrained")
    figure.suptitle(title, parse_math=False)
    for axes, (label, lines) in zip(figure.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
        for key, name in lines.items():
            points = [(row["env_steps"], row[key]) for row in rows if row[key] is not None]
            if points:
                axes.plot(*zip(*points, strict=True), marker=".", label=name)
        axes.set(xlabel="Environment steps", ylabel=label)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    axes.set_ylim(-0.03, 1.03)
    axes.legend(fontsize="small")
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
