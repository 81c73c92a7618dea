"""A finished run, put back into a simulator."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bridge.client import Client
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
        from marl.build import build_learner, prepare_torch  # while the simulator starts
        from marl.rollout import Player
        from marl.weights import load_into

        with Client(simulator.endpoint) as client:
            spec = replace(client.spec, payload_bytes=run.payload_bytes)  # a larger payload is padding
            learner = build_learner(settings, spec, run.config.seed, prepare_torch("cpu"))
            for name, part in learner.named_children():
                if name == "policy" or (mixer and name == "mixer"):
                    load_into(part, arrays, f"{name}.", run.path / POLICY)
            yield Trained(run, settings, learner, Player(client, learner.policy, learner.record, learner.device))
