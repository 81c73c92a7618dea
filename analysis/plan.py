"""From a study file to its jobs. Every point is checked here, before any run starts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from analysis.job import Job, fingerprint, installed_plugins, product_version
from analysis.manifest import Manifest
from analysis.points import Point, study_points
from analysis.scores import DEFAULT_SCORE, SCORES
from analysis.study_file import StudySettings, read_study, value_text
from analysis.trained_runs import TrainedRun
from channelsim import GameWorlds, check_scenario
from marl.recipes import recipe_for
from marl.run_folder import POLICY
from marl.settings import LearnerSettings, learner_settings, split_overrides
from marl.storage import load_arrays
from scenarios.document import Document, Override
from scenarios.errors import InputError, UnknownKeyError
from scenarios.explain import nearest
from scenarios.plugins import pack_plugins, resolve_plugins
from scenarios.scenario import Scenario, bundled_scenarios, load_scenario, read_scenario

BOUNDS = {"silent": "floor", "ideal": "ceiling"}
_OPTIONAL = ("learner.", "channel.mac.")  # keys that only some algorithms or protocols have


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    rows: list[dict[str, Any]]  # the first columns of results.csv; `run` is the id of a job
    jobs: dict[str, Job]  # seed by seed, so that a study that is stopped early is balanced


def plan_study(path: Path, on_checked: Callable[[float], None] = lambda share: None) -> Plan:
    study, document = read_study(path)
    score = study.score or DEFAULT_SCORE[study.task]
    if score not in SCORES[study.task]:
        raise document.error(
            "score", f"task {study.task} has no such score. {nearest(score, SCORES[study.task], 'scores')}"
        )
    points = list(_Checker(study, document).check_all(on_checked))
    keys = list(dict.fromkeys(override.key for point, _ in points for override in point.swept))
    jobs = {job.id: job for seed in study.seed_list for _, first in points for job in [_seeded(first, seed)]}
    rows = [_row(point, _seeded(job, seed), keys) for point, job in points for seed in study.seed_list]
    title = study.title or path.stem
    manifest = Manifest(
        version=product_version(), title=title, task=study.task, keys=keys, score=score, target=study.target
    )
    return Plan(manifest, rows, jobs)


class _Checker:
    def __init__(self, study: StudySettings, document: Document) -> None:
        self.study, self.document = study, document
        self._base = cache(self._read_base)
        self._tried: set[str] = set()
        self._left_out: dict[tuple[str, str], UnknownKeyError] = {}

    def check_all(self, on_checked: Callable[[float], None]) -> Iterator[tuple[Point, Job]]:
        points, seen, used = study_points(self.study, self.document), set(), set()
        for number, asked in enumerate(points):
            on_checked(number / len(points))
            point, job = self._check(asked)
            used |= {(override.origin, override.key) for override in (*point.fixed, *point.swept)}
            if (str(point), job.id) not in seen:  # leaving a swept key out makes its values one point
                seen.add((str(point), job.id))
                yield point, job
        for override, error in self._left_out.items():
            if override not in used:
                raise error

    def _check(self, point: Point) -> tuple[Point, Job]:
        """A key of `set` or `sweep` is left out where the point's algorithm or protocol has no such setting."""
        if not point.trained:
            self._base(point.scenario, point.scenario_key)  # a file that cannot be read is no fault of one point
        try:
            return point, self._job(point)
        except UnknownKeyError as error:
            unknown = [o for o in (*point.fixed, *point.swept) if o.key == error.key and o.key.startswith(_OPTIONAL)]
            if not unknown:
                raise
            for override in unknown:
                self._left_out.setdefault((override.origin, override.key), error)
            fixed, swept = ([o for o in group if o not in unknown] for group in (point.fixed, point.swept))
            return self._check(replace(point, fixed=fixed, swept=swept))
        except InputError as error:
            raise InputError(f"{error}\nThis is at the point: {point}") from None

    def _job(self, point: Point) -> Job:
        """The point's job, with an id that does not yet cover the seed."""
        study, overrides = self.study, [*point.fixed, *point.own, *point.swept]
        overrides, for_learner = (overrides, []) if study.task == "measure" else split_overrides(overrides)
        scenario = self._scenario(point, overrides)
        check_scenario(scenario)
        settings: dict[str, Any] = {"scenario": scenario.inputs()}
        size: float = study.seconds
        if study.task == "train":
            if scenario.game is None:
                raise self.document.error(point.scenario_key, "task train needs a scenario with a game")
            game = scenario.game.model_dump(mode="json")
            learner = learner_settings(point.algorithm, game, for_learner)
            self._try_learner(learner, scenario)
            settings["learner"] = learner.inputs()
            size = point.steps or recipe_for(game).steps
        elif point.trained:
            learner = point.trained.folder.learner(for_learner)
            self._try_learner(learner, scenario, point.trained)
            settings["learner"] = learner.inputs()
            settings["overrides"] = [[override.key, _absolute(override)] for override in (*overrides, *for_learner)]
            size = study.episodes or learner.final_episodes
        settings, plugins = pack_plugins(settings)
        named = [settings["scenario"], settings.get("learner")]
        subject = point.trained.fingerprint if point.trained else point.algorithm
        identity = fingerprint(product_version(), study.task, subject, size, named, plugins, installed_plugins(named))
        trained, seed = (point.trained.files, point.trained.folder.config.seed) if point.trained else ({}, 0)
        common: dict[str, Any] = {"version": product_version(), "task": study.task, "algorithm": point.algorithm}
        return Job(id=identity, seed=seed, size=size, plugins=plugins, trained=trained, **common, **settings)

    def _try_learner(self, learner: LearnerSettings, scenario: Scenario, trained: TrainedRun | None = None) -> None:
        """Only building it shows whether its mixer and encoder exist, and whether it can play this game."""
        from marl.build import build_learner, prepare_torch
        from marl.trained import restore

        spec = GameWorlds(scenario).spec
        key = fingerprint(learner.inputs(), spec.scenario["game"], spec.payload_bytes, trained and trained.fingerprint)
        if key in self._tried:
            return
        if trained:
            restore(trained.folder, learner, spec, load_arrays(trained.folder.path / POLICY)[0])
        else:
            build_learner(learner, spec, 0, prepare_torch("cpu"))
        self._tried.add(key)

    def _scenario(self, point: Point, overrides: list[Override]) -> Scenario:
        if point.trained:
            return point.trained.folder.scenario(overrides)
        return read_scenario(self._base(point.scenario, point.scenario_key), overrides)

    def _read_base(self, name: str, key: str) -> Document:
        path = self.document.folder_of(key) / Path(name).expanduser()
        if path.is_file():
            return Document.read(path)
        if name not in bundled_scenarios():
            choices = nearest(Path(name).stem, bundled_scenarios(), "names")
            raise self.document.error(key, f"there is no file {path}, and no bundled scenario {name}. {choices}")
        return load_scenario(name).document


def _absolute(override: Override) -> Any:
    document = Document({"value": override.value}, override.origin, override.folder)
    resolve_plugins(document)
    return document.data["value"]


def _seeded(job: Job, seed: int | None) -> Job:
    seed = job.seed if seed is None else seed
    return msgspec.structs.replace(job, id=fingerprint(job.id, seed), seed=seed)


def _row(point: Point, job: Job, keys: list[str]) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(keys, "") | {o.key: value_text(o.value) for o in point.swept}
    bound = BOUNDS.get(job.scenario["channel"]["mac"]["protocol"], "")
    row |= {"arm": point.arm, "algorithm": point.algorithm, "variant": point.variant, "bound": bound, "seed": job.seed}
    if point.trained:
        row |= {"trained": point.trained.label, "seed": point.trained.folder.config.seed, "eval_seed": job.seed}
    elif job.task == "train":
        row["steps"] = int(job.size)
    return row | {"run": job.id}
