"""Helpers for putting the particle environments of the mpe2 package on the channel."""

import importlib.util
from typing import Any

from scenarios.errors import InputError


def positions(env: Any) -> dict[str, Any]:
    return {agent.name: agent.state.p_pos for agent in env.unwrapped.world.agents}


def without_talk(task: str, **arguments: Any) -> Any:
    """An mpe2 task whose agents cannot use its own talk channel: what they hear on it is always zero."""
    from gymnasium.spaces import Discrete
    from pettingzoo.utils.conversions import aec_to_parallel_wrapper

    if not importlib.util.find_spec("mpe2"):
        raise InputError("this task needs the mpe2 package: pip install 'channelsim[mpe]'", "env")
    # The raw environment, since the usual wrappers take as long as the task itself.
    env = importlib.import_module(f"mpe2.{task}").raw_env(continuous_actions=False, **arguments)
    for agent in env.world.agents:
        agent.silent = True
        env.action_spaces[agent.name] = Discrete(5 if agent.movable else 1)
    return aec_to_parallel_wrapper(env)
