"""One self-contained HTML page of notes, figures and tables."""

import base64
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

import jinja2
import pandas as pd

from analysis.figures.chart import DPI, Chart, style
from marl.storage import write_whole


@dataclass
class Section:
    heading: str
    text: str = ""
    tables: list[pd.DataFrame] = field(default_factory=list)  # of text
    charts: Iterable[Chart] = ()  # best lazy: they are drawn in the page's style, and one at a time


def write_page(path: Path, title: str, subtitle: str, notes: list[str], sections: Iterable[Section]) -> None:
    """Write the page, and each figure's files into `figures` beside it. Sections with nothing to show are left out."""
    folder = path.with_name("figures")
    folder.mkdir(parents=True, exist_ok=True)
    with style():
        drawn = [(section, [_saved(chart, folder) for chart in section.charts]) for section in sections]
    _remove_stale(path, {figure["name"] for _, figures in drawn for figure in figures})
    source = (resources.files("analysis") / "page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    shown = [(section, figures) for section, figures in drawn if figures or section.tables]
    write_whole(path, template.render(title=title, subtitle=subtitle, notes=notes, sections=shown).encode())


def number(value: float, half_width: float = math.nan) -> str:
    """Such as "18.71 ± 0.58": four digits at most, and the interval to the same place."""
    if math.isnan(value):
        return ""
    size = max(abs(value), 0 if math.isnan(half_width) else half_width)
    decimals = min(6, max(0, 3 - math.floor(math.log10(size)) - (size < 1))) if size > 1e-9 else 0
    return " ± ".join(f"{part:z,.{decimals}f}" for part in (value, half_width) if not math.isnan(part))


def _saved(chart: Chart, folder: Path) -> dict[str, object]:
    png = base64.b64encode(chart.save(folder)).decode()
    width_px = round(chart.figure.get_figwidth() * DPI * 0.6)
    return {"name": chart.name, "caption": chart.caption, "png": png, "width_px": width_px}


def _remove_stale(page: Path, names: set[object]) -> None:
    """The earlier page's figures would pass for current ones. Any that it does not name are the user's."""
    earlier = page.read_text(encoding="utf-8", errors="replace") if page.exists() else ""
    for name in set(re.findall(r"Files: <code>figures/([\w.-]+)</code>", earlier)) - names:
        for kind in ("png", "pdf", "csv"):
            (page.parent / "figures" / f"{name}.{kind}").unlink(missing_ok=True)
