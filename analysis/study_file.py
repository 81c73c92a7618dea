"""The study file: what its keys are, and which of them belong to which task."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from marl.settings import MAX_EPISODES
from scenarios.document import Document
from scenarios.explain import shown
from scenarios.settings import SettingError, Settings

MAX_RUNS = 100_000
DEFAULT_SEEDS = 3
Task = Literal["measure", "train", "evaluate"]

_TASKS_OF_KEY = {
    "scenario": ("measure", "train"),
    "algorithms": ("train",),
    "steps": ("train",),
    "target": ("train",),
    "seconds": ("measure",),
    "runs": ("evaluate",),
    "arms": ("evaluate",),
    "episodes": ("evaluate",),
}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _distinct(values: list[Any]) -> list[Any]:
    seen = set()
    for text in map(value_text, values):
        if text in seen:
            raise ValueError(f"{text} is listed twice")
        seen.add(text)
    return values


Names = Annotated[list[str], Field(min_length=1), BeforeValidator(_listed), AfterValidator(_distinct)]
Sweep = dict[str, Annotated[list[Any], Field(min_length=1), AfterValidator(_distinct)]]
Steps = Annotated[int, Field(ge=1, le=10**12)]
SeedList = Annotated[list[Annotated[int, Field(ge=0, lt=2**53)]], Field(min_length=1), AfterValidator(_distinct)]


class _Design(Settings):
    """What the study sets for all, and a variant may set for itself."""

    scenario: str | None = None
    algorithms: Names | None = None
    algorithm: str | None = None
    steps: Steps | None = None
    sweep: Sweep | None = None
    set: dict[str, Any] = Field(default={})

    @model_validator(mode="after")
    def _one_spelling(self) -> Self:
        if self.algorithm and self.algorithms:
            raise SettingError("algorithm", "give algorithm or algorithms, not both")
        return self

    @property
    def named_algorithms(self) -> list[str] | None:
        return [self.algorithm] if self.algorithm else self.algorithms


class Variant(_Design):
    """Every other key is an override."""

    model_config = ConfigDict(extra="allow")


class StudySettings(_Design):
    task: Task
    title: str | None = None
    variants: dict[str, Variant] = Field({})
    seeds: Annotated[int, Field(ge=1, le=MAX_RUNS)] | SeedList | None = None
    score: str | None = None
    target: float | None = None
    seconds: float = Field(1, ge=1e-6, le=1e8)
    runs: Names | None = None
    arms: Names | None = None
    episodes: int | None = Field(None, ge=1, le=MAX_EPISODES)

    @field_validator("variants", mode="before")
    @classmethod
    def _labels_are_text(cls, variants: Any) -> Any:
        if not isinstance(variants, dict):
            return variants
        labelled: dict[str, Any] = {
            str(label).strip(): {} if variant is None else variant for label, variant in variants.items()
        }
        if len(labelled) < len(variants):
            raise ValueError("expected a different label for each variant")
        return labelled

    @property
    def seed_list(self) -> Sequence[int | None]:
        """None stands for a trained run's own seed."""
        if self.seeds is None and self.task == "evaluate":
            return [None]
        seeds = self.seeds or DEFAULT_SEEDS
        return list(range(seeds)) if isinstance(seeds, int) else seeds


def read_study(path: Path) -> tuple[StudySettings, Document]:
    document = Document.read(path)
    study = document.validate(StudySettings)
    designs: dict[str, _Design] = {"": study, **{f"variants.{label}.": v for label, v in study.variants.items()}}
    for prefix, design in designs.items():
        for key in sorted(design.model_fields_set):
            tasks = _TASKS_OF_KEY.get("algorithms" if key == "algorithm" else key, (study.task,))
            if study.task not in tasks:
                raise document.error(prefix + key, f"belongs to task {' or '.join(tasks)}, not {study.task}")
    if study.task == "evaluate":
        if not study.runs:
            raise document.error("runs", "task evaluate needs this key: a run folder, or a study of task train")
    elif not (study.scenario or (study.variants and all(variant.scenario for variant in study.variants.values()))):
        raise document.error("scenario", f"task {study.task} needs this key: a file, or a bundled name")
    return study, document


def value_text(value: Any) -> str:
    """A setting's value as tables and figures show it. 3 and 3.0 are one value."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {value_text(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, bool):
        return shown(value)
    return "null" if value is None else str(value).removesuffix(".0" * isinstance(value, float)) or '""'
