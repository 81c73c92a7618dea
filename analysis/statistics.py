"""Statistics over seeds. One seed is one sample, however many episodes it played."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

BETTER, WORSE, TOO_CLOSE = "better", "worse", "too close to call"


class Interval(NamedTuple):
    """A mean and the half-width of its 95% interval, which is NaN when one sample is all there is."""

    mean: float
    half_width: float


def lower_is_better(score: str) -> bool:
    return score == "length_mean" or score.startswith(("lost_", "delay_", "age_"))


def half_width(deviation: ArrayLike, count: ArrayLike) -> np.ndarray:
    """Half of Student's 95% interval, from the standard deviation of `count` samples. NaN below two samples."""
    samples = np.asarray(count, dtype=float)
    samples = np.where(samples > 1, samples, np.nan)
    return stdtrit(samples - 1, 0.975) * np.asarray(deviation, dtype=float) / np.sqrt(samples)


def interval(samples: ArrayLike) -> Interval:
    values = _known(samples)
    if len(values) < 2:
        return Interval(float(values[0]) if len(values) else math.nan, math.nan)
    return Interval(float(values.mean()), float(half_width(values.std(ddof=1), len(values))))


def difference(first: ArrayLike, second: ArrayLike) -> Interval:
    """Welch's interval for mean(first) - mean(second): the two may differ in spread and in size."""
    groups = _known(first), _known(second)
    gap = interval(groups[0]).mean - interval(groups[1]).mean
    if min(map(len, groups)) < 2:
        return Interval(gap, math.nan)
    variances = np.array([group.var(ddof=1) / len(group) for group in groups])
    if not variances.any():
        return Interval(gap, 0.0)
    freedom = 1 / sum(share**2 / (len(g) - 1) for share, g in zip(variances / variances.sum(), groups, strict=True))
    return Interval(gap, float(stdtrit(freedom, 0.975) * math.sqrt(variances.sum())))


def verdict(gap: Interval, score: str) -> str:
    """Judge the first arm of a difference. Only an interval that excludes zero decides."""
    rounding = 1e-9  # equal scores, summed in another order
    if not abs(gap.mean) > gap.half_width + rounding:
        return TOO_CLOSE
    return BETTER if (gap.mean < 0) == lower_is_better(score) else WORSE


def area_under_curve(steps: ArrayLike, scores: ArrayLike) -> float:
    """The area under a learning curve over its length: the mean score during training, in the score's own unit."""
    x, y = np.asarray(steps, dtype=float), np.asarray(scores, dtype=float)
    x, y = x[~np.isnan(y)], y[~np.isnan(y)]
    if len(x) < 2:
        return interval(y).mean
    return float(np.trapezoid(y, x) / (x[-1] - x[0]))


def steps_to_reach(steps: ArrayLike, scores: ArrayLike, target: float, score: str) -> float:
    """The step count at the first evaluation that is at least as good as `target`, or NaN if none is."""
    values = np.asarray(scores, dtype=float)
    reached = values <= target if lower_is_better(score) else values >= target
    return float(np.asarray(steps)[reached.argmax()]) if reached.any() else math.nan


def _known(samples: ArrayLike) -> np.ndarray:
    values = np.asarray(samples, dtype=float)
    return values[~np.isnan(values)]
