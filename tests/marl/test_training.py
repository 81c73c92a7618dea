"""The training loop, on real games and the real channel in this process."""

import time
from pathlib import Path

import numpy as np
import pytest

from channelsim.world import GameWorlds
from marl.batch import Batch
from marl.build import build_learner, prepare_torch
from marl.presets import ALGORITHMS
from marl.rollout import Player
from marl.run_config import RunConfig
from marl.run_folder import POLICY, RunFolder
from marl.settings import learner_settings, split_overrides
from marl.training import Training
from scenarios.document import parse_overrides
from scenarios.scenario import load_scenario

EXAMPLES = Path(__file__).parents[2] / "examples"
BRIEF = ["learner.eval_episodes=4", "learner.final_episodes=8"]
TINY = [*BRIEF, "game.step_limit=5", "learner.width=8", "learner.steps_per_update=50"]
DOOR = ["learner.steps_per_update=20", "learner.epsilon_steps=4000", "learner.evaluations=1"]


@pytest.fixture
def train(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(Training, "draw", lambda self: None)

    def train(*sets, scenario="pursuit", algorithm="clover", steps=400, seed=0):
        for_scenario, for_learner = split_overrides(parse_overrides(sets))
        worlds = GameWorlds(load_scenario(scenario, for_scenario))
        settings = learner_settings(algorithm, worlds.spec.scenario["game"], for_learner)
        run = RunFolder.create(
            tmp_path_factory.mktemp("run"), RunConfig.of(algorithm, seed, steps, settings.inputs(), worlds.spec)[0]
        )
        training = Training(run, settings, build_learner(settings, worlds.spec, seed, prepare_torch("cpu")), worlds)
        training.complete(lambda *_: None)
        return training

    return train


def weights(training):
    return (training.run.path / POLICY).read_bytes()


def test_the_seed_decides_the_weights_also_when_it_is_zero(train):
    assert weights(train(*TINY)) == weights(train(*TINY)) != weights(train(*TINY, seed=1))


@pytest.mark.parametrize("algorithm", ["clover", "pg_ar"])
def test_evaluating_more_often_leaves_training_unchanged(train, algorithm):
    seldom, often = (train(*TINY, f"learner.evaluations={count}", algorithm=algorithm) for count in (2, 20))
    assert (len(seldom.rows), len(often.rows)) == (3, 21)
    assert weights(seldom) == weights(often)


@pytest.mark.parametrize("late", ["update", "play"])
def test_the_weights_are_the_same_whether_learning_or_playing_is_ahead(train, monkeypatch, late):
    expected = weights(train(*TINY))
    owner = Training if late == "update" else Player
    work = getattr(owner, late)

    def delayed(*arguments, **options):
        time.sleep(0.03)
        return work(*arguments, **options)

    monkeypatch.setattr(owner, late, delayed)
    assert weights(train(*TINY)) == expected


@pytest.mark.parametrize("algorithm", ["qmix", "pg_id"])
@pytest.mark.parametrize("worlds", [3, 4096])
def test_updates_and_epsilon_follow_environment_steps_whatever_the_world_count(train, algorithm, worlds):
    epsilon = ["learner.epsilon_steps=2000", "learner.epsilon_final=0"] * (algorithm == "qmix")
    rows = train(*TINY, *epsilon, f"learner.worlds={worlds}", algorithm=algorithm, steps=2000).run.metrics()
    assert len(rows) >= 21
    assert 2000 <= rows[-1]["env_steps"] <= 2100
    for row in rows:
        assert row["updates"] == row["env_steps"] // 50
        assert row["epsilon"] == pytest.approx(max(1 - row["env_steps"] / 2000, 0) if epsilon else 0)


@pytest.mark.parametrize("algorithm", [name for name, preset in ALGORITHMS.items() if preset.family != "scripted"])
def test_every_algorithm_trains_when_every_frame_collides(train, algorithm):
    sets = ["learner.hops_on=graph"] * (algorithm == "khop_ac")
    jammed = "channel.mac.p=1", "channel.sinr_threshold_db=60", "channel.noise_dbm=-200"
    last = train(*TINY, *sets, *jammed, "learner.evaluations=1", algorithm=algorithm, steps=100).rows[-1]
    assert last["updates"] == 2
    assert last["loss"] > 0


@pytest.mark.parametrize("algorithm", ["clover_iam", "qmix_iam"])
def test_iam_trains_on_recentred_views_where_the_game_has_sight(train, algorithm):
    training = train(*TINY, "game.size=3", scenario="pursuit_sight", algorithm=algorithm, steps=100)
    assert any(episode["sight"].any() for episode in training.learner.replay.episodes)
    assert training.rows[-1]["loss"] > 0


@pytest.mark.parametrize(("algorithm", "best"), [("clover", 1), ("tarmac_vdn", 0.882), ("qicm", 0.882)])
def test_a_game_that_only_messages_can_solve_is_solved(train, algorithm, best):
    """Where both always send, a share p / (2 - p) of the frames collide, and two in three guesses then fail."""
    training = train(*DOOR, scenario=EXAMPLES / "own_game.yaml", algorithm=algorithm, steps=12_000)
    assert training.rows[-1]["success_rate"] == pytest.approx(best, abs=0.04)


def test_no_learner_beats_chance_at_that_game_over_a_silent_channel(train):
    training = train(*DOOR, "channel.mac.protocol=silent", scenario=EXAMPLES / "own_game.yaml", steps=12_000)
    assert training.rows[-1]["success_rate"] == pytest.approx(1 / 3, abs=0.07)


def test_on_xor_pg_ar_covers_both_modes_and_a_shared_policy_stays_at_its_ceiling(train):
    quick = "learner.width=16", "learner.evaluations=1", "learner.steps_per_update=128", "learner.final_episodes=1024"
    ar, shared = (train(*quick, scenario="xor", algorithm=name, steps=4000).rows[-1] for name in ("pg_ar", "pg_shared"))
    assert (ar["return_mean"] > 0.95, ar["modes"]) == (True, 2)
    assert ar["joint_entropy"] == pytest.approx(0.693, abs=0.15)
    assert shared["return_mean"] < 0.5 + 0.05


@pytest.mark.parametrize("algorithm", ["clover", "qmix_iam", "pg_independent", "pg_ar"])
def test_the_timer_reaches_agents_and_mixers_and_ignores_the_step_limit(train, algorithm):
    training = train(*TINY, "learner.timer=true", "game.vision=1", "game.step_limit=21", algorithm=algorithm, steps=100)
    episode = max(training.player.play(0, range(8), evaluation=True).episodes, key=len)
    batch, spec = Batch([episode], 100.0, training.learner.device), training.player.worlds.spec
    start, quarter_turn = [1, 1, 1, 1, 0, 0, 0, 0], [0, -1, 1, 1, 1, 0, 0, 0]  # at steps 0 and 20
    for hands in (batch.inputs[..., spec.observation_size :][..., :8], batch.states[..., spec.state_size :]):
        assert hands[[0, 20]].numpy() == pytest.approx(np.repeat([[start], [quarter_turn]], 4, 1), abs=1e-6)


def test_tensorboard_holds_each_evaluation(train):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    training = train(*TINY, "learner.tensorboard=true", "learner.evaluations=4")
    events = EventAccumulator(str(training.run.path / "tensorboard")).Reload().Scalars("return_mean")
    assert [event.step for event in events] == [row["env_steps"] for row in training.rows]
    assert [event.value for event in events] == pytest.approx([row["return_mean"] for row in training.rows])
