"""Settings as the user wrote them, in a file or with `--set`, with the place that each key came from."""

import copy
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from scenarios.errors import InputError, UnknownKeyError
from scenarios.explain import UNKNOWN_KEY, explain, shown
from scenarios.limits import MAX_FILE_BYTES, MAX_NESTING
from scenarios.yaml_text import dump_yaml, parse_yaml

__all__ = ["Document", "Override", "dump_yaml", "parse_count", "parse_overrides"]

Model = TypeVar("Model", bound=BaseModel)
_MOST_MESSAGES = 5


@dataclass(frozen=True)
class Override:
    """A value for one dotted key. `origin` names it in messages, and its plug-in paths are relative to `folder`."""

    key: str
    value: Any
    origin: str = "--set"
    folder: Path = field(default_factory=Path.cwd)


def parse_overrides(texts: Iterable[str] | None) -> list[Override]:
    """Read `--set` options of the form `a.b=value`, where the value is YAML."""
    overrides = []
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (equals and value and all(key.split("."))):
            raise InputError(f"--set {text}: expected KEY=VALUE, such as channel.mac.p=0.1")
        overrides.append(Override(key, _parse_value(value, f"--set: {key}")))
    return overrides


def parse_count(text: str | int, name: str) -> int:
    """Read a whole number of 0 or more from an option, as a file would: `1e6` and `300_000` are numbers."""
    value = _parse_value(str(text), name)
    if type(value) not in (int, float) or not 0 <= value < 2**63 or value != int(value):
        raise InputError(f"{name}: expected a whole number, 0 or more, such as 300000 or 1e6; got {shown(text)}")
    return int(value)


def _parse_value(text: str, place: str) -> Any:
    return parse_yaml(text.encode(errors="surrogateescape"), lambda line: place)[0]


class Document:
    """A mapping of settings that remembers where each key came from. Keys are dotted: `channel.mac.p`."""

    def __init__(self, data: Any, origin: str, folder: str | Path = ".") -> None:
        if not isinstance(data, dict):
            raise InputError(f"{origin}: expected a mapping of keys to values, got {shown(data)}")
        self.data: dict[str, Any] = copy.deepcopy(data)
        self._origin = origin
        self._folder = Path(folder).absolute()
        self._lines: dict[str, int] = {}
        self._overrides: list[Override] = []

    @classmethod
    def read(cls, path: str | Path) -> Self:
        try:
            with Path(path).open("rb") as file:
                text = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: cannot read it: {error.strerror}") from None
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES // 1024**2} MiB")
        data, lines = parse_yaml(text, lambda line: f"{path}:{line}")
        document = cls(data, str(path), Path(path).parent)
        document._lines = lines
        return document

    def to_json(self) -> str:
        """The document for another process, whose messages will then name the same files, lines and options."""
        overrides = [(override.key, override.origin, str(override.folder)) for override in self._overrides]
        data = dump_yaml(self.data)  # JSON would turn keys that are numbers into text
        return json.dumps([data, self._origin, str(self._folder), self._lines, overrides])

    @classmethod
    def from_json(cls, text: str) -> Self:
        data, origin, folder, lines, overrides = json.loads(text)
        document = cls(_parse_value(data, origin), origin, folder)
        document._lines = lines
        document._overrides = [Override(key, document.get(key), option, Path(at)) for key, option, at in overrides]
        return document

    def copy(self) -> Self:
        other = copy.copy(self)
        other.data, other._overrides = copy.deepcopy(self.data), list(self._overrides)
        return other

    def get(self, key: str) -> Any:
        """The value at `key`, or None."""
        value: Any = self.data
        for name in key.split(".") if key else ():
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def apply(self, override: Override) -> None:
        """Put the override's value at its key, in place of whatever was there."""
        *parents, last = override.key.split(".")
        if len(parents) >= MAX_NESTING:
            raise InputError(f"{override.origin}: nesting is deeper than the limit of {MAX_NESTING} levels")
        section = self.data
        for name in parents:
            if section.get(name) is None:
                section[name] = {}
            section = section[name]
            if not isinstance(section, dict):
                raise InputError(f"{override.origin}: {override.key}: {name} is {shown(section)} and has no keys")
        section[last] = copy.deepcopy(override.value)
        self._overrides.append(override)

    def where(self, key: str) -> str:
        """The file and line, or the option, that gave `key` or the section around it."""
        if override := self._override_of(key):
            return override.origin
        line_key = key
        while line_key and line_key not in self._lines:
            line_key = line_key.rpartition(".")[0]
        place = f"{self._origin}:{self._lines[line_key]}" if line_key else self._origin
        inside = dict.fromkeys(f"{o.origin} {o.key}" for o in self._overrides if _within(o.key, key))
        return f"{place} with {', '.join(inside)}" if inside else place

    def folder_of(self, key: str) -> Path:
        """The folder that a path at `key` is relative to."""
        override = self._override_of(key)
        return Path(override.folder) if override else self._folder

    def error(self, key: str, message: str) -> InputError:
        return InputError(": ".join(filter(None, (self.where(key), key, message))))

    def validate(self, model: type[Model], key: str = "", data: Any = None) -> Model:
        """Check the section at `key` (by default everything), or `data` standing in for it, against a model."""
        data = self.get(key) if data is None else data
        try:
            return model.model_validate(data)
        except ValidationError as error:
            faults = [(f"{key}.{inner}".strip("."), message) for inner, message in explain(error, model, data).items()]
        text = "\n".join(str(self.error(*fault)) for fault in faults[:_MOST_MESSAGES])
        unknown = [name for name, message in faults if message.startswith(UNKNOWN_KEY)]
        raise UnknownKeyError(text, unknown[0]) if unknown else InputError(text)

    def _override_of(self, key: str) -> Override | None:
        return next((override for override in reversed(self._overrides) if _within(key, override.key)), None)


def _within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")
