"""YAML text to plain data and back, by the rules of YAML 1.2: `5e-4` is a number, `no` is text, and keys are unique.

libyaml parses. The data is built here from its events, so that limits hold before any memory is spent.
"""

import codecs
import copy
import re
from collections.abc import Callable
from typing import Any

import yaml

from scenarios.errors import InputError
from scenarios.limits import MAX_NESTING, MAX_VALUES

_INTEGER = r"[-+]?[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(rf"(?P<integer>{_INTEGER})|(?:{_INTEGER}\.?|[-+]?[0-9]*\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 100
_WORDS = {
    spelling: value
    for word, value in {
        **dict.fromkeys(("", "~", "null")),
        "true": True,
        "false": False,
        ".nan": float("nan"),
        ".inf": float("inf"),
        "-.inf": float("-inf"),
    }.items()
    for spelling in (word, word.title(), word.upper())
}
_PLAIN_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "map", "seq"))}
_TEXT_TAG = "tag:yaml.org,2002:str"
_CHARACTERS_PER_VALUE = 100  # long text counts as many values, or aliases could multiply it without limit
_TOO_DEEP = f"nesting is deeper than the limit of {MAX_NESTING} levels"
_PASTED_SPACES = re.compile(r"(?<!\w)\xa0|\xa0(?!\w)")  # no-break spaces, where a web page shows YAML's own spaces
_HINTS = {"\t": "; indent with spaces, not tabs", "```": "; remove the code fence"}


def parse_yaml(data: bytes, place: Callable[[int], str]) -> tuple[Any, dict[str, int]]:
    """Return the data and the line of each dotted key. `place` names a line in error messages."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    text = data.decode(encoding, "replace")  # what cannot be decoded is refused later, unless it is in a comment
    builder = _Builder(_PASTED_SPACES.sub(" ", text), place)
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):
            raise InputError(f"{place(line)}: {_TOO_DEEP}") from None
        context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        source = "".join(text.splitlines()[line - 1 : line]).lstrip(" ")
        hint = "".join(hint for start, hint in _HINTS.items() if source.startswith(start))
        raise InputError(f"{place(line)}: not valid YAML: {error.problem}{hint or context}") from None
    except yaml.reader.ReaderError as error:
        line = len(text.encode()[: error.position + 1].splitlines())
        raise InputError(f"{place(line)}: expected text saved as UTF-8 ({error.reason})") from None


def dump_yaml(data: Any) -> str:
    """Text that reads back as `data`."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_row(self, row: Any) -> yaml.Node:
        flat = not any(isinstance(item, dict | list | tuple) for item in row)
        return self.represent_sequence("tag:yaml.org,2002:seq", row, flow_style=flat)


_Dumper.add_representer(list, _Dumper.represent_row)
_Dumper.add_representer(tuple, _Dumper.represent_row)
# Text such as "1e6" needs quotes, which the dumper's YAML 1.1 rules would leave out.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(f"(?:{_NUMBER.pattern})$"), list("+-.0123456789"))
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?\.(?i:nan|inf)$"), list("-."))


def _plain_scalar(text: str) -> Any:
    if len(text) <= _LONGEST_NUMBER and (number := _NUMBER.fullmatch(text)):
        return int(text) if number.lastgroup else float(text)
    return _WORDS.get(text, text)


class _Builder:
    def __init__(self, text: str, place: Callable[[int], str]) -> None:
        self.next_event = yaml.CSafeLoader(text).get_event
        self.place = place
        self.lines: dict[str, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its count of values, and its depth
        self.values = 0
        self.deepest = 0

    def refuse(self, event: Any, key: str, message: str) -> InputError:
        return InputError(": ".join(filter(None, (self.place(event.start_mark.line + 1), key, message))))

    def document(self) -> Any:
        data = None
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                value = self.value(event, "", 0)
                if data is not None and value is not None:
                    raise self.refuse(event, "", "expected one YAML document, found a second")
                data = value if data is None else data
        return data

    def spend(self, event: Any, key: str, values: int, depth: int) -> None:
        self.values += values
        if depth > self.deepest:
            self.deepest = depth
        if self.values > MAX_VALUES:
            raise self.refuse(event, key, f"more than the limit of {MAX_VALUES:,} values, with aliases expanded")
        if depth > MAX_NESTING:
            raise self.refuse(event, "", _TOO_DEEP)

    def value(self, event: Any, key: str, depth: int) -> Any:
        if event.anchor is None:
            return self.literal(event, key, depth)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refuse(event, key, f"the alias *{event.anchor} needs a complete anchor before it")
            value, values, height = self.anchors[event.anchor]
            self.spend(event, key, values, depth + height)
            return copy.deepcopy(value)
        values, deepest, self.deepest = self.values, self.deepest, depth
        value = self.literal(event, key, depth)
        self.anchors[event.anchor] = value, self.values - values, self.deepest - depth
        self.deepest = max(self.deepest, deepest)
        return value

    def literal(self, event: Any, key: str, depth: int) -> Any:
        text = getattr(event, "value", "")
        self.spend(event, key, 1 + (len(key) + len(text)) // _CHARACTERS_PER_VALUE, depth)
        if "\N{REPLACEMENT CHARACTER}" in text:
            raise self.refuse(event, key, "expected text saved as UTF-8")
        if event.tag not in _PLAIN_TAGS and event.tag != _TEXT_TAG:
            raise self.refuse(event, key, f"expected a plain value, got the tag {event.tag}")
        if type(event) is yaml.ScalarEvent:
            return text if event.style or event.tag == _TEXT_TAG else _plain_scalar(text)
        if type(event) is yaml.SequenceStartEvent:
            return self.sequence(key, depth + 1)
        return self.mapping(key, depth + 1)

    def sequence(self, key: str, depth: int) -> list[Any]:
        items: list[Any] = []
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            item_key = key
            if type(event) is not yaml.ScalarEvent:  # a matrix would otherwise need a line for every number
                item_key = f"{key}.{len(items)}"
                self.lines[item_key] = event.start_mark.line + 1
            items.append(self.value(event, item_key, depth))
        return items

    def mapping(self, key: str, depth: int) -> dict[Any, Any]:
        items: dict[Any, Any] = {}
        merged: dict[Any, Any] = {}
        first_lines: dict[Any, int] = {}
        inner_key = key
        event: Any = None
        while type(name_event := self.next_event()) is not yaml.MappingEndEvent:
            if type(name_event) is not yaml.ScalarEvent or len(name_event.value) > 200:
                raise self.refuse(name_event, key, "expected a name or a number as a key")
            previous, event = event, self.next_event()
            if _split_by_comma(previous, name_event, event):
                got = f"{previous.value},{name_event.value}"
                raise self.refuse(event, inner_key, f"expected a number with a decimal point and no comma, got {got}")
            name = self.value(name_event, key, depth)
            inner_key = f"{key}.{name}" if key else str(name)
            if name in items:
                raise self.refuse(name_event, inner_key, f"repeated key, first given on line {first_lines[name]}")
            first_lines[name] = self.lines[inner_key] = name_event.start_mark.line + 1
            value = self.value(event, inner_key, depth)
            if name != "<<":
                items[name] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self.refuse(event, inner_key, "expected a mapping to merge")
                merged = source | merged
        return merged | items


def _split_by_comma(before: Any, name: Any, after: Any) -> bool:
    """Whether YAML has read `{p: 0,3}` as `p: 0` and a key `3` without a value."""
    scalars = type(before) is type(after) is yaml.ScalarEvent
    return scalars and not after.value and before.value[-1:].isdigit() and name.value[:1].isdigit()
