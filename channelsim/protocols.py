"""Find a scenario's protocol and check its parameters."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scenarios.errors import InputError
from scenarios.explain import nearest, shown
from scenarios.plugins import check_parameters, load_plugin, plugin_names, with_defaults
from scenarios.scenario import Scenario

ENTRY_POINTS = "channelsim.protocols"
BUILT_IN = {
    name: f"channelsim.mac.{name}:{name}"
    for name in ("p_csma", "p_csma_window", "aloha", "slotted_aloha", "tdma", "dcf", "ideal", "silent")
}
_KEY = "channel.mac"
_SUPPLIED = 3  # env, radio and rng


@dataclass(frozen=True)
class Protocol:
    name: str
    function: Callable[..., Any]
    parameters: list[dict[str, Any]]  # for each node, with defaults
    airtime_us: int


def find_protocol(name: str) -> Callable[..., Any]:
    """The generator function of a built-in protocol, `file.py:function`, `module:function` or an entry point."""
    if not (name in BUILT_IN or ":" in name or name in plugin_names(ENTRY_POINTS)):
        choices = nearest(name, [*BUILT_IN, *plugin_names(ENTRY_POINTS)], "protocols")
        raise InputError(f"expected a protocol's name or FILE.py:FUNCTION, got {shown(name)}. {choices}")
    function = load_plugin(BUILT_IN.get(name, name), ENTRY_POINTS)
    if not inspect.isgeneratorfunction(function):
        raise InputError(f"{name} must be a generator function: one that yields, as in `yield radio.next_frame()`")
    try:
        inspect.signature(function).bind_partial("env", "radio", "rng")
    except TypeError:
        raise InputError(f"{name} must take (env, radio, rng), and then its own parameters") from None
    return function


def describe_protocols() -> dict[str, str]:
    """The name of each built-in or installed protocol, with a line about it."""
    installed = dict.fromkeys(plugin_names(ENTRY_POINTS), "From an installed package.")
    return installed | {name: (find_protocol(name).__doc__ or "").partition("\n")[0] for name in BUILT_IN}


def load_protocol(scenario: Scenario, nodes: int) -> Protocol:
    """Check everything about the scenario's protocol that can be checked without running it."""
    channel, document = scenario.channel, scenario.document
    if scenario.game is not None and channel.airtime_us > channel.step_us:
        raise document.error(
            "channel",
            f"a frame lasts {channel.airtime_us:,} us and can never fit the step of {channel.step_us:,} us. "
            "Raise step_us or bitrate_mbps, or lower payload_bytes",
        )
    try:
        function = find_protocol(channel.mac.protocol)
    except InputError as error:
        raise document.error(f"{_KEY}.protocol", str(error)) from error

    given = channel.mac.parameters
    per_node = {name: values for name, values in given.items() if isinstance(values, list)}
    for name, values in per_node.items():
        if len(values) != nodes:
            raise document.error(f"{_KEY}.{name}", f"expected one value, or {nodes} (one per node), got {len(values)}")

    own = (
        given | {name: values[node] for name, values in per_node.items()} for node in range(nodes if per_node else 1)
    )
    checked = [check_parameters(function, values, document, _KEY, _SUPPLIED) for values in own]
    return Protocol(channel.mac.protocol, function, checked if per_node else checked * nodes, channel.airtime_us)


def writable_parameters(protocol: Protocol, scenario: Scenario) -> dict[str, Any]:
    """The first node's parameters, with the defaults that a file could give."""
    given = {name: value for name, value in protocol.parameters[0].items() if name in scenario.channel.mac.parameters}
    return with_defaults(protocol.function, given, scenario.document, _KEY, _SUPPLIED)
