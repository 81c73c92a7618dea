"""Multi-step returns on packed batches."""

import numpy as np

from marl.batch import Batch


def discounted_sums(batch: Batch, terms: np.ndarray, decay: float, horizon: int | None = None) -> np.ndarray:
    """For each transition, the sum over u < horizon of decay^u times the term u steps later in its episode."""
    place = batch.time[batch.arrivals] - 1, batch.lane[batch.arrivals]
    sums = np.zeros((len(batch.sizes) - 1, batch.episodes, *terms.shape[1:]), np.float32)
    sums[place] = terms
    for t in reversed(range(len(sums) - 1)):
        sums[t] += decay * sums[t + 1]
    if horizon is not None:
        sums[:-horizon] -= decay**horizon * sums[horizon:]
    return sums[place]


def lambda_returns(
    batch: Batch, rewards: np.ndarray, values: np.ndarray, gamma: float, td_lambda: float, horizon: int | None = None
) -> np.ndarray:
    """The TD(lambda) return of each transition, from `rewards` [transitions, K] and `values` [R, K].

    A time-out bootstraps from its last record and a termination does not. With `td_lambda` 1 and a `horizon` l this
    is the l-step return.
    """
    start = values[batch.origin_index]
    end = np.where(batch.raw["terminated"][batch.arrivals, None], 0, values[batch.arrivals])
    return start + discounted_sums(batch, rewards + gamma * end - start, gamma * td_lambda, horizon)
