"""Any PettingZoo parallel environment with discrete actions, as a game: one copy of it for each world."""

import math
import os
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from scenarios.errors import InputError
from scenarios.games.base import Game, GameSettings, StepLimit, join
from scenarios.limits import MAX_MOVES, check_batch
from scenarios.plugins import load_plugin
from scenarios.settings import SettingError

DEFAULT_STEP_LIMIT = 1000
_MASK = "action_mask"


class PettingZooSettings(GameSettings):
    env: Annotated[str, Field(min_length=1)]
    arguments: dict[str, Any] = Field(default_factory=dict)
    positions: str | None = None
    scale_m: Annotated[float, Field(gt=0, le=1e6)] | None = None
    bounds: tuple[float, float] = (-1.0, 1.0)
    reward: Literal["shared", "individual"] = "shared"
    state: Literal["observations", "env"] = "observations"
    step_limit: StepLimit | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.positions is not None and self.scale_m is None:
            raise SettingError("scale_m", "this key is required with positions: the metres in one of their units")
        if self.positions is None and self.scale_m is not None:
            raise SettingError("positions", "this key is required with scale_m: mpe, or FILE.py:FUNCTION")
        if self.bounds[0] >= self.bounds[1]:
            raise SettingError("bounds", "expected [lowest, highest] coordinate")
        return self


class _Seat:
    """One agent's spaces, and the way between them and the game's padded arrays."""

    def __init__(self, env: Any, name: Any) -> None:
        from gymnasium import spaces

        self.name, self._flatten = name, spaces.flatten
        self.actions, self.seen = env.action_space(name), env.observation_space(name)
        if not isinstance(self.actions, spaces.Discrete | spaces.MultiDiscrete):
            raise InputError(f"expected Discrete or MultiDiscrete actions, but {name} has {self.actions}", "env")
        self.counts: list[int] | None = None
        if isinstance(self.actions, spaces.Discrete):
            self.moves = int(self.actions.n)
        else:
            self.counts = self.actions.nvec.ravel().tolist()
            self.moves = math.prod(self.counts)
        if self.moves > MAX_MOVES:
            raise InputError(f"{name} has {self.moves:,} actions, and the limit is {MAX_MOVES:,}", "env")
        if isinstance(self.seen, spaces.Dict):
            self.seen = spaces.Dict([(key, space) for key, space in self.seen.items() if key != _MASK])
        self.size = spaces.flatdim(self.seen)

    def action(self, move: int) -> Any:
        if self.counts is None:
            return int(self.actions.start) + move
        return self.actions.start + np.reshape(np.unravel_index(move, self.counts), self.actions.shape)

    def features(self, observation: Any) -> Any:
        return self._flatten(self.seen, observation)

    def mask(self, observation: Any, info: Mapping) -> Any:
        """PettingZoo allows a mask in either place. A MultiDiscrete one has a part for each dimension."""
        mask = observation.get(_MASK) if isinstance(observation, Mapping) else None
        mask = info.get(_MASK) if mask is None else mask
        if mask is None or self.counts is None:
            return True if mask is None else mask
        parts = np.split(np.hstack(mask), np.cumsum(self.counts)[:-1])
        return np.all(np.meshgrid(*parts, indexing="ij"), 0).ravel()


