"""A learner's tensors as arrays for storing, and back."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from scenarios.errors import InputError


def arrays_of(module: nn.Module, prefix: str) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().contiguous().numpy() for name, tensor in module.state_dict(prefix=prefix).items()}


def under(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def load_into(module: nn.Module, arrays: Mapping[str, np.ndarray], prefix: str, source: object) -> None:
    stored, own = under(arrays, prefix), module.state_dict()
    for name in sorted(stored.keys() | own.keys()):
        found, needed = (tuple(side[name].shape) if name in side else "none" for side in (stored, own))
        if found != needed:
            raise InputError(
                f"{source} does not fit these settings, which change the size of the team, of what it observes or of "
                f"its network: {prefix}{name} has shape {found}, expected {needed}"
            )
    module.load_state_dict({name: torch.from_numpy(array) for name, array in stored.items()})
