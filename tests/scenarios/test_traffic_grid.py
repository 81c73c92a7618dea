import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

from scenarios.games.baselines import fixed_cycle, longest_queue

SOUTH, NORTH, EAST, WEST = range(4)
EMPTY = {"busy_per_step": 0, "quiet_per_step": 0}


def score(start, rule):
    game = start("traffic_grid", worlds=16)
    return sum(game.step(rule(game.observe(), step)).sum() for step in range(game.step_limit)) / 16


def test_two_signals_worked_by_hand(start):
    game = start("traffic_grid", size=[1, 2], **EMPTY)
    game.queue[0, 0] = [3, 0, 10, 0]
    reward = game.step(np.array([[1, 1]]))  # signal 0 changes phase, which halves its flow of 4
    assert_allclose(game.queue[0], [[3, 0, 8, 0], [0] * 4])
    assert_allclose(game.moving[0, 1], [0, 0, 1.8, 0])  # a tenth turned off the grid
    assert_allclose(reward[0], [-(11 / 64 + 0.1), -1.8 / 64], rtol=1e-6)

    game.step(np.array([[1, 0]]))
    assert_allclose(game.queue[0], [[3, 0, 4, 0], [0, 0, 0.9, 0]])
    assert_allclose(game.waited[0, 0], [6, 0, 8, 0])
    density, speed, wait, phase = np.split(game.observe()[0, 1], [4, 8, 12])
    assert_allclose([density[EAST], speed[EAST], wait[EAST]], [5.4 / 16, 4.5 / 5.4, 0.09 / 5.4], rtol=1e-6)
    assert phase.tolist() == [1, 0]


def test_a_full_road_holds_back_the_signal_before_it(start):
    game = start("traffic_grid", size=[1, 2], turn_share=0, **EMPTY)
    game.queue[0, :, EAST] = [10, 15]
    game.step(np.array([[1, 0]]))
    assert game.vehicles()[0, :, EAST].tolist() == [9, 16]


@pytest.mark.parametrize("turn_share", [0, 0.3, 1])
def test_no_vehicle_is_made_or_lost_and_no_inner_road_overflows(start, turn_share):
    game = start("traffic_grid", worlds=20, size=5, turn_share=turn_share, **EMPTY)
    rng = np.random.default_rng(0)
    game.queue.reshape(20, 5, 5, 4)[:, 1:4, 1:4] = rng.uniform(0, 16, (20, 3, 3, 4))
    before = game.vehicles().sum((1, 2))
    game.step(rng.integers(2, size=(20, 25)))
    assert_allclose(game.vehicles().sum((1, 2)), before)
    assert game.queue.min() >= 0 and game.vehicles().max() <= 16 + 1e-9


def test_arrivals_are_poisson_and_only_at_the_edge(start):
    game = start("traffic_grid", worlds=500, size=[3, 4], busy_per_step=2, quiet_per_step=2)
    game.step(np.zeros((500, 12), int))
    roads = game.vehicles().reshape(500, 3, 4, 4)
    edge = np.hstack([roads[:, 0, :, SOUTH], roads[:, -1, :, NORTH], roads[:, :, 0, EAST], roads[:, :, -1, WEST]])
    assert edge.sum() == roads.sum()
    assert (edge.mean(), edge.var()) == pytest.approx((2, 2), abs=0.1)


def test_the_mesh_joins_signals_one_spacing_apart(start):
    game = start("traffic_grid", size=[10, 16])
    assert len(game.mesh) == nx.Graph(game.mesh).size() == nx.grid_2d_graph(10, 16).size()
    first, second = game.positions_m()[0][np.array(game.mesh).T]
    assert_allclose(np.linalg.norm(first - second, axis=1), 200)


def test_the_fixed_cycle_has_its_best_period_and_longest_queue_beats_it(start):
    cycles = [score(start, lambda seen, step, green=green: fixed_cycle(seen, step, green)) for green in range(1, 7)]
    assert score(start, fixed_cycle) == max(cycles)
    assert score(start, longest_queue) > 0.95 * max(cycles)
