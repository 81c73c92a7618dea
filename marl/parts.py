"""Mixers and encoders by name: the built-in ones, or a user's class."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from marl.encoders import ENCODERS
from marl.mixers import MIXERS
from marl.settings import LearnerSettings
from marl.shapes import Shapes
from marl.trial import try_part
from scenarios.errors import InputError
from scenarios.explain import nearest
from scenarios.plugins import check_parameters, describe_failure, load_plugin, plugin_names, with_defaults

_BUILT_IN: dict[str, Mapping[str, Any]] = {"encoder": ENCODERS, "mixer": MIXERS}


def saved_inputs(settings: LearnerSettings) -> dict[str, Any]:
    """The settings with each part's default options too, so that a stored run outlives a change to those."""
    inputs = settings.inputs()
    for part in _BUILT_IN:
        if inputs.get(part, "none") != "none":
            key = f"{part}_options"
            inputs[key] = with_defaults(_part_class(settings, part), inputs[key], settings.document, f"learner.{key}")
    return inputs


def _part_class(settings: LearnerSettings, part: str) -> type[nn.Module]:
    built_in = _BUILT_IN[part]
    name, key, document = getattr(settings, part), f"learner.{part}", settings.document
    group = f"channelsim.{part}s"
    if name not in built_in and ":" not in name and name not in plugin_names(group):
        choices = nearest(name, [*built_in, *plugin_names(group)], f"{part}s")
        raise document.error(key, f"expected a name or FILE.py:CLASS, got {name!r}. {choices}")
    try:
        part_class = built_in.get(name) or load_plugin(name, group)
    except InputError as error:
        raise document.error(key, str(error)) from error
    if not (isinstance(part_class, type) and issubclass(part_class, nn.Module)):
        raise document.error(key, f"expected a subclass of torch.nn.Module, got {name}")
    return part_class


def build_part(settings: LearnerSettings, part: str, shapes: Shapes) -> nn.Module:
    """Build the `mixer` or the `encoder` that the settings name, with its checked options."""
    part_class, key, document = _part_class(settings, part), f"learner.{part}", settings.document
    options = check_parameters(part_class, getattr(settings, f"{part}_options"), document, f"{key}_options")
    try:
        module = part_class(shapes, **options)
    except Exception as error:
        raise document.error(key, f"cannot build it: {describe_failure(error)}") from error
    if part_class not in _BUILT_IN[part].values():
        try:
            try_part(module, part, shapes)
        except InputError as error:
            raise document.error(key, str(error)) from error
    return module
