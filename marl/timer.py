"""The time within an episode, as networks read it. With it, agents can keep in step without talking."""

import numpy as np

_TURN_STEPS = np.array([80, 40, 20, 10])  # of each hand; fixed, so that a policy carries over to another step limit
TIMER_SIZE = 2 * len(_TURN_STEPS)


def timer_hands(step: int) -> np.ndarray:
    angles = 2 * np.pi * step / _TURN_STEPS
    return np.concatenate([np.cos(angles), np.sin(angles)])
