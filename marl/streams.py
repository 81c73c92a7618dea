"""The learner's randomness. Each stream follows from the seed and a count, so a checkpoint needs only the counts."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import numpy as np
import torch


class Stream(IntEnum):
    WEIGHTS = 0
    ACTING = 1
    EVALUATING = 2
    LEARNING = 3
    PROBING = 4


def stream(seed: int, purpose: Stream, count: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, count)))


_TORCH_GENERATOR = threading.Lock()


@contextmanager
def seeded_torch(rng: np.random.Generator) -> Iterator[None]:
    """Seed torch's generator for weights and for a plug-in's dropout. It is global, and a cluster may run threads."""
    with _TORCH_GENERATOR:
        before = torch.default_generator.get_state()
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        try:
            yield
        finally:
            torch.default_generator.set_state(before)
