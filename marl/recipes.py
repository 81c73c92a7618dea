"""The defaults that depend on the game."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from marl.presets import Preset


class Recipe(NamedTuple):
    steps: int = 300_000
    any: Mapping[str, Any] = {}
    value: Mapping[str, Any] = {}
    policy: Mapping[str, Any] = {}
    silent_value: Mapping[str, Any] = {}  # on top of `value`, for the presets that never send

    def settings(self, preset: Preset) -> dict[str, Any]:
        silent = preset.family == "value" and preset.settings.get("encoder") == "none"
        return {**self.any, **getattr(self, preset.family, {}), **(self.silent_value if silent else {})}


_GRID_POLICY = {"learning_rate": 2e-3}
# Silent predators do best on one common sweep of the grid, which any random move spoils.
_COMMON_SWEEP = {"agent_id": False, "learning_rate": 4e-3, "epsilon_final": 0.02}
_LONG_SEARCH = Recipe(
    steps=1_000_000,
    any={"worlds": 128},
    value={"steps_per_update": 300, "batch_episodes": 32, "buffer_episodes": 4000, "epsilon_steps": 150_000},
    policy=_GRID_POLICY,
)
_ONE_STEP = Recipe(
    steps=40_000,
    any={"worlds": 256, "eval_episodes": 256, "final_episodes": 4096},
    value={"steps_per_update": 64, "batch_episodes": 64, "epsilon_steps": 10_000},
    policy={"encoder": "none", "steps_per_update": 256, "entropy_bonus": 0.1, "learning_rate": 1.5e-3},
)

RECIPES = {
    "predator_prey": Recipe(
        policy=_GRID_POLICY,
        silent_value={**_COMMON_SWEEP, "buffer_episodes": 600, "epsilon_steps": 30_000},
    ),
    "predator_prey with walls": _LONG_SEARCH._replace(
        value={**_LONG_SEARCH.value, "epsilon_final": 0.03},
        silent_value={**_COMMON_SWEEP, "buffer_episodes": 1200, "epsilon_steps": 80_000},
    ),
    # A tree falls only to agents who reach it in the same step.
    "lumberjacks": _LONG_SEARCH._replace(
        value={
            **_LONG_SEARCH.value,
            "timer": True,
            "gamma": 0.95,
            "td_lambda": 0.4,
            "target_rate": 0.12,
            "steps_per_update": 450,
            "epsilon_final": 0.05,
        }
    ),
    "xor": _ONE_STEP._replace(steps=20_000),
    "permutation": _ONE_STEP,
    "narrow_bridge": Recipe(steps=100_000, policy={"encoder": "none"}),
    "traffic_grid": Recipe(steps=30_000, any={"worlds": 8, "eval_episodes": 8, "final_episodes": 128}),
    # The reward is dense, so a short horizon suffices, and the first useful message takes many updates.
    "simple_speaker_listener_v4": Recipe(
        steps=400_000,
        value={
            "gamma": 0.85,
            "td_lambda": 0.3,
            "learning_rate": 4e-3,
            "steps_per_update": 110,
            "batch_episodes": 32,
            "target_rate": 0.1,
            "buffer_episodes": 1000,
            "epsilon_steps": 30_000,
        },
    ),
}


def recipe_for(game: Mapping[str, Any]) -> Recipe:
    """`game` is that section of a scenario, with its defaults filled in."""
    name = game.get("kind", "")
    if name == "predator_prey" and game["walls"]:
        name += " with walls"
    elif name == "pettingzoo":
        name = str(game["arguments"].get("task"))
    return RECIPES.get(name, Recipe())
