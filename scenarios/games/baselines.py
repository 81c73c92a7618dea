"""Scripted controllers for `traffic_grid`: from observations [W, N, O] and the step's number to phases [W, N].

Their constants are the best found for the bundled scenario by `benchmarks/traffic_baselines.py`.
"""

import numpy as np

from scenarios.games.traffic_grid import DENSITY, PHASE, SPEED


def fixed_cycle(observation: np.ndarray, step: int, green_steps: int = 3) -> np.ndarray:
    """Change the phase every `green_steps`, whatever the traffic. Neighbours start in opposite phases."""
    return observation[..., PHASE].argmax(-1) ^ (step > 0 and step % green_steps == 0)


def longest_queue(observation: np.ndarray, step: int, margin: float = 0.075) -> np.ndarray:
    """Give green to the phase with the longer queues, once they lead by `margin` of a road's length."""
    queues = observation[..., DENSITY] * (1 - observation[..., SPEED])
    by_phase = queues.reshape(*queues.shape[:-1], 2, 2).sum(-1)
    return (by_phase + margin * observation[..., PHASE]).argmax(-1)
