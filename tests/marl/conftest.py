import numpy as np
import pytest
import torch

from bridge.records import Spec
from marl.batch import Batch
from marl.build import build_learner, prepare_torch
from marl.episodes import NO_MOVE
from marl.settings import learner_settings
from scenarios.document import Override


class Bench:
    """A learner on a made-up game, and made-up episodes for it."""

    def __init__(self, algorithm="clover", agents=3, seed=0, payload_bytes=8, moves=4, **settings):
        mesh = [(i, i + 1) for i in range(agents - 1)]
        self.spec = Spec(agents, moves, 6, 7, 10, 100.0, payload_bytes, {"game": {"kind": "made_up"}}, {}, mesh=mesh)
        small = {} if algorithm == "random" else {"width": 16}
        overrides = [Override(f"learner.{key}", value) for key, value in (small | settings).items()]
        self.settings = learner_settings(algorithm, {}, overrides)
        self.learner = build_learner(self.settings, self.spec, seed, prepare_torch("cpu"))
        self.rng = np.random.default_rng(seed)

    def episode(self, steps, density=0.5, terminated=False):
        rng, records = self.rng, np.zeros(steps + 1, self.learner.record)
        for name in ("observation", "state", "reward"):
            records[name] = rng.normal(size=records[name].shape)
        records["positions_m"], records["agents_m"] = rng.uniform(0, 100, (2, *records["agents_m"].shape))
        records["graph"] = (rng.random(records["graph"].shape) < density) & ~np.eye(self.spec.agents, dtype=bool)
        records["gain_db"] = rng.uniform(-100, -50, records["graph"].shape)
        records["move"] = rng.integers(self.spec.moves, size=records["move"].shape)
        records["send"] = records["graph"].any(1)
        records["alive"] = records["action_mask"] = True
        records["terminated"][-1] = terminated
        records["move"][0], records["send"][0], records["graph"][0], records["reward"][0] = NO_MOVE, False, False, 0
        return records

    def batch(self, *episodes):
        return Batch(episodes, self.spec.field_m, torch.device("cpu"))


@pytest.fixture(scope="session")
def bench():
    return Bench
