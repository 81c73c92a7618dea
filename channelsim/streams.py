"""Independent random streams, one for each purpose, so that changing the protocol leaves layouts and traffic alone."""

import hashlib
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence


def stream(*key: int | str) -> np.random.Generator:
    """The generator that belongs to `key`, such as (seed, "mac", node)."""
    return np.random.Generator(np.random.PCG64(_HashedSeed(" ".join(map(str, key)))))  # type: ignore[arg-type]


class _HashedSeed(ISpawnableSeedSequence):
    """Seeds several times faster than NumPy's own `SeedSequence`. Short episodes start many streams."""

    def __init__(self, key: str) -> None:
        self._key, self._children = key, 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        return np.frombuffer(hashlib.blake2b(self._key.encode()).digest(), dtype, n_words)

    def spawn(self, n_children: int) -> list[Any]:
        self._children += n_children
        return [_HashedSeed(f"{self._key}/{child}") for child in range(self._children - n_children, self._children)]
