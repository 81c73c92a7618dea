"""Returns against numbers worked by hand."""

import numpy as np
import pytest

from marl.returns import lambda_returns


def returns(made, episodes, td_lambda, horizon=None):
    batch = made.batch(*episodes)
    rewards, values = batch.raw["reward"][batch.arrivals], batch.raw["state"][..., 0]
    found = lambda_returns(batch, rewards, values, 0.5, td_lambda, horizon)[:, 0]
    return found[batch.episode[batch.arrivals] == 0].tolist()


def worked(made, terminated):
    episode = made.episode(3, terminated=terminated)
    episode["reward"][1:, 0] = 1, 2, 4
    episode["state"][:, 0, 0] = 100, 10, 20, 40
    return episode


@pytest.mark.parametrize(
    ("terminated", "td_lambda", "horizon", "expected"),
    [
        (False, 0, None, [6, 12, 24]),
        (True, 0, None, [6, 12, 4]),
        (False, 1, None, [8, 14, 24]),
        (True, 1, None, [3, 4, 4]),
        (False, 0.5, None, [6.75, 13, 24]),  # 13 = 2 + (20 + 24) / 4
        (True, 0.5, None, [5.5, 8, 4]),
        (False, 1, 2, [7, 14, 24]),  # 7 = 1 + 2 / 2 + 20 / 4
        (False, 1, 1, [6, 12, 24]),
        (False, 1, 9, [8, 14, 24]),
    ],
)
def test_a_time_out_bootstraps_and_a_win_does_not(bench, terminated, td_lambda, horizon, expected):
    made = bench(agents=1)
    episode = worked(made, terminated)
    assert returns(made, [episode], td_lambda, horizon) == pytest.approx(expected)
    beside_others = [episode, made.episode(9), made.episode(1)]
    np.testing.assert_allclose(returns(made, beside_others, td_lambda, horizon), expected, rtol=1e-5)
