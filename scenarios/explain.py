"""Pydantic's findings in a user's words: the key, what was expected and what was given."""

import difflib
import re
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "a mapping of keys to values",
    "float_type": "a number",
    "int_type": "a whole number",
    "list_type": "a list",
    "model_type": "a mapping of keys to values",
    "string_type": "text",
    "tuple_type": "a list",
    "greater_than": "more than {gt:,}",
    "greater_than_equal": "at least {ge:,}",
    "less_than": "less than {lt:,}",
    "less_than_equal": "at most {le:,}",
    "too_long": "at most {max_length:,} entries",
    "too_short": "at least {min_length:,} entries",
}
UNKNOWN_KEY = "unknown key."
_UNKNOWN_KEY_TYPES = ("extra_forbidden", "invalid_key")
_MOST_FINDINGS = 200
_SYNONYMS = {"bandwidth": "bitrate_mbps", "lr": "learning_rate"}


def explain(error: ValidationError, model: type[BaseModel], data: Any) -> dict[str, str]:
    """A message for each faulty dotted key. Unknown keys come first, since a misspelling explains what is missing."""
    by_path: dict[tuple[Any, ...], list[Any]] = {}
    for finding in sorted(error.errors(include_url=False)[:_MOST_FINDINGS], key=lambda f: f["type"] == "missing"):
        by_path.setdefault(_path(finding, data), []).append(finding)
    parents = {path[:-1] for path in by_path if path}  # their findings are a union's other branches
    return {
        ".".join(map(str, path)): _message(findings, path, model)
        for path, findings in by_path.items()
        if path not in parents
    }


def nearest(name: Any, choices: Iterable[str], noun: str = "keys") -> str:
    """The end of a message about an unknown name: the closest valid ones, then all of them."""
    choices = list(choices)
    meanings = {choice: choice for choice in choices} | {word: key for word, key in _SYNONYMS.items() if key in choices}
    matches = difflib.get_close_matches(str(name)[:100].lower(), meanings, n=3, cutoff=0.5)
    close = dict.fromkeys(meanings[match] for match in matches)
    guess = f"Did you mean {' or '.join(close)}? " if close else ""
    return f"{guess}Valid {noun}: {', '.join(choices) or 'none'}"


def shown(value: Any) -> str:
    """A short rendering of a user's value, with YAML's words."""
    if value is None or isinstance(value, bool):
        return {None: "nothing", True: "true", False: "false"}[value]
    return reprlib.repr(value)


def _path(finding: Any, data: Any) -> tuple[Any, ...]:
    """The finding's location, without the labels that pydantic adds for the branches of a union."""
    path = []
    for part in finding["loc"]:
        if (isinstance(data, dict) and part in data) or (isinstance(data, list) and part in range(len(data))):
            path.append(part)
            data = data[part]
    if finding["type"] == "missing" and type(finding["loc"][-1]) is str:
        path.append(finding["loc"][-1])
    if blamed := getattr(finding.get("ctx", {}).get("error"), "key", None):
        path.append(blamed)
    return tuple(path)


def _message(findings: list[Any], path: tuple[Any, ...], model: type[BaseModel]) -> str:
    for finding in findings:
        if finding["type"] in _UNKNOWN_KEY_TYPES:
            return f"{UNKNOWN_KEY} {nearest(finding['loc'][-1], _keys_at(model, path[:-1]))}"
        if finding["type"] == "missing":
            return "the list is too short" if type(finding["loc"][-1]) is int else "this key is required"
        if finding["type"] in ("value_error", "assertion_error"):
            return str(finding["ctx"]["error"])
    of_right_type = [finding for finding in findings if not finding["type"].endswith(("_type", "literal_error"))]
    expected = dict.fromkeys(map(_expected, of_right_type or findings))
    given = findings[0]["input"]
    quoted = isinstance(given, str) and re.fullmatch(r"-?\d+(\.\d*)?(e-?\d+)?|true|false", given)
    return (
        f"expected {' or '.join(expected)}, got {shown(given)}{', which is text: remove its quotes' if quoted else ''}"
    )


def _expected(finding: Any) -> str:
    if finding["type"] not in _EXPECTED:
        return finding["msg"].removeprefix("Input should be ")
    return _EXPECTED[finding["type"]].format(**finding.get("ctx", {})).removesuffix(".0")


def _keys_at(annotation: Any, path: tuple[Any, ...]) -> Iterator[str]:
    """The keys of the models that lie at `path` inside an annotation."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            key = field.alias or name
            if not path:
                yield key
            elif key in path:
                yield from _keys_at(field.annotation, tuple(p for p in path[path.index(key) + 1 :] if type(p) is str))
    for inner in get_args(annotation):
        yield from _keys_at(inner, path)
