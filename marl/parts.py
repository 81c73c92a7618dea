"""Mixers and encoders by name: the built-in ones, or a user's class."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from marl.settings import NetworkSettings
from marl.shapes import Shapes
from scenarios.plugins import check_parameters, load_plugin


def build_part(settings: NetworkSettings, part: str, built_in: Mapping[str, Any], shapes: Shapes) -> nn.Module:
    raise NotImplementedError
