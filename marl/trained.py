"""A finished run, put back into a simulator."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from bridge.client import Client
from bridge.records import Spec
from marl.run_folder import POLICY, RunFolder
from marl.settings import LearnerSettings, split_overrides
from marl.simulator import start_simulator
from marl.storage import load_arrays
from scenarios.document import Override
from scenarios.errors import InputError

if TYPE_CHECKING:
    from marl.learner import Learner
    from marl.rollout import Player


@dataclass
class Trained:
    run: RunFolder
    settings: LearnerSettings
    learner: "Learner"
    player: "Player"


@contextmanager
def open_trained(path: str | Path, overrides: Sequence[Override] = (), *, mixer: bool = False) -> Iterator[Trained]:
    """Load the policy, and the mixer if that is wanted and there is one."""
    run = RunFolder.open(path)
    if not run.finished:
        raise InputError(f"{path} has no {POLICY} yet. Finish the run with `marl train ... --out {path} --resume`")
    for_scenario, for_learner = split_overrides(overrides)
    scenario, settings = run.scenario(for_scenario), run.learner(for_learner)
    arrays, _ = load_arrays(run.path / POLICY)
    with start_simulator(scenario) as simulator:
        from marl.rollout import Player  # torch, while the simulator starts

        with Client(simulator.endpoint) as client:
            learner = restore(run, settings, client.spec, arrays, mixer=mixer)
            yield Trained(run, settings, learner, Player(client, learner.policy, learner.record, learner.device))


def restore(
    run: RunFolder, settings: LearnerSettings, spec: Spec, weights: dict[str, np.ndarray], *, mixer: bool = False
) -> "Learner":
    """The run's learner for the game of `spec`, or an error if its weights do not fit that."""
    from marl.build import build_learner, prepare_torch
    from marl.weights import load_into

    spec = replace(spec, payload_bytes=run.payload_bytes)  # a larger payload is padding
    learner = build_learner(settings, spec, run.config.seed, prepare_torch("cpu"))
    for name, part in learner.named_children():
        if name == "policy" or (mixer and name == "mixer"):
            load_into(part, weights, f"{name}.", run.path / POLICY)
    return learner
