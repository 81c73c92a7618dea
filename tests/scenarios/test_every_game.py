"""What holds for every bundled game."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from scenarios.document import Document
from scenarios.games import make_game
from scenarios.games.guard import guard
from scenarios.games.trial import try_game
from scenarios.scenario import bundled_scenarios, load_scenario, read_scenario

pytestmark = pytest.mark.parametrize("name", bundled_scenarios())
METHODS = ("observe", "state", "action_mask", "alive", "positions_m", "obstacles", "landmarks_m")


def test_a_world_depends_only_on_its_own_generator(name):
    assert try_game(load_scenario(name)).cautions == []


def test_arrays_have_their_stated_types_and_are_never_changed(name):
    game, checked = make_game(load_scenario(name)), make_game(load_scenario(name))
    guard(checked)
    for each in (game, checked):
        each.reset([np.random.default_rng(world) for world in range(4)])
    rng, kept = np.random.default_rng(0), []
    while game.running.any():
        kept += [(getattr(game, method)(), getattr(checked, method)()) for method in METHODS]
        moves = (rng.random((4, game.agents, game.moves)) + game.action_mask()).argmax(2)
        kept.append((game.step(moves), checked.step(moves)))
    for given, copy in kept:
        assert_array_equal(given, copy, strict=True)
    assert game.steps <= game.step_limit
    assert (game.terminated ^ game.truncated).all()


def test_saved_inputs_read_back_as_the_same_scenario(name):
    scenario = load_scenario(name)
    assert read_scenario(Document(scenario.inputs(), "saved")) == scenario
    assert read_scenario(Document.from_json(scenario.document.to_json())) == scenario