class PettingZooGame(Game):
    Settings = PettingZooSettings
    settings: PettingZooSettings

    def __init__(self, settings: PettingZooSettings) -> None:
        super().__init__(settings)
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its greeting would land in --json
        maker = _load("env", settings.env)
        self._make = getattr(maker, "parallel_env", maker) if isinstance(maker, ModuleType) else maker
        reader = "scenarios.games.mpe:positions" if settings.positions == "mpe" else settings.positions
        self._read_positions = reader and _load("positions", reader)
        self.envs = [self._new_env()]
        env = self.envs[0]
        self.seats = [_Seat(env, name) for name in env.possible_agents]
        self.agents, self.moves = len(self.seats), max(seat.moves for seat in self.seats)
        self._size = max(seat.size for seat in self.seats)
        check_batch(1, self.agents, self._size, self._size, False)
        self._own_limit = getattr(env.unwrapped, "max_cycles", None)
        self.step_limit = settings.step_limit or self._own_limit or DEFAULT_STEP_LIMIT
        self.field_m = (settings.bounds[1] - settings.bounds[0]) * (settings.scale_m or 1)
        self._rewards_differed = self._rewards_agreed = False

    def _new_env(self) -> Any:
        from pettingzoo import AECEnv

        if not callable(self._make):
            raise InputError("expected a module with parallel_env, or a function that makes an environment", "env")
        env = self._make(**self.settings.arguments)
        if isinstance(env, AECEnv) or not getattr(env, "possible_agents", None):
            raise InputError(f"expected a ParallelEnv that lists its possible_agents, got {type(env).__name__}", "env")
        return env

    def begin(self, rngs: Sequence[np.random.Generator]) -> None:
        self.envs += [self._new_env() for _ in range(self.worlds - len(self.envs))]
        shape = self.worlds, self.agents
        self._seen = np.zeros((*shape, self._size), np.float32)
        self._mask = np.zeros((*shape, self.moves), bool)
        self._alive = np.zeros(shape, bool)
        self._places = np.zeros((*shape, 2))
        self._late, self._won = np.zeros((2, self.worlds), bool)
        self._env_states: list[Any] = [None] * self.worlds
        for world, rng in enumerate(rngs):
            env = self.envs[world]
            observations, infos = env.reset(seed=int(rng.integers(2**31)))
            self._record(world, env.agents, observations, infos)

    def play(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        allowed = np.take_along_axis(self._mask, moves[..., None], 2)[..., 0]
        chosen = np.where(allowed, moves, self._mask.argmax(2)).tolist()
        reward, ended = np.zeros(moves.shape), np.zeros(self.worlds, bool)
        for world in np.flatnonzero(self.running).tolist():
            env, acting = self.envs[world], zip(self.seats, chosen[world], self._alive[world], strict=True)
            actions = {seat.name: seat.action(move) for seat, move, alive in acting if alive}
            observations, rewards, terminations, truncations, infos = env.step(actions)
            reward[world] = self._shares(rewards, actions)
            present = [name for name in env.agents if not (terminations.get(name) or truncations.get(name))]
            if not present:
                # Those who ran out of time count as alive, so that their values bootstrap from this observation.
                present = [name for name in actions if truncations.get(name) and not terminations.get(name)]
                self._late[world], ended[world] = bool(present), not present
                self._won[world] = any(infos.get(name, {}).get("is_success") for name in actions)
            self._record(world, present, observations, infos)
        return reward, ended

    def _shares(self, rewards: Mapping, acted: Mapping) -> list[float]:
        given = {name: float(rewards.get(name, 0)) for name in acted}
        if len(given) > 1 and any(given.values()):
            agree = len(set(given.values())) == 1
            self._rewards_agreed |= agree
            self._rewards_differed |= not agree
        if self.settings.reward == "individual":
            return [rewards.get(seat.name, 0) for seat in self.seats]
        return [given[seat.name] / len(given) if seat.name in given else 0 for seat in self.seats]

    def _record(self, world: int, present: Sequence[Any], observations: Mapping, infos: Mapping) -> None:
        env, seen, mask = self.envs[world], self._seen[world], self._mask[world]
        seen[:], mask[:] = 0, False
        for agent, seat in enumerate(self.seats):
            self._alive[world, agent] = seat.name in present
            if seat.name in observations:
                observation = observations[seat.name]
                seen[agent, : seat.size] = seat.features(observation)
                mask[agent, : seat.moves] = seat.mask(observation, infos.get(seat.name, {}))
        if self._read_positions:
            self._place(world, self._read_positions(env), env.agents)
        if self.settings.state == "env":
            self._env_states[world] = np.array(env.state(), np.float32).ravel()

    def _place(self, world: int, places: Any, playing: Sequence[Any]) -> None:
        """An agent that has left may be missing from a mapping: it stays where it was."""
        if isinstance(places, Mapping):
            if missing := [name for name in playing if name not in places]:
                raise InputError(f"expected a position for {missing[0]}, got only {list(places)}", "positions")
            places = [places.get(seat.name, old) for seat, old in zip(self.seats, self._places[world], strict=True)]
        if np.shape(places) != (self.agents, 2):
            raise InputError(f"expected an (x, y) for each of {self.agents} agents, got {places}", "positions")
        self._places[world] = places

    def observe(self) -> np.ndarray:
        return self._seen.copy()

    def state(self) -> np.ndarray:
        if self.settings.state == "observations":
            return self.observe()
        return join(self._seen, np.array(self._env_states)[:, None].repeat(self.agents, 1))

    def action_mask(self) -> np.ndarray:
        mask = self._mask & self._alive[..., None]
        mask[..., 0] |= ~mask.any(2)
        return mask

    def alive(self) -> np.ndarray:
        return self._alive.copy()

    def positions_m(self) -> np.ndarray:
        return ((self._places - self.settings.bounds[0]) * (self.settings.scale_m or 0)).astype(np.float32)

    def won(self) -> np.ndarray:
        return self._won

    def timed_out(self) -> np.ndarray:
        return self._late | (self.steps >= self.step_limit)

    def cautions(self) -> list[str]:
        shared, settings = self.settings.reward == "shared", self.settings
        conditions = {
            "The agents' rewards differ, and the team earns their mean. For their sum, set game.reward=individual.": (
                shared and self._rewards_differed
            ),
            "The agents' rewards are all equal, and each is counted. For one team reward, set game.reward=shared.": (
                not shared and self._rewards_agreed and not self._rewards_differed
            ),
            "Without game.positions, all agents stand at one point.": settings.positions is None,
            f"The environment states no max_cycles, so game.step_limit is {DEFAULT_STEP_LIMIT}.": (
                not settings.step_limit and not self._own_limit
            ),
        }
        return [caution for caution, holds in conditions.items() if holds]


def _load(key: str, name: str) -> Any:
    try:
        return load_plugin(name)
    except InputError as error:
        raise InputError(str(error), key) from error
