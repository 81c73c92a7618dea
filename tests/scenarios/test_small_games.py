import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

STAY, UP, DOWN, LEFT, RIGHT = range(5)


@pytest.mark.parametrize(("kind", "agents"), [("xor", 2), ("permutation", 4)])
def test_exactly_the_permutations_win(start, kind, agents):
    moves = np.array(list(itertools.product(range(agents), repeat=agents)))
    game = start(kind, worlds=len(moves))
    assert np.ptp(game.observe()) == 0
    wins = [len(set(row)) == agents for row in moves]
    assert_allclose(game.step(moves), np.outer(wins, [1 / agents] * agents))
    assert game.success.tolist() == wins
    assert game.terminated.all()


def on_board(game):
    return [(int(y // 10), int(x // 10)) for x, y in game.positions_m()[0]]


def bridge(start, first, second):
    game = start("narrow_bridge")
    game.cell = np.array([[6 * first[0] + first[1], 17 - 6 * second[0] - second[1]]])
    return game


def test_search_finds_the_best_return_with_either_agent_first(start):
    cases = np.array(list(itertools.product(range(18), range(18), range(5), range(5))))
    game = start("narrow_bridge")
    game.cell = cases[:, :2]
    reward = game.play(cases[:, 2:])[0].sum(1)
    value = np.zeros((18, 18))
    for _ in range(30):
        value = (reward + value[tuple(game.cell.T)]).reshape(18, 18, 25).max(2)
    assert value[0, 0] == pytest.approx(-0.482, abs=5e-4)
    assert_allclose(value[6, 1], value[1, 6])


@pytest.mark.parametrize(
    ("before", "moves", "after"),
    [
        ([(0, 0), (2, 5)], [DOWN, DOWN], [(1, 0), (1, 5)]),  # the second agent's moves are turned round
        ([(0, 1), (2, 4)], [RIGHT, RIGHT], [(0, 1), (2, 4)]),  # walls
        ([(1, 1), (1, 3)], [RIGHT, RIGHT], [(1, 2), (1, 3)]),  # the lower index wins
        ([(1, 2), (1, 3)], [RIGHT, RIGHT], [(1, 2), (1, 3)]),  # no swap
        ([(1, 2), (1, 3)], [RIGHT, STAY], [(1, 2), (1, 3)]),
        ([(1, 2), (1, 3)], [UP, RIGHT], [(1, 2), (1, 3)]),
        ([(1, 2), (1, 3)], [RIGHT, LEFT], [(1, 3), (1, 4)]),  # following is allowed
        ([(2, 5), (2, 4)], [UP, LEFT], [(2, 5), (2, 5)]),  # a finished agent neither moves nor blocks
    ],
)
def test_moves_on_the_bridge(start, before, moves, after):
    game = bridge(start, *before)
    reward = game.step(np.array([moves]))
    assert on_board(game) == after
    assert_allclose(reward[0], [-0.01 * math.dist(after[0], (2, 5)), -0.01 * math.dist(after[1], (0, 0))], rtol=1e-6)


def test_both_agents_see_the_same_start_and_the_last_to_arrive_ends_it(start):
    assert_array_equal(*start("narrow_bridge").observe()[0])
    game = bridge(start, (1, 5), (0, 1))
    game.step(np.array([[DOWN, STAY]]))
    assert game.alive().tolist() == [[False, True]] and game.running[0]
    game.step(np.array([[STAY, RIGHT]]))
    assert game.terminated[0]
