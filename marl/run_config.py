"""What defines a run: the contents of its `config.yaml`, and the plug-in files that it names."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, Self

from bridge.records import Spec
from scenarios.plugins import pack_plugins
from scenarios.settings import Settings

FORMAT = 1


class RunConfig(Settings):
    format: int
    algorithm: str
    seed: int
    steps: int
    scenario: dict[str, Any]
    learner: dict[str, Any]
    versions: dict[str, str]

    @classmethod
    def of(
        cls, algorithm: str, seed: int, steps: int, learner: dict[str, Any], spec: Spec
    ) -> tuple[Self, dict[str, str]]:
        """The configuration of a new run, and the text of its plug-in files by their names in the run folder."""
        learner, files = pack_plugins(learner, taken=spec.files)
        versions = {name: version(name) for name in ("channelsim", "torch", "numpy")}
        versions["python"] = platform.python_version()
        config = cls(
            format=FORMAT, algorithm=algorithm, seed=seed, steps=steps,
            scenario=spec.scenario, learner=learner, versions=versions,
        )  # fmt: skip
        return config, spec.files | files

    def settings(self) -> dict[str, Any]:
        """All that decides the run's numbers, under the keys that `--set` uses."""
        return {
            "algorithm": self.algorithm,
            "seed": self.seed,
            "steps": self.steps,
            "learner": self.learner,
        } | self.scenario


def differences(was: Any, now: Any, key: str = "") -> Iterator[str]:
    if isinstance(was, dict) and isinstance(now, dict):
        for name in was | now:
            yield from differences(was.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    elif was != now:
        yield f"{key} was {'unset' if was is None else was} and is now {'unset' if now is None else now}"
