"""A scenario: a game, or nodes with fixed traffic, and the channel that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator

from scenarios.channel import ChannelSettings
from scenarios.document import Document, Override
from scenarios.errors import InputError
from scenarios.explain import nearest
from scenarios.games import read_game
from scenarios.games.base import GameSettings
from scenarios.network import NodeSettings, TrafficSettings
from scenarios.overrides import apply_overrides
from scenarios.plugins import resolve_plugins
from scenarios.settings import SettingError, Settings

_BUNDLED = Path(__file__).with_name("bundled")


@dataclass(frozen=True)
class Scenario:
    """Checked settings. Either `game` is set, or both `nodes` and `traffic` are."""

    game: GameSettings | None
    nodes: NodeSettings | None
    traffic: TrafficSettings | None
    channel: ChannelSettings
    document: Document = field(compare=False, repr=False)

    def inputs(self) -> dict[str, Any]:
        """Every input as plain data, with defaults filled in and absolute plug-in paths. It reads back as it is."""
        sections = {name: getattr(self, name) for name in _Sections.model_fields}
        return {name: _written(section) for name, section in sections.items() if section is not None}


def _written(section: Settings) -> dict[str, Any]:
    """A user's game may have defaults that a file could not give, such as infinity. Those are left out."""
    data = section.model_dump(mode="json", by_alias=True, warnings=False)
    if isinstance(section, GameSettings):
        try:
            section.model_validate(data)
        except ValidationError as error:
            refused = {key for fault in error.errors() for key in fault["loc"][:1]} - section.model_fields_set
            return {key: value for key, value in data.items() if key not in refused}
    return data


class _Sections(Settings):
    game: dict[Any, Any] | None = None  # its keys depend on its kind
    nodes: NodeSettings | None = None
    traffic: TrafficSettings | None = None
    channel: ChannelSettings | None = None

    @model_validator(mode="after")
    def _game_or_nodes(self) -> Self:
        if self.game is None and self.nodes is None:
            raise ValueError("expected a game, or nodes and traffic")
        for name in ("nodes", "traffic"):
            if self.game is not None and getattr(self, name) is not None:
                raise SettingError(name, "expected either a game, or nodes and traffic; this scenario has a game")
        if self.nodes is not None and self.traffic is not None:
            try:
                self.traffic.check_nodes(self.nodes.size)
            except SettingError as error:
                raise SettingError(f"traffic.{error.key}", str(error)) from None
        return self


def bundled_scenarios() -> dict[str, str]:
    """The name of each bundled scenario, with its one-line description."""
    paths = sorted(_BUNDLED.glob("*.yaml"))
    return {path.stem: path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ") for path in paths}


def load_scenario(name_or_path: str | Path, overrides: Sequence[Override] = ()) -> Scenario:
    """Read a bundled scenario by its name, or a file by its path."""
    path, names = Path(name_or_path), bundled_scenarios()
    if str(name_or_path) in names and not path.is_file():
        path = _BUNDLED / f"{path}.yaml"
    elif not path.exists():
        raise InputError(f"{path}: no such file or bundled scenario. {nearest(path.stem, names, 'names')}")
    return read_scenario(Document.read(path), overrides)


def read_scenario(document: Document, overrides: Sequence[Override] = ()) -> Scenario:
    """Check a document, with the overrides applied to a copy of it."""
    document = document.copy()
    resolve_plugins(document)
    if overrides:
        apply_overrides(document, overrides)
        resolve_plugins(document)
    sections = document.validate(_Sections)
    return Scenario(
        game=None if sections.game is None else read_game(document),
        nodes=sections.nodes,
        traffic=sections.traffic or (TrafficSettings() if sections.nodes else None),
        channel=sections.channel or ChannelSettings(),
        document=document,
    )
