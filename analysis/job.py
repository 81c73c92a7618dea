"""One run of a study, as plain data that can travel to a machine with another disk."""

import hashlib
import importlib.metadata
import importlib.util
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

Row = dict[str, int | float | None]
Files = dict[str, bytes]  # by relative path

_MODULE_PLUGIN = re.compile(r"([A-Za-z_][\w.]*):[\w.]+")


@cache
def product_version() -> str:
    return importlib.metadata.version("channelsim")


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """A plug-in file is named `plugins/NAME.py:function` throughout, and its text is in `plugins`."""

    id: str
    version: str
    task: str
    seed: int
    size: float  # seconds to measure, steps to train or episodes to evaluate
    scenario: dict[str, Any]
    plugins: dict[str, str]
    algorithm: str = ""
    learner: dict[str, Any] = {}
    trained: Files = {}  # the run to evaluate
    overrides: list[tuple[str, Any]] = []  # of the scenario that it was trained on


class Outcome(msgspec.Struct, omit_defaults=True):
    scores: Row = {}
    curve: list[Row] = []
    joint_actions: list[Row] = []
    files: Files = {}  # of a run folder that was made on another machine
    error: str = ""


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def installed_plugins(settings: Any) -> dict[str, str]:
    """A fingerprint of each module that the settings name as `module:name` or through an entry point."""
    found = {}
    for name in _texts(settings):
        if (match := _MODULE_PLUGIN.fullmatch(_entry_points().get(name, name))) and not match[1].endswith(".py"):
            with suppress(ImportError, ValueError, OSError):  # text that only looks like a plug-in's name
                if (spec := importlib.util.find_spec(match[1])) and spec.origin:
                    found[match[1]] = hashlib.sha256(Path(spec.origin).read_bytes()).hexdigest()
    return found


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        if not (path := folder / name).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{name} lies outside its run folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def run_files(folder: Path, names: Iterable[str]) -> Files:
    """Those of the named files that a run folder has, and its plug-ins."""
    paths = [*(folder / name for name in names), *sorted(folder.glob("plugins/*.py"))]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.exists()}


@cache
def _entry_points() -> dict[str, str]:
    points = importlib.metadata.entry_points()
    groups = (group for group in points.groups if group.startswith(("channelsim.", "marl.")))
    return {point.name: point.value for group in groups for point in points.select(group=group)}


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for inner in data.values() if isinstance(data, dict) else data:
            yield from _texts(inner)
