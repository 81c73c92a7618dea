"""Checks around a game that runs a user's code, so that its faults are reported where they arise."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from scenarios.errors import InputError, RunError
from scenarios.explain import shown
from scenarios.games.base import Game
from scenarios.limits import MAX_MOVES, MAX_NODES, MAX_STEP_LIMIT
from scenarios.plugins import describe_failure

# The type and axes of each array that a method returns. K may change from call to call.
_RESULTS: dict[str, list[tuple[type, tuple[str | int, ...]]]] = {
    "begin": [],
    "play": [(np.float32, ("W", "N")), (bool, ("W",))],
    "observe": [(np.float32, ("W", "N", "O"))],
    "state": [(np.float32, ("W", "N", "S"))],
    "action_mask": [(bool, ("W", "N", "moves"))],
    "alive": [(bool, ("W", "N"))],
    "positions_m": [(np.float32, ("W", "N", 2))],
    "obstacles": [(np.float32, ("W", "K", 5))],
    "landmarks_m": [(np.float32, ("W", "K", 2))],
    "sight": [(bool, ("W", "N", "N")), (np.float32, ("W", "N", "N", "O"))],
    "won": [(bool, ("W",))],
    "timed_out": [(bool, ("W",))],
}


def guard(game: Game) -> None:
    """Check the game's attributes, and make its methods return checked copies of the right type."""
    for name, most in {"agents": MAX_NODES, "moves": MAX_MOVES, "step_limit": MAX_STEP_LIMIT}.items():
        value = getattr(game, name, None)
        if not (isinstance(value, Integral) and 1 <= int(value) <= most):
            raise InputError(f"expected the game's {name} to be a whole number from 1 to {most:,}, got {shown(value)}")
        setattr(game, name, int(value))
    if not (isinstance(game.field_m, Real) and 0 < game.field_m < np.inf):
        raise InputError(f"expected the game's field_m to be more than 0, got {shown(game.field_m)}")
    game.field_m, game.mesh = float(game.field_m), [(int(i), int(j)) for i, j in game.mesh]
    if not all(0 <= agent < game.agents for pair in game.mesh for agent in pair):
        raise InputError(f"expected the game's mesh to pair agents from 0 to {game.agents - 1}")
    _refuse_hidden_methods(game)
    sizes = {"N": game.agents, "moves": game.moves}
    for name in _RESULTS:
        setattr(game, name, _guarded(game, name, sizes))


def _refuse_hidden_methods(game: Game) -> None:
    for name in _RESULTS:
        if not callable(getattr(game, name)):
            raise RunError(f"the game stores a value as self.{name}, which hides its method {name}(): rename the value")


def _guarded(game: Game, name: str, sizes: dict[Any, int]) -> Callable[..., Any]:
    method, results = getattr(game, name), _RESULTS[name]
    code = getattr(method, "__code__", None)
    where = f"{code.co_filename}:{code.co_firstlineno}: {name}" if code else name

    def checked(value: Any, dtype: type, axes: tuple[str | int, ...]) -> np.ndarray:
        array: Any = np.array([value] * game.worlds if axes == ("W",) and np.isscalar(value) else value, dtype)
        sizes.pop("K", None)
        sizes["W"] = game.worlds
        if array.ndim == len(axes):
            for axis, size in zip(axes, array.shape, strict=True):
                sizes.setdefault(axis, size if isinstance(axis, str) else axis)
        if array.shape != tuple(sizes.get(axis) for axis in axes):
            expected = ", ".join(
                f"{axis}={sizes[axis]}" if axis in sizes.keys() - {2, 5} else str(axis) for axis in axes
            )
            raise RunError(f"{where} returned shape {list(array.shape)}; expected [{expected}]")
        if "K" not in axes and not np.isfinite(array).all() and not np.isfinite(array[game.running]).all():
            raise RunError(f"{where} returned NaN or infinity")
        if name == "action_mask" and not (open_to := array.any(2)).all():
            if not open_to[game.alive() & game.running[:, None]].all():
                raise RunError(f"{where} leaves a living agent no move")
            array[..., 0] |= ~open_to
        return np.nan_to_num(array, copy=False) if "K" not in axes and not game.running.all() else array

    def call(*arguments: Any) -> Any:
        try:
            result = method(*arguments)
            if name in ("begin", "play"):
                _refuse_hidden_methods(game)
            if len(results) < 2:
                return checked(result, *results[0]) if results else None
            if not (isinstance(result, tuple | list) and len(result) == len(results)):
                raise RunError(f"{where} returned {type(result).__name__}; expected {len(results)} arrays")
            return tuple(checked(value, *expected) for value, expected in zip(result, results, strict=True))
        except (InputError, RunError):
            raise
        except (Exception, SystemExit) as error:
            raise RunError(f"the game failed in {name}: {describe_failure(error)}") from error

    return call
