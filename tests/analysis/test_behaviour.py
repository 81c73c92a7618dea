"""Scripted teams play real games over a real channel, so that the right value of each measure is known."""

import numpy as np
import pandas as pd
import pytest
import torch

from analysis.behaviour.decisions import means_by
from analysis.behaviour.information import cosine_similarities, information
from analysis.behaviour.measures import measure_behaviour
from analysis.replay import record_scenes
from channelsim.world import GameWorlds
from marl.build import build_learner
from marl.episodes import record_type
from marl.policies import Choice, Policy
from marl.rollout import Player
from marl.settings import learner_settings
from scenarios.document import parse_overrides
from scenarios.games import make_game
from scenarios.scenario import load_scenario

CPU = torch.device("cpu")
SMALL = ["game.size=4", "game.agents=2", "game.step_limit=12"]
PLACE, ON_PREY = slice(8, 10), 10  # in an observation of that game
IDEAL = [*SMALL, "channel.mac.protocol=ideal"]


class Scripted(Policy):
    """Each agent says its place and whether it is on the prey. It wanders, unless it follows what it hears."""

    encoder = "scripted"

    def __init__(self, sends, follows=None):
        super().__init__()
        self.sends, self.follows = sends, follows

    agent = property(lambda self: self)

    def speak(self, memory):
        return memory

    def act(self, records, memory, rng, epsilon):
        seen = records.raw["observation"]
        on_prey, place = seen[..., ON_PREY] > 0, seen[..., PLACE]
        move = rng.integers(1, 5, on_prey.shape)
        send = {"on prey": on_prey, "always": on_prey | True, "at random": rng.random(on_prey.shape) < 0.5}[self.sends]
        links = records.links
        if self.follows and len(links.receiver):
            content = memory.flatten(0, 1)[links.sender].numpy()[:, :2]
            offset = content - place.reshape(-1, 2)[links.receiver.numpy()]
            row, column = (offset if self.follows == "content" else links.header.numpy()[:, [4, 3]]).T
            move.ravel()[links.receiver] = np.select([row < -0.1, row > 0.1, column < -0.1], [1, 2, 3], 4)
        said = np.concatenate([place, 4 * on_prey[..., None] - 2], -1, dtype=np.float32)
        return Choice(np.where(on_prey, 0, move), send), torch.from_numpy(said)


def world(sets, name="pursuit"):
    scenario = load_scenario(name, parse_overrides(sets))
    return GameWorlds(scenario), make_game(scenario)


def behaviour_of(policy, sets=IDEAL, episodes=200):
    worlds, game = world(sets)
    return measure_behaviour(Player(worlds, policy, record_type(worlds.spec), CPU), game, episodes=episodes, seed=0)


def learner_behaviour(algorithm, sets, mixer=None):
    worlds, game = world(sets)
    learner = build_learner(learner_settings(algorithm, {}, parse_overrides(["learner.width=8"])), worlds.spec, 0, CPU)
    if mixer:
        learner.mixer = mixer
    return measure_behaviour(Player(worlds, learner.policy, learner.record, CPU), game, learner, episodes=16, seed=0)


def test_a_deaf_team_scores_exactly_zero_though_it_signals():
    found = behaviour_of(Scripted("on prey"))
    assert found.scores["inbox_rate"] > 0.1
    assert (found.listening[["action_change", "move_change", "return_lost", "return_lost_ci95"]] == 0).all(axis=None)
    bits = found.information.set_index(["signal", "subject"])
    rate = found.scores["send_rate"]
    entropy = -rate * np.log2(rate) - (1 - rate) * np.log2(1 - rate)
    assert bits.loc["send bit", "sees a target"]["bits"] == pytest.approx(entropy)
    assert bits.loc["send bit", "sees a target"]["shuffled_p95_bits"] < 0.05
    assert bits.loc["message", "position"]["bits"] == pytest.approx(bits.loc["message", "position"]["subject_bits"])
    assert bits.loc["message", "sees a target"]["bits"] == 0  # only those who see it send

    around = found.send_rate_around_find.set_index(["who", "since_find"])["mean"]
    assert list(around["finder"]) == [0] * 6 + [1] * 7
    assert list(around["others"].loc[:0]) == [0] * 7


def test_sending_at_random_says_nothing():
    found = behaviour_of(Scripted("at random"))
    assert found.information.query("signal == 'send bit'")["bits"].max() < 0.01
    assert found.send_rate_by_step["mean"].to_numpy() == pytest.approx(0.5, abs=0.1)
    alike = found.similarity.set_index(["situation", "other"])["cosine"]
    assert alike["target, top left", "target, top left"] > 0.9
    assert alike["target, top left", "none, bottom right"] < -0.9


