"""Files that are whole or absent, and arrays that are checked when read. Nothing stored here can run code."""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from scenarios.errors import InputError, RunError

PARTIAL = ".partial"


def write_whole(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the earlier file."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise RunError(f"cannot write {path}: {error.strerror}. What was saved before is intact.") from None


def _checksum(arrays: Mapping[str, np.ndarray], notes: Any) -> int:
    total = zlib.crc32(json.dumps(notes).encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), total)
        total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return total


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray], notes: Any = None) -> None:
    # One metadata key, because safetensors writes several in no fixed order and equal runs must give equal bytes.
    metadata = {"channelsim": json.dumps({"notes": notes, "crc32": _checksum(arrays, notes)})}
    write_whole(path, save(dict(arrays), metadata))


def load_arrays(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    try:
        with safe_open(path, "np") as file:
            header = json.loads(file.metadata()["channelsim"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
        if header["crc32"] != _checksum(arrays, header["notes"]):
            raise ValueError("its checksum does not match")
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Nothing was changed; restore it from a copy.") from None
    return arrays, header["notes"]
