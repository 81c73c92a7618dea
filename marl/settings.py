"""The `learner.*` settings. Importing this does not import torch."""

import difflib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, create_model, field_validator, model_validator

from marl.presets import ALGORITHMS
from marl.recipes import recipe_for
from scenarios.document import Document, Override
from scenarios.errors import InputError
from scenarios.limits import MAX_WORLDS
from scenarios.plugins import absolute_plugin
from scenarios.settings import SettingError, Settings

MAX_EPISODES = 1_000_000

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**12)]
Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES)]

PARTS = ("encoder", "mixer")  # the settings that may name a user's class


class LearnerSettings(Settings):
    worlds: int = Field(32, ge=1, le=MAX_WORLDS)
    evaluations: int = Field(20, ge=1, le=100_000)
    eval_episodes: Episodes = 64
    final_episodes: Episodes = 512
    checkpoint_s: float = Field(300, ge=0)
    tensorboard: bool = False

    _document: Document = PrivateAttr()

    @property
    def document(self) -> Document:
        """Where each setting came from, for error messages."""
        return self._document

    @field_validator("tensorboard")
    @classmethod
    def _installed(cls, wanted: bool) -> bool:
        if wanted and not find_spec("tensorboard"):
            raise ValueError("needs the tensorboard extra: pip install 'channelsim[tensorboard]'")
        return wanted

    def inputs(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class ScriptedSettings(LearnerSettings):
    rule: Literal["random", "fixed_cycle", "longest_queue"]


class NetworkSettings(LearnerSettings):
    width: int = Field(48, ge=2, le=2048)
    agent_id: bool = True
    timer: bool = False
    encoder: str = "sum"
    encoder_options: dict[str, Any] = Field({})
    send: Literal["learned", "always"] = "learned"
    content: bool = True
    headers: bool = True
    gamma: Share = 0.98
    td_lambda: Share = 0.6
    learning_rate: float = Field(2e-3, gt=0)
    final_learning_rate_share: Share = 0.05
    clip_norm: float = Field(10, gt=0)
    steps_per_update: Count = 160


class ValueSettings(NetworkSettings):
    mixer: str = "graph"
    mixer_options: dict[str, Any] = Field({})
    mixer_graph: Literal["realised", "none", "full"] = "realised"
    mixer_input: Literal["state", "hidden"] = "state"
    graph_noise: Share = 0.0
    optimiser: Literal["adam", "soap"] = "adam"
    batch_episodes: int = Field(24, ge=1, le=65_536)
    buffer_episodes: Count = 2000
    target_rate: float = Field(0.06, gt=0, le=1)
    epsilon_steps: Count = 60_000
    epsilon_final: Share = 0.1
    prioritised: bool = False
    priority_alpha: Share = 0.6
    importance_exponent: Share = 0.4
    intrinsic: bool = False
    intrinsic_beta: float = Field(5e-4, ge=0)
    intrinsic_decay_steps: Count = 200_000


class PolicySettings(NetworkSettings):
    gamma: Share = 0.99
    td_lambda: Share = 0.95
    learning_rate: float = Field(5e-4, gt=0)
    steps_per_update: Count = 1000
    shared: bool = True
    autoregressive: bool = False
    random_order: bool = True
    multi_step: bool = True
    epochs: int = Field(5, ge=1, le=1000)
    clip_ratio: float = Field(0.2, gt=0)
    entropy_bonus: float = Field(0.01, ge=0)

    @model_validator(mode="after")
    def _independent_agents_are_plain(self) -> Self:
        if not self.shared and (self.encoder != "none" or self.autoregressive):
            raise SettingError(
                "shared", "agents that share no weights need `encoder: none` and `autoregressive: false`"
            )
        return self


class KHopSettings(PolicySettings):
    width: int = Field(32, ge=2, le=2048)
    encoder: str = "none"
    gamma: Share = 0.9
    td_lambda: Share = 1.0
    learning_rate: float = Field(5e-3, gt=0)
    steps_per_update: Count = 160
    epochs: int = Field(1, ge=1, le=1000)
    hops: int = Field(2, ge=1, le=64)
    lookahead: Count = 3
    hops_on: Literal["mesh", "graph"] = "mesh"


_FAMILIES: dict[str, type[LearnerSettings]] = {
    "value": ValueSettings,
    "policy": PolicySettings,
    "khop": KHopSettings,
    "scripted": ScriptedSettings,
}


@cache
def _file_model(family: str) -> Any:
    return create_model("LearnerFile", __base__=Settings, learner=(_FAMILIES[family], ...))


def check_algorithm(name: str) -> None:
    if name not in ALGORITHMS:
        nearest = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, ALGORITHMS, 1))
        raise InputError(f"unknown algorithm {name!r}.{nearest} Expected one of: {', '.join(ALGORITHMS)}")


def plain_defaults(algorithm: str) -> dict[str, Any]:
    """The defaults of the algorithm's family, without any game's recipe or any preset."""
    return _FAMILIES[ALGORITHMS[algorithm].family].model_construct().inputs()


def read_learner_file(path: Path) -> list[Override]:
    """A file of learner settings, bare or under a `learner` key, as overrides."""
    document = Document.read(path)
    nested = list(document.data) == ["learner"] and isinstance(document.data["learner"], dict)
    prefix, values = ("learner.", document.data["learner"]) if nested else ("", document.data)
    return [
        Override(f"learner.{key}", value, document.where(f"{prefix}{key}"), document.folder_of(f"{prefix}{key}"))
        for key, value in values.items()
    ]


def split_overrides(overrides: Sequence[Override]) -> tuple[list[Override], list[Override]]:
    """Those for the scenario, and those for the learner."""
    learners = [override for override in overrides if override.key.partition(".")[0] == "learner"]
    return [override for override in overrides if override not in learners], learners


def learner_settings(
    algorithm: str, game: Mapping[str, Any], overrides: Sequence[Override] = (), config: Path | None = None
) -> LearnerSettings:
    """The defaults, then the game's recipe, the preset, the `config` file and the overrides; the last one wins."""
    check_algorithm(algorithm)
    preset = ALGORITHMS[algorithm]
    document = Document({"learner": recipe_for(game).settings(preset) | preset.settings}, algorithm, Path())
    for override in [*(read_learner_file(config) if config else []), *overrides]:
        whole = override.key == "learner" and isinstance(override.value, dict)  # must not wipe the preset
        for key, value in override.value.items() if whole else [(override.key.partition(".")[2], override.value)]:
            document.apply(Override(f"learner.{key}".rstrip("."), value, override.origin, override.folder))
    return read_learner(algorithm, document)


def read_learner(algorithm: str, document: Document) -> LearnerSettings:
    settings = document.validate(_file_model(ALGORITHMS[algorithm].family)).learner
    named = {part: getattr(settings, part) for part in PARTS if hasattr(settings, part)}
    settings = settings.model_copy(
        update={part: absolute_plugin(name, document.folder_of(f"learner.{part}")) for part, name in named.items()}
    )
    settings._document = document
    return settings
