"""Sets of nodes as the bits of an int, so that one operation covers every receiver."""

from collections.abc import Sequence

import numpy as np

_WORD = 63
_BITS = 1 << np.arange(_WORD)


def pack(members: np.ndarray) -> list[int]:
    """One set for each row of bool [rows, N]."""
    nodes = members.shape[1]
    if nodes <= _WORD:
        return members.dot(_BITS[:nodes]).tolist()
    data, size = np.packbits(members, axis=1, bitorder="little").tobytes(), (nodes + 7) // 8
    return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]


def unpack(sets: Sequence[int], nodes: int) -> np.ndarray:
    """The reverse of `pack`."""
    if nodes <= _WORD:
        return np.array(sets, np.int64)[:, None] & _BITS[:nodes] != 0
    size = (nodes + 7) // 8
    data = np.frombuffer(b"".join([members.to_bytes(size, "little") for members in sets]), np.uint8)
    return np.unpackbits(data.reshape(-1, size), axis=1, count=nodes, bitorder="little").view(bool)
