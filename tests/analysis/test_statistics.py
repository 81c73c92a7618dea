import math

import numpy as np
import pytest
from scipy import stats

from analysis.statistics import Interval, area_under_curve, difference, interval, steps_to_reach, verdict


def test_interval_is_students():
    assert interval([1, 2, 3]) == pytest.approx((2, 2.484), abs=1e-3)


def test_one_seed_has_no_interval_and_no_verdict():
    assert interval([4]).mean == 4
    assert math.isnan(interval([4, math.nan]).half_width)
    assert verdict(difference([100], [1, 2, 3]), "return_mean") == "too close to call"


@pytest.mark.parametrize("seed", range(5))
def test_difference_equals_scipys_welch_interval(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(1, 3, rng.integers(2, 7)), rng.normal(0, 1, rng.integers(2, 7))
    gap = difference(first, second)
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert (gap.mean - gap.half_width, gap.mean + gap.half_width) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("gap", "score", "expected"),
    [
        (Interval(2, 1), "return_mean", "better"),
        (Interval(2, 1), "length_mean", "worse"),
        (Interval(-2, 1), "delay_us_p95", "better"),
        (Interval(2, 3), "return_mean", "too close to call"),
        (difference([1, 1], [0, 0]), "return_mean", "better"),
        (difference([0.1 + 0.2] * 2, [0.3] * 2), "return_mean", "too close to call"),
    ],
)
def test_verdict(gap, score, expected):
    assert verdict(gap, score) == expected


def test_area_weighs_evaluations_by_their_spacing():
    assert area_under_curve([0, 10, 40], [0, 2, 2]) == pytest.approx((10 + 60) / 40)
    assert area_under_curve([0], [5]) == 5


def test_steps_to_reach_follows_the_scores_direction():
    steps, scores = [0, 10, 20, 30], [40, 22, 30, 19]
    assert steps_to_reach(steps, scores, 22, "length_mean") == 10
    assert steps_to_reach(steps, scores, 22, "return_mean") == 0
    assert math.isnan(steps_to_reach(steps, scores, 18, "length_mean"))
