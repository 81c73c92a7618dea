"""A brief trial of a scenario's game, to find its faults before an hour is spent on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenarios.errors import InputError, RunError
from scenarios.games import Game, make_game
from scenarios.limits import MAX_BATCH_VALUES, batch_values
from scenarios.scenario import Scenario

MOST_STEPS = 100
MOST_WORLDS = 3


@dataclass(frozen=True)
class Trial:
    facts: dict[str, int | float]
    cautions: list[str]


def try_game(scenario: Scenario) -> Trial:
    """Play a few episodes at random, and then the last of them again by itself. Raise InputError at any fault."""
    game = make_game(scenario)
    values = batch_values(game.agents, game.observation_size, game.state_size, game.has_sight)
    worlds = min(MOST_WORLDS, MAX_BATCH_VALUES // values)
    steps = min(MOST_STEPS, game.step_limit, max(1, MAX_BATCH_VALUES // (values * worlds)))
    try:
        together, alone = _play(game, range(worlds), steps), _play(game, [worlds - 1], steps)
    except (InputError, RunError) as error:
        raise scenario.document.error("game", str(error)) from error
    for step, (first, second) in enumerate(zip(together, alone, strict=False)):
        for name in first:
            if not np.allclose(first[name], second[name], rtol=1e-4, atol=1e-6, equal_nan=True):
                raise scenario.document.error(
                    "game",
                    f"an episode played again from the same seed differs in {name} at step {step}. "
                    "Each world must draw only from its own generator, and start afresh at a reset",
                )
    facts = {name: getattr(game, name) for name in ("agents", "moves", "observation_size", "state_size", "step_limit")}
    return Trial(facts, game.cautions())


def _play(game: Game, episodes: Sequence[int], steps: int) -> list[dict[str, np.ndarray]]:
    """What the game shows of the last world, at each step of its episode."""
    game.reset([np.random.default_rng([0, episode]) for episode in episodes])
    players = [np.random.default_rng([1, episode]) for episode in episodes]
    reward, history = np.zeros((game.worlds, game.agents)), []
    while True:
        shown = {name: getattr(game, name)() for name in ("observe", "state", "action_mask", "alive", "positions_m")}
        game.obstacles(), game.landmarks_m(), game.has_sight and game.sight()
        history.append({name: array[-1] for name, array in (shown | {"reward": reward, "end": game.running}).items()})
        if not game.running[-1] or game.steps >= steps:
            return history
        luck = np.array([player.random((game.agents, game.moves)) for player in players])
        reward = game.step((luck + shown["action_mask"]).argmax(2))
