"""Overrides of a scenario. Each takes effect: it clears whatever in the file would hide or contradict it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from scenarios.document import Document, Override
from scenarios.errors import InputError
from scenarios.plugins import absolute_plugin

_RIVALS = {
    "channel.range_m": ["tx_power_dbm"],
    "channel.tx_power_dbm": ["range_m"],
    "channel.bitrate_mbps": ["frame_us"],
    "channel.header_bytes": ["frame_us"],
    "channel.preamble_us": ["frame_us"],
    "nodes.positions_m": ["count", "area_m", "loss_db"],
    "nodes.count": ["positions_m", "loss_db"],
    "nodes.loss_db": ["positions_m", "count", "area_m", "obstacles"],
    "traffic.to": ["receivers"],
}

# Keys that choose what the rest of their section means: the default choice, and the keys that suit every choice.
_CHOICES: dict[str, tuple[str | None, set[str]]] = {
    "game.kind": (None, set()),
    "traffic.kind": ("saturated", {"senders", "receivers", "to", "queue_frames"}),
    "channel.fading.kind": ("none", set()),
    "channel.mac.protocol": ("p_csma", set()),
}


def apply_overrides(document: Document, overrides: Sequence[Override]) -> None:
    """Apply overrides in order, to a document whose plug-in paths are absolute."""
    named: set[str] = set()  # keys that were overridden one by one, and so outlast a new choice
    for override in (part for whole in overrides for part in _split(whole)):
        if override.key.partition(".")[0] == "learner":
            raise InputError(f"{override.origin}: {override.key}: learner settings apply only to training")
        section_key = override.key.rpartition(".")[0]
        if _makes_choice(override):
            _keep_only(document, override.key, set(), named)
            for inner in _entries(override):
                document.apply(inner)
            continue
        if override.key in _CHOICES:
            default, common = _CHOICES[override.key]
            if absolute_plugin(str(override.value), override.folder) != (document.get(override.key) or default):
                _keep_only(document, section_key, common, named)
        document.apply(override)
        named.add(override.key)
        if override.value not in (None, "broadcast"):  # neither contradicts anything
            for rival in _RIVALS.get(override.key, ()):
                document.get(section_key).pop(rival, None)


def _makes_choice(override: Override) -> bool:
    """Whether the value is a whole section with its own `kind` or `protocol`, which replaces the old section."""
    return isinstance(override.value, dict) and any(inner.key in _CHOICES for inner in _entries(override))


def _entries(override: Override) -> Iterator[Override]:
    for name, value in override.value.items():
        yield replace(override, key=f"{override.key}.{name}", value=value)


def _split(override: Override) -> Iterator[Override]:
    """Any other mapping of names overrides the keys that it holds, and leaves their neighbours alone."""
    value = override.value
    if isinstance(value, dict) and value and all(_is_name(key) for key in value) and not _makes_choice(override):
        for inner in _entries(override):
            yield from _split(inner)
    else:
        yield override


def _is_name(key: Any) -> bool:
    return isinstance(key, str) and key.isidentifier()


def _keep_only(document: Document, section_key: str, common: set[str], named: set[str]) -> None:
    section = document.get(section_key)
    for name in list(section) if isinstance(section, dict) else ():
        if name not in common and not any(f"{key}.".startswith(f"{section_key}.{name}.") for key in named):
            del section[name]
