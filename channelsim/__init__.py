"""A packet-level wireless simulator."""

from importlib import import_module
from typing import Any

_HOMES = {
    "check_scenario": "check",
    "measure": "measuring",
    "parallel_env": "parallel",
    "step_graphs": "graphs",
    "GameWorlds": "world",
}
__all__ = ["GameWorlds", "check_scenario", "measure", "parallel_env", "step_graphs"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that each command loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'channelsim' has no attribute {name!r}")
    return getattr(import_module(f"channelsim.{_HOMES[name]}"), name)
