import numpy as np
import pytest

from marl.replay import Replay


def filled(made, count, capacity, alpha):
    replay = Replay(made.learner.record, capacity, alpha)
    replay.add([made.episode(steps + 1) for steps in range(count)])
    return replay


def test_priority_is_summed_error_over_root_length(bench):
    replay = filled(bench(), 3, 3, 0.6)
    replay.prioritise(np.array([2, 0]), np.array([0, 1, 0, 0, 0]), np.array([1.0, -3.0, -2.0, 3.0, 4.0]))
    assert replay.priorities == pytest.approx([3, 1, 5], abs=1e-5)


def test_sampling_frequencies_and_importance_weights_match_hand_worked_values(bench):
    replay = filled(bench(), 3, 3, alpha=0.5)
    replay.priorities[:] = 1, 4, 25  # chances 1/8, 2/8 and 5/8
    picks, weights = replay.sample(1_000_000, np.random.default_rng(0), exponent=0.5)
    assert np.bincount(picks) / 1_000_000 == pytest.approx([0.125, 0.25, 0.625], abs=0.002)
    np.testing.assert_allclose(weights, np.array([1, 0.70711, 0.44721])[picks], rtol=1e-4)


def test_a_new_episode_gets_the_highest_priority_and_pushes_out_the_oldest(bench):
    made = bench()
    replay = filled(made, 3, 3, 0.6)
    replay.priorities[:] = 2, 7, 3
    replay.add([made.episode(9)])
    assert replay.priorities.tolist() == [7, 3, 7]
    assert [len(episode) - 1 for episode in replay.episodes] == [2, 3, 9]


def test_uniform_sampling_has_no_repeats_and_equal_weights(bench):
    picks, weights = filled(bench(), 5, 9, 0).sample(8, np.random.default_rng(0))
    assert sorted(picks) == [0, 1, 2, 3, 4]
    assert weights.tolist() == [1] * 5


@pytest.mark.parametrize("count", [0, 4])
def test_state_restores_every_episode(bench, count):
    replay = filled(bench(), count, 9, 0.6)
    other = Replay(replay.record, 9, 0.6)
    other.load_state(replay.state())
    assert [e.tobytes() for e in other.episodes] == [e.tobytes() for e in replay.episodes]
