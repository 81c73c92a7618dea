"""A picture of the start of a run: who sent, who deferred and who collided."""

from collections import defaultdict
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from channelsim.ledger import Entry
from scenarios.errors import InputError

MOST_FRAMES = 48
COLOURS = {
    "deferring": "#bbbbbb",
    "delivered": "#0072b2",
    "collided": "#d55e00",
    "reached nobody": "#e6b800",
    "control frame": "#222222",
}


class Timeline:
    """An observer for `measure` that keeps the first transmissions."""

    def __init__(self, path: Path) -> None:
        formats = FigureCanvasBase.get_supported_filetypes()
        if path.suffix[1:].lower() not in formats:
            raise InputError(f"--plot {path}: expected a name that ends in .png, .pdf or .svg")
        self._path = path
        self._entries: list[Entry] = []
        self._next: dict[int, Entry] = {}  # each node's next data frame, which may already be deferring

    def __call__(self, entries: list[Entry]) -> None:
        room = MOST_FRAMES + 1 - len(self._entries)
        self._entries += entries[:room]
        for entry in entries[room:]:
            if entry[4]:
                self._next.setdefault(entry[1], entry)

    def save(self, title: str, nodes: int, duration_us: int, step_us: int | None) -> None:
        entries = self._entries[:MOST_FRAMES]
        # Nothing that starts before this is missing.
        until_us = max(self._entries[-1][0], entries[0][2]) if len(self._entries) > MOST_FRAMES else duration_us
        shown = list(range(nodes)) if nodes <= 20 else sorted({entry[1] for entry in entries}) or [0]
        bars: dict[tuple[int, str], list[tuple[float, float]]] = defaultdict(list)
        free_us: dict[int, int] = defaultdict(int)
        for start, sender, end, created, is_data, delivered, _, _, collided, _ in [
            *self._entries,
            *self._next.values(),
        ]:
            if sender not in shown:
                continue
            kind = "collided" if collided else "delivered" if delivered else "reached nobody"
            bars[sender, kind if is_data else "control frame"].append((start / 1e3, (end - start) / 1e3))
            if is_data:
                ready = max(created, free_us[sender])
                bars[sender, "deferring"].append((ready / 1e3, (start - ready) / 1e3))
                free_us[sender] = end

        figure = Figure(figsize=(11, 1.7 + 0.25 * len(shown)), layout="constrained")
        axes = figure.subplots()
        for (sender, kind), spans in bars.items():
            height, layer = (0.16, 1) if kind == "deferring" else (0.7, 2)
            edge = COLOURS[kind] if kind == "control frame" else "white"  # white would swallow so thin a bar
            place = (shown.index(sender) - height / 2, height)
            axes.broken_barh(spans, place, facecolor=COLOURS[kind], edgecolor=edge, linewidth=0.3, zorder=layer)
        if step_us and until_us <= 100 * step_us:
            axes.vlines([t / 1e3 for t in range(0, until_us, step_us)], -1, len(shown), "#888888", ":", lw=0.8)
        axes.set(xlim=(0, until_us / 1e3), ylim=(len(shown) - 0.4, -0.6), xlabel="Time (ms)", ylabel="Node")
        axes.set_yticks(range(len(shown)), map(str, shown))
        axes.xaxis.set_major_locator(MaxNLocator(12))
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(title, loc="left", parse_math=False)
        handles = [Patch(color=colour, label=kind) for kind, colour in COLOURS.items()]
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
        figure.savefig(self._path, dpi=150)
