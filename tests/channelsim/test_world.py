"""Game and channel together."""

import numpy as np
import pytest

from channelsim import GameWorlds, measure, step_graphs
from scenarios.document import parse_overrides
from scenarios.scenario import load_scenario


def pursuit(*sets):
    return load_scenario("pursuit", parse_overrides(sets))


def history(scenario, seed, episodes, steps=6, **options):
    worlds = GameWorlds(scenario)
    worlds.reset(seed, episodes, **options)
    shape = (len(episodes), worlds.spec.agents)
    return [worlds.step(np.full(shape, step % 5), np.ones(shape, bool)) for step in range(steps)]


def stacked(steps, name):
    return np.stack([getattr(step, name) for step in steps], 1)


def test_an_episode_depends_only_on_its_seed_purpose_and_number():
    scenario = pursuit("channel.shadowing_db=3", "channel.fading.kind=rayleigh")
    alone = stacked(history(scenario, 0, [7]), "gain_db")[0]
    assert alone.any()
    assert (stacked(history(scenario, 0, [3, 7, 9]), "gain_db")[1] == alone).all()
    for other in (history(scenario, 1, [7]), history(scenario, 0, [8]), history(scenario, 0, [7], evaluation=True)):
        assert (stacked(other, "gain_db")[0] != alone).any()


def test_changing_the_protocol_leaves_the_layouts_alone():
    first, second = (history(pursuit(f"channel.mac.protocol={name}"), 0, range(4)) for name in ("p_csma", "dcf"))
    assert (stacked(first, "state") == stacked(second, "state")).all()
    assert (stacked(first, "graph") != stacked(second, "graph")).any()


def test_a_lone_frame_reaches_its_receivers_from_where_they_stood():
    worlds = GameWorlds(pursuit("channel.mac.p=1"))
    before = worlds.reset(0, [0], extras=["scene"])
    step = worlds.step(np.array([[1, 2, 3, 4]]), np.array([[False, False, True, False]]))
    assert (step.positions_m == before.positions_m).all()
    assert (step.agents_m != before.positions_m).any()
    [graph] = step_graphs(step)
    assert sorted(graph.edges) == [(2, 0), (2, 1), (2, 3)]
    distance_m = np.hypot(*(before.positions_m[0, 2] - before.positions_m[0, 0]))
    assert graph[2][0]["gain_db"] == pytest.approx(-47.6 - 22 * np.log10(distance_m))


def test_signal_strength_includes_the_fading():
    plain, faded = (
        stacked(history(pursuit("channel.mac.protocol=ideal", f"channel.fading.kind={kind}"), 0, range(60)), "gain_db")
        for kind in ("none", "rayleigh")
    )
    gains = 10 ** ((faded - plain)[plain != 0] / 10)
    assert (gains.mean(), gains.std()) == pytest.approx((1, 1), abs=0.08)


def test_ideal_ignores_range_and_silent_sends_nothing():
    [ideal] = history(pursuit("channel.mac.protocol=ideal", "channel.range_m=1"), 0, range(3), 1)
    assert (ideal.graph == ~np.eye(4, dtype=bool)).all()
    [silent] = history(pursuit("channel.mac.protocol=silent"), 0, range(3), 1, extras=["trace"])
    assert not silent.graph.any()
    assert silent.extras["trace"].shape == (0, 4)


def test_finished_worlds_and_absent_agents_have_no_links():
    worlds = GameWorlds(load_scenario("narrow_bridge", parse_overrides(["channel.mac.protocol=ideal"])))
    step, rng, absences = worlds.reset(0, range(300)), np.random.default_rng(0), 0
    for _ in range(worlds.spec.step_limit + 1):
        present = step.alive & ~(step.terminated | step.truncated)[:, None]
        step = worlds.step((rng.random(step.action_mask.shape) * step.action_mask).argmax(-1), np.ones((300, 2), bool))
        assert (step.graph.sum((1, 2)) == 2 * present.all(1)).all()
        assert (step.outcomes.sum(1) == 2 * present.all(1)).all()
        absences += (present.sum(1) == 1).sum()
    assert absences


@pytest.mark.parametrize(
    ("setting", "least", "most"),
    [
        ("mac.p=0.3", 0.4, 0.6),
        ("mac.p=1", 0, 0),
        ("mac.p=1e-6", 0, 0),
        ("bitrate_mbps=0.9", 0.05, 0.2),
        ("range_m=5", 0, 0.05),
    ],
)
def test_each_setting_has_an_effect(setting, least, most):
    assert least <= measure(pursuit(f"channel.{setting}"), seconds=0.3).summary()["delivery_ratio"] <= most


def test_the_spec_spells_out_the_protocols_defaults():
    mac = GameWorlds(pursuit("channel.mac.protocol=p_csma_window", "channel.mac.p=0.5")).spec.scenario["channel"]["mac"]
    assert mac == {"protocol": "p_csma_window", "p": 0.5, "slot_us": 9, "window": 15}


def test_seeded_p_csma_graphs_stay_as_published_results_had_them():
    outcomes = stacked(history(load_scenario("pursuit_multihop"), 0, range(16), 10), "outcomes")
    assert outcomes.sum((0, 1)).tolist() == [265, 970, 222, 457, 6, 0, 0, 0]


def test_the_saved_scenario_reads_back_whatever_a_protocols_defaults_are(build):
    def patient(env, radio, rng, *, wait_us=np.inf, tries: int = 0.5, gap_us=7, p=0.5):
        yield radio.next_frame()

    saved = GameWorlds(build(game={"kind": "xor"}, protocol=patient, mac={"p": [0.1, 0.2]})).spec.scenario
    assert list(saved["channel"]["mac"].items())[1:] == [("gap_us", 7), ("p", [0.1, 0.2])]
    assert GameWorlds(build(game=saved["game"], **saved["channel"])).spec.scenario == saved