@pytest.mark.parametrize(("follows", "ignores"), [("content", "headers"), ("headers", "content")])
def test_a_listener_is_hurt_by_scrambling_only_what_it_reads(follows, ignores):
    rows = behaviour_of(Scripted("on prey", follows)).listening.set_index("inbox")
    assert list(rows.loc[ignores, ["action_change", "return_lost"]]) == [0, 0]
    assert rows.loc["emptied", "move_change"] == pytest.approx(3 / 4, abs=0.06)  # it wanders in one of four directions
    assert rows.loc[follows, "move_change"] > 0.3
    hurt = rows.loc[["emptied", follows]]
    assert (hurt["return_lost"] > 2 * hurt["return_lost_ci95"]).all()


class PaysSpeakers(torch.nn.Module):
    def forward(self, q, state, graph, alive):
        return (q * (1 + 2 * graph.sum(1))).sum(1)


def test_credit_is_the_mixers_slope_at_the_agents_place():
    credit = learner_behaviour("tarmac_vdn", ["game.step_limit=6", "channel.range_m=60"], PaysSpeakers()).credit
    rows = credit.query("measure == 'credit' and place == 'heard_by'")
    assert dict(zip(rows["value"], rows["mean"], strict=True)) == {0: 1, 1: 3, 2: 5, 3: 7}


def test_a_silent_algorithm_has_equal_credit_under_vdn_and_nothing_else():
    found = learner_behaviour("vdn", SMALL)
    assert set(found.credit["mean"]) == {1}
    assert found.similarity.empty and not found.information["bits"].any() and not found.listening["return_lost"].any()


def test_a_network_that_samples_is_deaf_when_nothing_arrives():
    found = learner_behaviour("pg_ar", [*SMALL, "channel.mac.protocol=silent"])
    assert found.credit.empty and not found.listening[["action_change", "return_lost"]].any(axis=None)


def test_the_shuffled_baseline_allows_for_steps_that_are_alike():
    rng = np.random.default_rng(0)
    tracks = np.arange(40).repeat(25)
    trials = [information(*rng.integers(4, size=(2, 40))[:, tracks], tracks, rng) for _ in range(30)]
    assert sum(trial.bits > trial.shuffled_p95_bits for trial in trials) <= 5


def test_cosines_leave_out_a_message_paired_with_itself():
    vectors = np.array([[1.0, 0], [0, 2], [3, 0]])
    np.testing.assert_allclose(cosine_similarities(vectors, np.array([0, 0, 1]), 2), [[0, 0.5], [0.5, np.nan]])


def test_an_interval_counts_episodes_and_not_steps():
    table = pd.DataFrame({"all": 0, "episode": np.repeat([0, 1, 2], 50), "value": np.repeat([1, 2, 3], 50)})
    assert list(means_by(table, ["all"], "value").loc[0, ["mean", "ci95"]]) == pytest.approx([2, 2.484], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "sets", "sees"),
    [
        ("pursuit", [], lambda game: game.cell == game.prey),
        ("pursuit_sight", [], lambda game: abs(game.row_column[game.cell] - game.row_column[game.prey]).max(-1) <= 1),
        ("lumberjacks", ["game.size=4"], lambda game: game.bump_move > 0),
    ],
)
def test_grid_games_know_who_sees_a_target(name, sets, sees):
    game, rng = world(sets, name)[1], np.random.default_rng(0)
    game.reset(rng.spawn(100))
    game.step(rng.integers(5, size=(100, game.agents)))
    assert sees(game).any()
    np.testing.assert_array_equal(game.sees_target(game.observe()), sees(game))


def test_a_replay_shows_frames_from_where_they_were_sent():
    worlds, _ = world(["game.size=4", "channel.range_m=40", "channel.mac.protocol=tdma", "channel.step_us=2000"])
    scenes = record_scenes(Player(worlds, Scripted("always"), record_type(worlds.spec), CPU), seed=0, episode=3)
    for scene in scenes[:-1]:
        distances_m = np.linalg.norm(scene.agents_m[:, None] - scene.agents_m, axis=-1)
        np.testing.assert_array_equal(scene.lost, distances_m > 40)
        np.testing.assert_array_equal(scene.delivered, (distances_m < 40) & ~np.eye(4, dtype=bool))
    assert scenes[-1].ending and not scenes[-1].sends.any() and len(scenes[0].landmarks_m) == 1
