"""The loss between nodes, and how it varies. In shapes, W counts worlds and N nodes."""

import math

import numpy as np

from scenarios.channel import Fading, PathLoss

_GRAZING_M = 1e-4  # a link that only touches an obstacle does not cross it, however float32 rounds the corner


def path_loss_db(model: PathLoss, positions_m: np.ndarray, obstacles: np.ndarray) -> np.ndarray:
    """The loss [W, N, N] between positions [W, N, 2], through obstacles [W, K, (x0, y0, x1, y1, loss_db)]."""
    x, y = positions_m.transpose(2, 0, 1).astype(float, order="C")[..., None]
    dx, dy = x.swapaxes(1, 2) - x, y.swapaxes(1, 2) - y
    loss_db = model.at_1m_db + 5 * model.exponent * np.log10(np.maximum(dx * dx + dy * dy, 1))
    if not obstacles.shape[1]:
        return loss_db
    span_x, span_y = np.abs(dx), np.abs(dy)
    for x0, y0, x1, y1, obstacle_db in obstacles.transpose(1, 2, 0).astype(float)[..., None, None]:
        # A link misses a box if they lie apart along x, along y, or across the link. NaN compares as apart.
        half_x, half_y = (x1 - x0) / 2 - _GRAZING_M, (y1 - y0) / 2 - _GRAZING_M
        to_x, to_y = (x0 + x1) / 2 - x, (y0 + y1) / 2 - y
        crossed = np.abs(to_x - dx / 2) < half_x + span_x / 2
        crossed &= np.abs(to_y - dy / 2) < half_y + span_y / 2
        crossed &= np.abs(dx * to_y - dy * to_x) < half_x * span_y + half_y * span_x
        np.add(loss_db, obstacle_db, out=loss_db, where=crossed)
    return loss_db


def draw_shadowing_db(deviation_db: float, nodes: int, rng: np.random.Generator) -> np.ndarray:
    """A log-normal loss [N, N] for each pair of nodes, the same in both directions."""
    upper = np.triu(rng.normal(0, deviation_db, (nodes, nodes)), 1)
    return upper + upper.T


def draw_fading(fading: Fading, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Independent power gains of mean 1."""
    if fading.k_db is not None:
        k = 10 ** (fading.k_db / 10)
        return rng.noncentral_chisquare(2, 2 * k, shape) / (2 * (k + 1))
    m = fading.m or 1  # Rayleigh is Nakagami with m = 1
    return rng.standard_gamma(m, shape) / m


def reach_m(model: PathLoss, budget_db: float) -> float:
    """The distance in the open at which the loss uses up `budget_db`."""
    if budget_db < model.at_1m_db:
        return 0.0
    decades = (budget_db - model.at_1m_db) / (10 * model.exponent) if model.exponent else math.inf
    return 10**decades if decades < 300 else math.inf
