"""An episode drawn as an animation, and as a strip of a few steps for a paper."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from PIL import Image

from analysis.figures.chart import COLOURS, OUTCOME_COLOURS, Chart, style
from analysis.replay import Scene, scene_table
from marl.storage import write_whole
from scenarios.command import say
from scenarios.errors import InputError

FRAME_MS, LAST_FRAME_MS = 450, 2000
TRAIL_STEPS = 8
STRIP_PANELS = 5
MOST_ANIMATED_STEPS = 300
MOST_NUMBERED = 30  # agents
AGENT, OBSTACLE, TARGET = COLOURS[0], "#8c8c8c", "#E69F00"
DELIVERED, LOST = OUTCOME_COLOURS["delivered"], OUTCOME_COLOURS["collision"]


class _Stage:
    """Draws scenes of one episode on one scale. Row 0 of a grid is at the top."""

    def __init__(self, scenes: list[Scene], field_m: float, width_inches: float) -> None:
        self.scenes = scenes
        marks = np.concatenate([part for s in scenes for part in (s.agents_m[s.alive], s.landmarks_m)])
        walls = np.concatenate([scene.obstacles[:, :4].reshape(-1, 2) for scene in scenes])
        room = max(field_m, float(np.ptp(marks, axis=0).max())) / 20
        points = np.concatenate([marks - room, marks + room, walls, [[0, 0], [field_m, field_m]]])
        self.low, self.high = points.min(axis=0), points.max(axis=0)
        self.span = float((self.high - self.low).max())
        self.agents = len(scenes[0].alive)
        self.radius = self.span * min(0.034, 0.18 / np.sqrt(self.agents))
        self.marker_pt = 2 * self.radius / self.span * width_inches * 72
        self.places = [self._apart(scene) for scene in scenes]

    def prepare(self, axes: Axes) -> None:
        low, high = self.low - self.span / 100, self.high + self.span / 100
        axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal", xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="#cccccc")

    def draw(self, axes: Axes, step: int, trail_steps: int) -> list[Artist]:
        scene, places = self.scenes[step], self.places[step]
        boxes = [Rectangle((x0, y0), x1 - x0, y1 - y0) for x0, y0, x1, y1, _ in scene.obstacles]
        trails = np.stack([earlier.agents_m for earlier in self.scenes[max(step - trail_steps, 0) : step + 1]], 1)
        size = self.marker_pt**2
        artists: list[Artist] = [
            axes.add_collection(PatchCollection(boxes, color=OBSTACLE, lw=1), autolim=False),
            axes.add_collection(LineCollection(list(trails[scene.alive]), color=AGENT, alpha=0.2, lw=2), autolim=False),
            _marks(axes, scene.landmarks_m, 6 * size, TARGET, marker="*", ec="k", lw=0.4, zorder=2),
            *self._links(axes, places, scene),
            _marks(axes, places[scene.sends], 1.9 * size, "none", ec=AGENT, lw=0.8, zorder=4, clip_on=False),
            _marks(axes, places[scene.alive], size, AGENT, ec="w", lw=0.5, zorder=4, clip_on=False),
        ]
        for agent in np.flatnonzero(scene.alive) if self.agents <= MOST_NUMBERED else ():
            look: dict[str, Any] = {"ha": "center", "va": "center_baseline", "size": 0.68 * self.marker_pt}
            artists.append(axes.text(places[agent, 0], places[agent, 1], str(agent), color="w", zorder=5, **look))
        axes.set_title(f"Step {scene.step}" + f": {scene.ending}" * bool(scene.ending))
        return artists

    def legend(self, figure: Figure, columns: int) -> None:
        handles: dict[str, Any] = {
            "delivered": Line2D([], [], color=DELIVERED),
            "lost": Line2D([], [], color=LOST, ls=":", marker="x"),
            "sending": Line2D([], [], ls="", marker="o", ms=9, mfc="none", mec=AGENT),
        }
        if any(len(scene.landmarks_m) for scene in self.scenes):
            handles["target"] = Line2D([], [], ls="", marker="*", ms=10, mfc=TARGET, mec="k", mew=0.4)
        if any(len(scene.obstacles) for scene in self.scenes):
            handles["obstacle"] = Patch(color=OBSTACLE)
        spacing: dict[str, Any] = {"columnspacing": 1, "handlelength": 1.4, "handletextpad": 0.4, "fontsize": 8}
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns, **spacing)

    def _links(self, axes: Axes, places: np.ndarray, scene: Scene) -> list[Artist]:
        """A lost frame's line stops short of its receiver, at a cross."""
        start, end = self._ends(places, scene.lost)
        end = start + 0.8 * (end - start)
        artists: list[Artist] = [
            axes.add_collection(
                LineCollection(list(np.stack([start, end], 1)), color=LOST, ls=":", lw=1), autolim=False
            ),
            _marks(axes, end, self.marker_pt**2 / 5, LOST, marker="x", lw=1.1, zorder=3),
        ]
        if scene.delivered.any():
            start, end = self._ends(places, scene.delivered)
            scale: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy"}
            shape: dict[str, Any] = {"width": self.radius / 5, "headwidth": 4.5, "color": DELIVERED, "zorder": 3}
            artists.append(axes.quiver(*start.T, *(end - start).T, **scale, **shape))
        return artists

    def _ends(self, places: np.ndarray, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From rim to rim, and a little to one side, so that the two directions of a pair both show."""
        receiver, sender = np.nonzero(links)
        along = places[receiver] - places[sender]
        length = np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-9)
        rim = along / length * np.minimum(1.3 * self.radius, length / 3)
        aside = along[:, ::-1] * (1, -1) / length * 0.4 * self.radius
        return places[sender] + rim + aside, places[receiver] - rim + aside

    def _apart(self, scene: Scene) -> np.ndarray:
        """Agents that share a spot stand in a ring around it."""
        _, spot, crowds = np.unique(scene.agents_m, axis=0, return_inverse=True, return_counts=True)
        spot = spot.reshape(-1)
        rank, crowd = np.tril(spot[:, None] == spot, -1).sum(1), crowds[spot]
        angle = 2 * np.pi * rank / crowd
        ring = np.where(crowd > 1, self.radius / np.sin(np.pi / np.maximum(crowd, 2)), 0)
        return scene.agents_m + ring[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def _marks(axes: Axes, points: np.ndarray, area_pt2: float, colour: str, **look: Any) -> Artist:
    return axes.scatter(points[:, 0], points[:, 1], s=area_pt2, c=colour, **look)


def write_replay(scenes: list[Scene], field_m: float, steps: list[int], folder: Path) -> list[Path]:
    """`steps` are those of the strip, if the user has chosen any."""
    last = len(scenes) - 1
    if max(steps, default=0) > last:
        raise InputError(f"--step {max(steps)}: this episode ends at step {last}")
    steps = sorted(set(steps or np.linspace(0, last, STRIP_PANELS).round().astype(int).tolist()))
    if last > MOST_ANIMATED_STEPS:
        say(f"The episode has {last:,} steps, and the GIF shows the first {MOST_ANIMATED_STEPS}.")
    folder.mkdir(parents=True, exist_ok=True)
    with style():
        write_whole(folder / "replay.gif", _animation(scenes[: MOST_ANIMATED_STEPS + 1], field_m))
        _strip(scenes, field_m, steps).save(folder)
    return [folder / name for name in ("replay.gif", "strip.png", "strip.pdf")]


def _animation(scenes: list[Scene], field_m: float) -> bytes:
    figure = Figure(figsize=(3.9, 4.4), dpi=100, layout="constrained")
    canvas, axes, stage = FigureCanvasAgg(figure), figure.subplots(), _Stage(scenes, field_m, 3.7)
    stage.prepare(axes)
    stage.legend(figure, 5)
    frames = []
    for step in range(len(scenes)):
        artists = stage.draw(axes, step, TRAIL_STEPS)
        canvas.draw()
        figure.set_layout_engine("none")
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
        for artist in artists:
            artist.remove()
    # One palette for all frames, so that a frame stores only what has changed.
    samples = np.concatenate([np.asarray(frame) for frame in frames[:: max(len(frames) // 8, 1)]])
    palette = Image.fromarray(samples).quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=[FRAME_MS] * len(rest) + [LAST_FRAME_MS], loop=0)
    return gif.getvalue()


def _strip(scenes: list[Scene], field_m: float, steps: list[int]) -> Chart:
    """Each panel's trails lead back to the panel before it."""
    figure = Figure(figsize=(max(1.8 * len(steps), 4), 2.3), layout="constrained")
    stage = _Stage(scenes, field_m, 1.7)
    panels = figure.subplots(1, len(steps), squeeze=False)[0]
    for axes, step, before in zip(panels, steps, [0, *steps], strict=False):
        stage.prepare(axes)
        stage.draw(axes, step, step - before)
    stage.legend(figure, 5)
    return Chart("strip", "", figure, scene_table(scenes))
