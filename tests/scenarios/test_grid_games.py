import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scenarios.errors import InputError

STAY, UP, DOWN, LEFT, RIGHT = range(5)


def put(game, places):
    return game.cell_at(*np.array(places).T)[None]


def places(game):
    return game.row_column[game.cell[0]].tolist()


def play(game, *moves):
    return game.step(np.array([moves]))[0]


def chase(start, predators, prey, **settings):
    game = start("predator_prey", **{"size": 5, "agents": len(predators)} | settings)
    game.cell, game.prey = put(game, predators), put(game, [prey])
    return game


def forest(start, agents, trees, **settings):
    game = start("lumberjacks", size=5, agents=len(agents), trees=len(trees), **settings)
    game.clear()
    game.cell, game.tree = put(game, agents), put(game, trees)
    game.solid[0, game.tree] = True
    return game


def steps_to_prey(game):
    """[W, cells], by flooding the free cells."""
    steps = np.where(np.arange(game.solid.shape[1]) == game.prey, 0, 999)
    for _ in range(game.size**2 // 2):
        for stride in (1, -1, game.size + 2, -game.size - 2):
            steps = np.where(game.solid, 999, np.minimum(steps, np.roll(steps, stride, 1) + 1))
    return steps


def test_a_chase_worked_by_hand(start):
    game = chase(start, [(0, 0), (2, 4)], (1, 3), step_limit=4)
    assert_allclose(play(game, UP, LEFT), [-0.1, -0.1])
    assert game.observe()[0, 0].tolist() == [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1, -1, 0, 1]
    assert game.positions_m()[0].tolist() == [[10, 10], [70, 50]]
    assert_allclose(play(game, DOWN, UP), [-0.1, 0])
    assert game.observe()[0, 1].tolist() == [0, 1, 0, 0, 0, 0, 0, 0, 1, 0, -0.5, 0.5, 1, 0]
    assert game.action_mask()[0].tolist() == [[True] * 5, [True, False, False, False, False]]
    assert_allclose(play(game, RIGHT, DOWN), [-0.1, 0])
    assert places(game) == [[1, 1], [1, 3]]
    assert game.alive().all()
    play(game, RIGHT, STAY)
    assert (game.truncated[0], game.terminated[0], game.success[0]) == (True, False, False)


def test_a_catch_on_the_last_step_is_a_win_and_pays_once(start):
    game = chase(start, [(1, 2), (1, 3)], (1, 3), step_limit=1)
    assert play(game, RIGHT, STAY).tolist() == [1, 1]
    assert play(game, STAY, STAY).tolist() == [0, 0]
    assert (game.terminated[0], game.truncated[0], game.success[0]) == (True, False, True)


def test_starting_on_the_prey_does_not_hold_a_predator(start):
    game = chase(start, [(1, 3)], (1, 3))
    assert_allclose(play(game, DOWN), [-0.1])
    assert places(game) == [[2, 3]]


def test_the_mixer_state_holds_both_positions_and_the_wall(start):
    game = start("predator_prey", worlds=20, walls={})
    state, (row, column) = game.state(), game.row_column[game.prey[:, 0]].T
    assert_array_equal(state[..., :22], game.observe()[..., :22])
    assert_array_equal(state[:, 0, 22:32].argmax(1), row)
    assert_array_equal(state[:, 0, 32:42].argmax(1), column)
    assert_allclose(state[..., 44:46], (state[..., 42:44] - state[..., 20:22]) / 2)
    wall = game.obstacles()[:, 0]
    assert_array_equal(state[..., 47], np.sign(game.positions_m()[..., 0] - wall[:, :1] - 5))
    assert_array_equal(state[:, 0, 48], np.where(wall[:, 1] == 0, -1, 1))


@pytest.mark.parametrize("orientation", ["vertical", "horizontal"])
def test_the_layouts_of_the_published_task(start, orientation):
    game = start("predator_prey", worlds=1500, walls={"length": 9, "orientation": orientation}, prey="beside_wall")
    across, along, towards = (0, 1, RIGHT) if orientation == "vertical" else (1, 0, DOWN)
    wall = game.obstacles()[:, 0]
    assert set(wall[:, across]) == set(range(10, 90, 10))
    assert set(wall[:, along]) == {0, 10}
    assert_array_equal(wall[:, [2 + across, 2 + along]] - wall[:, [across, along]], [[10, 90]] * 1500)
    assert set(wall[:, 4]) == {4.5}
    assert not game.solid[game.world, game.cell].any()
    assert (np.diff(np.sort(game.cell)) > 0).all()
    assert (game.cell == game.prey).any()
    assert steps_to_prey(game)[game.world, game.cell].max(1).mean() == pytest.approx(13.7, abs=0.3)

    game.cell = game.prey.repeat(3, 1)
    game.step(np.full((1500, 3), towards))
    assert game.observe()[..., -2:].all()  # on the prey, and blocked by the wall


def test_many_walls_leave_every_cell_within_reach(start):
    game = start("predator_prey", worlds=200, size=8, walls={"count": 3, "orientation": "random"})
    assert (steps_to_prey(game)[~game.solid] < 999).all()
    assert set((~game.solid).sum(1)) == {64 - 3 * 7}


@pytest.mark.parametrize("vision", [0, 1, 2])
def test_a_change_out_of_sight_leaves_the_observation_alone(start, vision):
    def seen(other, prey):
        return chase(start, [(0, 0), other], prey, vision=vision).observe()[0, 0]

    assert_array_equal(seen((vision + 1, 0), (0, vision + 1)), seen((4, 4), (3, 4)))
    assert (seen((4, 4), (vision, vision)) != seen((4, 4), (3, 4))).any()


def test_a_window_and_its_view_from_a_neighbour(start):
    game = chase(start, [(0, 1), (1, 2), (4, 4)], (1, 1), vision=1)
    prey, solid, others = game.observe()[0, 0, 14:].reshape(3, 3, 3).tolist()
    assert prey == [[0, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert solid == [[1, 1, 1], [0, 0, 0], [0, 0, 0]]
    assert others == [[0, 0, 0], [0, 0, 0], [0, 0, 1]]
    sees, views = game.sight()
    assert np.argwhere(sees[0]).tolist() == [[0, 1], [1, 0]]
    assert_array_equal(views[0, 0, 1], game.observe()[0, 1])  # all that agent 1 sees is in agent 0's sight
    assert not views[~sees].any()

    game.prey = put(game, [(2, 3)])  # now only agent 1 sees it
    assert game.observe()[0, 1, 14:23].any()
    assert not game.sight()[1][0, 0, 1, 14:23].any()


def test_vision_beyond_the_grid_sees_all_of_it(start):
    game = start("predator_prey", worlds=10, size=4, vision=50)
    assert game.observe()[..., 12:].reshape(30, 3, 49).sum(2).tolist() == [[1, 33, 2]] * 30


def test_a_forest_worked_by_hand(start):
    game = forest(start, [(2, 1), (2, 4), (0, 0)], [(2, 2), (0, 1)])
    assert_allclose(play(game, RIGHT, STAY, UP), [-0.05, -0.1, -0.1])
    assert places(game) == [[2, 1], [2, 4], [0, 0]]
    assert game.observe()[0, :, 12:].tolist() == [[0, 0, 0, 1], [0] * 4, [0] * 4]  # the edge is no tree
    assert game.state()[0, 1, 12:].reshape(2, 9).tolist() == [
        [1, 0, 0, 0, -0.5, 0.5, 0, 1, 0],
        [1, -1, -0.5, -0.5, -0.75, 1.25, 0, 1, 0],
    ]
    assert_allclose(play(game, RIGHT, LEFT, RIGHT), [0.4, 0.4, -0.05])  # a second bump earns nothing
    assert_array_equal(game.obstacles()[0], [[np.nan] * 5, [20, 0, 40, 20, 4.5]])
    assert_array_equal(game.landmarks_m()[0], [[np.nan] * 2, [30, 10]])
    assert_allclose(play(game, RIGHT, STAY, STAY), [-0.1] * 3)
    assert places(game)[0] == [2, 2]
    assert_allclose(play(game, UP, STAY, STAY), [-0.1] * 3)  # a diagonal is two steps away
    assert_allclose(play(game, LEFT, STAY, STAY), [0.4, -0.1, 0.4])
    assert game.terminated[0] and game.success[0]


def test_a_fallen_tree_is_not_seen(start):
    game = forest(start, [(4, 4), (4, 2)], [(4, 3), (0, 0)], vision=1)
    assert game.observe()[0, 0, 16:25].sum() == 1
    play(game, STAY, STAY)
    assert game.observe()[0, 0, 16:25].sum() == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 7, "walls": {"length": 9}}, "game.walls.length: expected at most 6"),
        ({"walls": {"count": 5}}, "game.walls.count: expected at most 4"),
        ({"prey": "beside_wall"}, "game.prey: expected anywhere"),
        ({"size": 2, "agents": 5}, "game.agents: expected at most 4"),
    ],
)
def test_impossible_boards_are_refused(start, settings, message):
    with pytest.raises(InputError, match=message):
        start("predator_prey", **settings)
