"""The points that a study file asks for: each variant, crossed with its algorithms and its sweep."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from analysis.study_file import MAX_RUNS, StudySettings, Variant, value_text
from analysis.trained_runs import TrainedRun, find_trained
from marl.presets import DEFAULT_ALGORITHM
from marl.settings import check_algorithm
from scenarios.document import Document, Override
from scenarios.errors import InputError
from scenarios.explain import nearest

SECTIONS = ("game", "nodes", "traffic", "channel", "learner")


@dataclass(frozen=True)
class Point:
    """One setting, which is run once for each seed. An arm is the points that differ only in their swept values."""

    arm: str
    variant: str
    fixed: list[Override]  # the study's `set`
    own: list[Override]  # the variant's
    swept: list[Override]
    scenario: str = ""
    scenario_key: str = ""  # where the study file names it
    algorithm: str = ""
    steps: int | None = None
    trained: TrainedRun | None = None

    def __str__(self) -> str:
        return ", ".join([self.arm, *(f"{override.key} = {value_text(override.value)}" for override in self.swept)])


def study_points(study: StudySettings, document: Document) -> list[Point]:
    trained = find_trained(study.runs, study.arms, document) if study.runs else []
    points = (
        point
        for label, variant in (study.variants or {"": Variant()}).items()
        for point in _variant_points(study, document, label, variant, trained)
    )
    most = MAX_RUNS // len(study.seed_list)
    if len(listed := list(itertools.islice(points, most + 1))) > most:
        raise document.error("", f"the study has more runs than the limit of {MAX_RUNS:,}")
    return listed


def _variant_points(
    study: StudySettings, document: Document, label: str, variant: Variant, trained: list[TrainedRun]
) -> Iterator[Point]:
    prefix = f"variants.{label}."
    extra = variant.model_extra or {}
    fixed = [_override(document, "set.", *entry) for entry in study.set.items()]
    own = [_override(document, f"{prefix}set.", *entry) for entry in variant.set.items()]
    own += [_override(document, prefix, key, value, Variant.model_fields) for key, value in extra.items()]
    sweep, sweep_prefix = (study.sweep or {}, "sweep.") if variant.sweep is None else (variant.sweep, f"{prefix}sweep.")
    if math.prod(map(len, sweep.values())) > MAX_RUNS:
        raise document.error(sweep_prefix[:-1], f"the sweep has more points than the limit of {MAX_RUNS:,} runs")
    for key in sweep:
        if any(_gives(override, key) for override in own):
            message = (
                f"sets {key}, which is also swept. Give this variant a sweep of its own, or `sweep: {{}}` for none"
            )
            raise document.error(prefix[:-1], message)
    axes = [[_override(document, sweep_prefix, key, value) for value in values] for key, values in sweep.items()]
    scenario, scenario_key = variant.scenario or study.scenario or "", prefix * bool(variant.scenario) + "scenario"

    subjects: list[tuple[str, str, TrainedRun | None]] = [("", "", None)]  # name, algorithm, trained run
    if study.task == "train":
        subjects = [(name, name, None) for name in _algorithms(study, document, variant, prefix)]
    elif study.task == "evaluate":
        subjects = [(run.label, run.folder.config.algorithm, run) for run in trained]
    several = len({name for name, _, _ in subjects}) > 1
    for name, algorithm, run in subjects:
        arm = f"{name}, {label}" if label and several else label or name or Path(scenario).stem
        for swept in itertools.product(*axes):
            steps = variant.steps or study.steps
            yield Point(arm, label, fixed, own, list(swept), scenario, scenario_key, algorithm, steps, run)


def _algorithms(study: StudySettings, document: Document, variant: Variant, prefix: str) -> list[str]:
    design, prefix = (variant, prefix) if variant.named_algorithms else (study, "")
    names = design.named_algorithms or [DEFAULT_ALGORITHM]
    try:
        for name in names:
            check_algorithm(name)
    except InputError as error:
        raise document.error(prefix + ("algorithm" if design.algorithm else "algorithms"), str(error)) from None
    return names


def _override(document: Document, prefix: str, key: str, value: object, beside: Iterable[str] = ()) -> Override:
    section = key.partition(".")[0]
    if section not in SECTIONS or not all(key.split(".")):
        message = f"expected a setting such as channel.mac.p. {nearest(section, [*SECTIONS, *beside], 'beginnings')}"
        raise document.error(prefix + key, message)
    return Override(key, value, document.where(prefix + key), document.folder_of(prefix + key))


def _gives(override: Override, key: str) -> bool:
    if not f"{key}.".startswith(f"{override.key}."):
        return False
    value = override.value
    for name in key.split(".")[override.key.count(".") + 1 :]:
        if not isinstance(value, dict) or name not in value:
            return False
        value = value[name]
    return True
