"""The gain model of the k-hop actor-critic (Zhang, Liu, Chen and Li), fitted to measured scores.

    dJ(k, l) = As (1 - e^(-a k)) + At (1 - e^(-b l)) + Ast (1 - e^(-a k)) (1 - e^(-b l))

A score is J0 + dJ. Nobody can run l = 0, so J0 is fitted too.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares
from scipy.special import fdtrc

PARAMETERS = ("J0", "As", "At", "Ast", "a", "b")
# Beyond these rates the curve is a line or a step over whole k and l, and the amplitudes grow without limit.
SLOWEST_RATE, FASTEST_RATE = 0.05, 3.0
FEWEST_VALUES = 3  # of k and of l: a level, an amplitude and a rate each


@dataclass(frozen=True)
class GainFit:
    values: np.ndarray  # in the order of PARAMETERS
    standard_errors: np.ndarray
    r_squared: float  # over single runs
    r_squared_of_means: float  # over the grid's means
    rmse: float
    seed_deviation: float  # the pooled spread between seeds, which no model can explain
    p_flat: float  # F test against "k and l change nothing"; small means that they do
    p_lack_of_fit: float  # F test against one free mean per point; small means that the model's shape is wrong

    def gain(self, hops: ArrayLike, lookahead: ArrayLike) -> np.ndarray:
        return _terms(hops, lookahead, self.values[4:])[..., 1:] @ self.values[1:4]

    @property
    def baseline(self) -> float:
        return float(self.values[0])

    @property
    def total_gain(self) -> float:
        return float(self.values[1:4].sum())


def fit_gain_model(hops: ArrayLike, lookahead: ArrayLike, scores: ArrayLike) -> GainFit:
    """Least squares over single runs, where higher scores are better."""
    measured = np.asarray(scores, dtype=float)

    def amplitudes(rates: np.ndarray) -> np.ndarray:
        return np.linalg.lstsq(_terms(hops, lookahead, rates), measured)[0]

    def residuals(values: np.ndarray) -> np.ndarray:
        return _terms(hops, lookahead, values[4:]) @ values[:4] - measured

    # The model is linear but for the two rates, so a grid over those finds the right basin.
    grid = map(np.array, itertools.product(np.geomspace(1.01 * SLOWEST_RATE, 0.99 * FASTEST_RATE, 12), repeat=2))
    start = min((np.r_[amplitudes(rates), rates] for rates in grid), key=lambda values: _squares(residuals(values)))
    bounds = [-np.inf] * 4 + [SLOWEST_RATE] * 2, [np.inf] * 4 + [FASTEST_RATE] * 2
    best = least_squares(residuals, start, bounds=bounds, x_scale="jac")

    point = np.unique(np.column_stack([hops, lookahead]), axis=0, return_inverse=True)[1].reshape(-1)
    means = (np.bincount(point, measured) / np.bincount(point))[point]
    runs, points, free = len(measured), int(point.max()) + 1, len(PARAMETERS)
    total, left, noise = _squares(measured - measured.mean()), _squares(best.fun), _squares(measured - means)
    return GainFit(
        values=best.x,
        standard_errors=np.sqrt((np.linalg.pinv(best.jac) ** 2).sum(axis=1) * _ratio(left, runs - free)),
        r_squared=1 - _ratio(left, total),
        r_squared_of_means=1 - _ratio(left - noise, total - noise),
        rmse=math.sqrt(left / runs),
        seed_deviation=math.sqrt(_ratio(noise, runs - points)),
        p_flat=_f_test(total - left, free - 1, left, runs - free),
        p_lack_of_fit=_f_test(left - noise, points - free, noise, runs - points),
    )


def _terms(hops: ArrayLike, lookahead: ArrayLike, rates: np.ndarray) -> np.ndarray:
    spatial, temporal = np.broadcast_arrays(
        -np.expm1(-rates[0] * np.asarray(hops)), -np.expm1(-rates[1] * np.asarray(lookahead))
    )
    return np.stack([np.ones_like(spatial), spatial, temporal, spatial * temporal], axis=-1)


def _squares(values: np.ndarray) -> float:
    return float(values @ values)


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else math.nan


def _f_test(explained: float, explained_freedom: int, left: float, left_freedom: int) -> float:
    statistic = _ratio(_ratio(max(explained, 0), explained_freedom), _ratio(left, left_freedom))
    return float(fdtrc(explained_freedom, left_freedom, statistic))
