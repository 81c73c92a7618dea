from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scenarios.document import Document
from scenarios.errors import InputError
from scenarios.games import make_game
from scenarios.games.trial import try_game
from scenarios.scenario import load_scenario, read_scenario

FILE = Path(__file__).with_name("relay_race.py")
RACE = {"env": f"{FILE}:RelayRace", "positions": f"{FILE}:places", "scale_m": 10, "bounds": [0, 8]}
MOVES = np.array([[2, 3]])


def test_unequal_spaces_are_padded_and_masked(start):
    game = start("pettingzoo", **RACE)
    assert game.observe()[0].tolist() == game.state()[0].tolist() == [[7, 8, 0, 0], [1, 0, 0, 0]]
    assert game.action_mask()[0].tolist() == [[0, 1, 1, 0], [0, 1, 0, 1]]
    game.step(MOVES)
    game.step(np.array([[0, 2]]))  # forbidden, so the first allowed move is played
    assert game.envs[0].received == [{"hare": 7, "tortoise": [1, 1]}, {"tortoise": [0, 1]}]


def test_an_agent_that_leaves_stays_where_it_was(start):
    game = start("pettingzoo", **RACE)
    game.step(MOVES)
    assert game.alive().tolist() == [[False, True]]
    assert game.positions_m()[0].tolist() == [[0, 40], [10, 80]]
    assert game.running[0] and game.field_m == 80


@pytest.mark.parametrize(("reward", "expected"), [("shared", [[3, 3], [0, 6]]), ("individual", [[6, 6], [0, 6]])])
def test_a_shared_reward_counts_once(start, reward, expected):
    game = start("pettingzoo", reward=reward, **RACE)
    assert [game.step(MOVES)[0].tolist() for _ in range(2)] == expected


@pytest.mark.parametrize("won", [False, True])
def test_a_time_out_stays_apart_from_an_ending(start, won):
    game = start("pettingzoo", arguments={"ending": "won" if won else "truncated"}, state="env", **RACE)
    for _ in range(4):
        game.step(MOVES)
    assert (game.terminated[0], game.success[0], game.truncated[0]) == (won, won, not won)
    assert game.alive()[0, 1] != won
    assert game.state()[0, 1].tolist() == [0, 0, 0, 1, 30]


@pytest.mark.parametrize(
    ("settings", "caution"),
    [
        ({"arguments": {"hare_reward": 1}}, "set game.reward=individual"),
        ({"reward": "individual"}, "set game.reward=shared"),
        ({"positions": None, "scale_m": None}, "stand at one point"),
    ],
)
def test_the_trial_notices_a_doubtful_setting(settings, caution):
    scenario = read_scenario(Document({"game": {"kind": "pettingzoo", "step_limit": 5} | RACE | settings}, "test"))
    (given,) = try_game(scenario).cautions
    assert caution in given


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "no_such_module"}, "game.env: cannot load no_such_module"),
        ({"env": "mpe2.simple_v3:env"}, "game.env: expected a ParallelEnv"),
        ({"env": "mpe2.simple_v3", "arguments": {"continuous_actions": True}}, "game.env: expected Discrete"),
        (RACE | {"arguments": {"speed": 1}}, "unexpected keyword argument 'speed'"),
        (RACE | {"scale_m": None}, "game.scale_m: this key is required with positions"),
        (RACE | {"positions": "builtins:id"}, r"game.positions: expected an \(x, y\) for each of 2 agents"),
    ],
)
def test_bad_settings_are_refused(start, settings, message):
    with pytest.raises(InputError, match=message):
        start("pettingzoo", **settings)


def test_the_listener_learns_nothing_of_the_goal_but_by_radio():
    game = make_game(load_scenario("speaker_listener"))
    game.reset([np.random.default_rng(0) for _ in range(3)])
    for env, goal in zip(game.envs, range(3), strict=True):
        world = env.unwrapped.world
        world.agents[0].goal_b = world.landmarks[goal]
    reward = game.step(np.array([[0, 1], [1, 1], [2, 1]]))
    seen = game.observe()
    assert seen[:, 0].argmax(1).tolist() == [0, 1, 2]
    assert_array_equal(seen[:, 1], seen[[0, 0, 0], 1])
    assert not seen[:, 1, 8:].any()
    assert_allclose(reward.sum(1), -np.square(seen[0, 1, 2:8].reshape(3, 2)).sum(1), rtol=1e-5)
