"""A scenario as a PettingZoo parallel environment, for people who bring their own learner."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from bridge.records import OUTCOMES, Step
from channelsim.world import GameWorlds
from scenarios.document import Override, parse_overrides
from scenarios.scenario import Scenario, load_scenario

_HALF_BYTE = 255 / 2  # a value in [-1, 1] is rounded to one of 256 levels


def parallel_env(scenario: str | Path, overrides: Mapping[str, Any] | Sequence[str] = ()) -> "ChannelEnv":
    """Open a bundled scenario or a file. Overrides are `{"channel.mac.p": 0.1}` or `["channel.mac.p=0.1"]`."""
    if isinstance(overrides, Mapping):
        changes = [Override(key, value, "overrides") for key, value in overrides.items()]
    else:
        changes = parse_overrides(overrides)
    return ChannelEnv(load_scenario(scenario, changes))


class ChannelEnv(ParallelEnv):
    """An action carries a move and a message. The next observation holds the messages that the channel delivered."""

    metadata = {"name": "channelsim_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, scenario: Scenario) -> None:
        self._worlds = GameWorlds(scenario)
        self._spec = spec = self._worlds.spec
        self._seed, self._episode = secrets.randbits(63), -1
        self._index = {f"agent_{index}": index for index in range(spec.agents)}
        self.possible_agents = list(self._index)
        self.agents: list[str] = []
        self.state_space = _unbounded(spec.agents * spec.state_size)
        self.observation_spaces: dict[str, spaces.Space] = {}
        self.action_spaces: dict[str, spaces.Space] = {}
        for name in self.possible_agents:
            self.action_spaces[name] = spaces.Dict(
                move=spaces.Discrete(spec.moves),
                send=spaces.Discrete(2),
                message=spaces.Box(-1, 1, (spec.payload_bytes,)),
            )

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> spaces.Space:
        if agent not in self.observation_spaces:  # made on demand: all of them together grow with the square of N
            spec = self._spec
            self.observation_spaces[agent] = spaces.Dict(
                observation=_unbounded(spec.observation_size),
                move_mask=spaces.MultiBinary(spec.moves),
                inbox=spaces.Box(-1, 1, (spec.agents, spec.payload_bytes)),
                heard=spaces.MultiBinary(spec.agents),
                gain_db=_unbounded(spec.agents),
                positions_m=_unbounded(spec.agents, 2),
            )
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        """Start episode 0 of `seed`, or without a seed the next episode."""
        self._seed, self._episode = (self._seed, self._episode + 1) if seed is None else (int(seed), 0)
        self._step = self._worlds.reset(self._seed, [self._episode])
        self._finished: set[str] = set()
        self.agents = self._living()
        silence = np.zeros((self._spec.agents, self._spec.payload_bytes), np.float32)
        return self._observations(self._step, self.agents, silence), {name: {} for name in self.agents}

    def step(self, actions: Mapping[str, Mapping[str, Any]]) -> tuple[dict, dict, dict, dict, dict]:
        if not self.agents:
            if actions:
                raise RuntimeError("no episode is running: call reset() first")
            return {}, {}, {}, {}, {}
        moves, send, messages = self._read(actions)
        self._step = step = self._worlds.step(moves, send)
        living = self._living()
        names = list(dict.fromkeys(self.agents + living))
        terminations = {name: bool(step.terminated[0] or not step.alive[0, self._index[name]]) for name in names}
        truncations = {name: bool(step.truncated[0]) and not terminations[name] for name in names}
        self._finished.update(name for name in names if terminations[name] or truncations[name])
        self.agents = [name for name in living if name not in self._finished]
        rewards = {name: float(step.reward[0, self._index[name]]) for name in names}
        outcomes = dict(zip(OUTCOMES, step.outcomes[0].tolist(), strict=True))
        infos = {name: {"outcomes": outcomes, "is_success": bool(step.success[0])} for name in names}
        return self._observations(step, names, messages), rewards, terminations, truncations, infos

    def state(self) -> np.ndarray:
        return self._step.state[0].flatten()

    def _living(self) -> list[str]:
        alive = self._step.alive[0]
        return [name for name, index in self._index.items() if alive[index] and name not in self._finished]

    def _read(self, actions: Mapping[str, Mapping[str, Any]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        spec = self._spec
        moves, send = np.zeros((1, spec.agents), np.int64), np.zeros((1, spec.agents), bool)
        messages = np.zeros((spec.agents, spec.payload_bytes), np.float32)
        for name in self.agents:
            action, index = actions.get(name), self._index[name]
            if not isinstance(action, Mapping) or "move" not in action or action.keys() - {"move", "send", "message"}:
                raise ValueError(f"{name}: expected an action with the keys move, send and message, got {action!r}")
            if action["move"] not in range(spec.moves):
                raise ValueError(f"{name}: expected a move from 0 to {spec.moves - 1}, got {action['move']!r}")
            moves[0, index], send[0, index] = action["move"], action.get("send", "message" in action)
            if send[0, index]:
                message = np.asarray(action.get("message", messages[index]), np.float32)
                if message.shape != (spec.payload_bytes,) or np.isnan(message).any():
                    raise ValueError(f"{name}: expected a message of {spec.payload_bytes} numbers, got {message!r}")
                messages[index] = message
        allowed = self._step.action_mask[0]
        moves = np.where(allowed[np.arange(spec.agents), moves], moves, allowed.argmax(1))
        return moves, send, ((messages.clip(-1, 1) + 1) * _HALF_BYTE).round() / _HALF_BYTE - 1

    def _observations(self, step: Step, names: Sequence[str], messages: np.ndarray) -> dict[str, dict]:
        observations = {}
        for name in names:
            index = self._index[name]
            heard = step.graph[0, index]
            known = heard.copy()
            known[index] = True
            observations[name] = {
                "observation": step.observation[0, index].copy(),
                "move_mask": step.action_mask[0, index].astype(np.int8),
                "inbox": np.where(heard[:, None], messages, 0),
                "heard": heard.astype(np.int8),
                "gain_db": step.gain_db[0, index].copy(),
                "positions_m": np.where(known[:, None], step.positions_m[0], 0),
            }
        return observations


def _unbounded(*shape: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, shape)
