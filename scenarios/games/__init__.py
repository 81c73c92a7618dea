"""The games, and how a scenario names one."""

from typing import TYPE_CHECKING

import numpy as np

from scenarios.document import Document
from scenarios.errors import InputError, RunError
from scenarios.explain import nearest, shown
from scenarios.games.base import Game, GameSettings
from scenarios.games.guard import guard
from scenarios.limits import check_batch
from scenarios.plugins import describe_failure, load_plugin, plugin_names

if TYPE_CHECKING:
    from scenarios.scenario import Scenario

__all__ = ["GAMES", "Game", "GameSettings", "make_game", "read_game"]

ENTRY_POINTS = "channelsim.games"
GAMES = {
    "predator_prey": "scenarios.games.predator_prey:PredatorPrey",
    "lumberjacks": "scenarios.games.lumberjacks:Lumberjacks",
    "narrow_bridge": "scenarios.games.narrow_bridge:NarrowBridge",
    "permutation": "scenarios.games.permutation:Permutation",
    "xor": "scenarios.games.permutation:Xor",
    "traffic_grid": "scenarios.games.traffic_grid:TrafficGrid",
    "pettingzoo": "scenarios.games.pettingzoo_game:PettingZooGame",
}


def read_game(document: Document) -> GameSettings:
    """Check the `game` section against the settings of the game that it names."""
    return document.validate(_game_class(document).Settings, "game")


def make_game(scenario: "Scenario") -> Game:
    """Build the scenario's game and start one world, so that its sizes are known."""
    document = scenario.document
    if scenario.game is None:
        raise document.error("game", "this scenario has fixed traffic and no game for agents to play")
    game_class = _game_class(document)
    try:
        game = game_class(scenario.game)
        if scenario.game.kind == "pettingzoo" or scenario.game.kind not in GAMES:
            guard(game)
        game.reset([np.random.default_rng(0)])
        check_batch(1, game.agents, game.observation_size, game.state_size, game.has_sight)
    except InputError as error:
        raise document.error(f"game.{error.key}".rstrip("."), str(error)) from error
    except RunError as error:
        raise document.error("game", str(error)) from error
    except (Exception, SystemExit) as error:
        raise document.error("game", f"the game fails to start: {describe_failure(error)}") from error
    return game


def _game_class(document: Document) -> type[Game]:
    kind = document.get("game.kind")
    if not isinstance(kind, str) or not (kind in GAMES or ":" in kind or kind in plugin_names(ENTRY_POINTS)):
        choices = nearest(kind, [*GAMES, *plugin_names(ENTRY_POINTS)], "games")
        raise document.error("game.kind", f"expected a game's name or FILE.py:CLASS, got {shown(kind)}. {choices}")
    try:
        game_class = load_plugin(GAMES.get(kind, kind), ENTRY_POINTS)
    except InputError as error:
        raise document.error("game.kind", str(error)) from error
    if not (isinstance(game_class, type) and issubclass(game_class, Game)):
        raise document.error("game.kind", f"expected a subclass of scenarios.games.Game, got {kind}")
    if not (isinstance(game_class.Settings, type) and issubclass(game_class.Settings, GameSettings)):
        raise document.error(
            "game.kind", "expected the game's Settings to be a subclass of scenarios.games.GameSettings"
        )
    return game_class
