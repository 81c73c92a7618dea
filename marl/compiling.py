"""Numba's compiler, with its results kept on disk wherever there is a place to keep them."""

from collections.abc import Callable
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"fastmath": True, "nogil": True, "error_model": "numpy"}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # the install and the home folder are both read-only, so each run compiles for itself
        return njit(**_OPTIONS)(function)
