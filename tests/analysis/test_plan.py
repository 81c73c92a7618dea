import codecs
import importlib
from pathlib import Path

import pytest

from analysis import plan as planning
from analysis.plan import plan_study
from scenarios.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
MEASURE = "task: measure\nscenario: pursuit\nseeds: 1\n"
TRAIN = "task: train\nscenario: pursuit\nseeds: 1\n"


def columns(plan, *names):
    return [tuple(row[name] for name in names) for row in plan.rows]


def test_the_channel_example_has_135_runs_seed_by_seed():
    jobs = list(plan_study(EXAMPLES / "study_channel.yaml").jobs.values())
    assert [job.seed for job in jobs] == [0] * 45 + [1] * 45 + [2] * 45
    channels = [job.scenario["channel"] for job in jobs]
    assert len({(c["mac"]["p"], c["range_m"], c["bitrate_mbps"]) for c in channels}) == 45


def test_the_training_example_crosses_algorithms_variants_and_sweep():
    plan = plan_study(EXAMPLES / "study_train.yaml")
    assert len(plan.jobs) == len(set(columns(plan, "algorithm", "variant", "channel.bitrate_mbps", "seed"))) == 24
    mine = plan.jobs[plan.rows[-1]["run"]]
    assert (mine.algorithm, mine.size, mine.scenario["channel"]["bitrate_mbps"]) == ("tarmac_qmix", 300_000, 3)
    assert mine.scenario["channel"]["mac"] == {"protocol": "plugins/round_robin.py:round_robin", "turn_us": 300}
    assert mine.plugins == {"plugins/round_robin.py": (EXAMPLES / "round_robin.py").read_text()}


def test_a_variant_may_bring_its_own_design(study):
    text = """
steps: 1e3
algorithms: [clover, qmix]
set: {channel.range_m: 40, learner.width: 16}
sweep: {channel.bitrate_mbps: [1, 3]}
variants:
  "": {}
  other: {algorithm: vdn, scenario: lumberjacks, steps: 50, channel.range_m: 70, sweep: {learner.gamma: [0.5]}}
  no talk: {algorithm: clover, channel.mac.protocol: silent, sweep: {}}
"""
    plan = plan_study(study(TRAIN + text))
    assert columns(plan, "arm", "channel.bitrate_mbps", "learner.gamma", "steps", "bound") == [
        ("clover", "1", "", 1000, ""),
        ("clover", "3", "", 1000, ""),
        ("qmix", "1", "", 1000, ""),
        ("qmix", "3", "", 1000, ""),
        ("other", "", "0.5", 50, ""),
        ("no talk", "", "", 1000, "floor"),
    ]
    first, other = (plan.jobs[plan.rows[index]["run"]] for index in (0, 4))
    assert (first.scenario["channel"]["range_m"], other.scenario["channel"]["range_m"]) == (40, 70)
    assert (other.scenario["game"]["kind"], other.learner["width"], other.learner["gamma"]) == ("lumberjacks", 16, 0.5)


def test_a_swept_key_is_left_out_where_it_does_not_exist(study):
    protocols = "sweep: {channel.mac.p: [0.1, 0.2]}\nvariants: {csma: {}, ideal: {channel.mac.protocol: ideal}}"
    assert columns(plan_study(study(MEASURE + protocols)), "arm", "channel.mac.p") == [
        ("csma", "0.1"),
        ("csma", "0.2"),
        ("ideal", ""),
    ]
    algorithms = "algorithms: [random, vdn]\nsweep: {learner.width: [8, 16]}"
    assert columns(plan_study(study(TRAIN + algorithms)), "arm", "learner.width") == [
        ("random", ""),
        ("vdn", "8"),
        ("vdn", "16"),
    ]
    mixers = "algorithms: [clover, qmix]\nsweep: {learner.mixer_options.layers: [1, 2]}"
    assert columns(plan_study(study(TRAIN + mixers)), "arm") == [("clover",), ("clover",), ("qmix",)]


def test_equal_points_share_one_run(study):
    text = "variants: {a: {sweep: {channel.bitrate_mbps: [1, 3.0]}}, b: {sweep: {channel.step_us: [900, 1200]}}}"
    plan = plan_study(study(MEASURE + text))
    assert (len(plan.rows), len(plan.jobs)) == (4, 3)


def test_a_run_is_known_by_its_plug_in_text_and_the_version_but_not_by_labels_or_paths(study, tmp_path, monkeypatch):
    text = MEASURE + "variants: {mine: {channel.mac.protocol: 'round_robin.py:round_robin'}}"
    before = set(plan_study(study(text)).jobs)
    moved = tmp_path / "else where"
    moved.mkdir()
    (tmp_path / "round_robin.py").rename(moved / "round_robin.py")
    (moved / "other.yaml").write_bytes(codecs.BOM_UTF8 + text.replace("mine", "mién").replace("\n", "\r\n").encode())
    assert set(plan_study(moved / "other.yaml").jobs) == before
    with monkeypatch.context() as patch:
        patch.setattr(planning, "product_version", lambda: "99.0")
        assert before.isdisjoint(plan_study(moved / "other.yaml").jobs)
    (moved / "round_robin.py").write_text((moved / "round_robin.py").read_text().replace("280", "281"))
    assert before.isdisjoint(plan_study(moved / "other.yaml").jobs)


def test_editing_a_protocol_in_an_installed_module_makes_new_runs(study, tmp_path, monkeypatch):
    module = (tmp_path / "round_robin.py").rename(tmp_path / "installed_turns.py")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.invalidate_caches()
    path = study(MEASURE + "set: {channel.mac.protocol: 'installed_turns:round_robin'}")
    before = set(plan_study(path).jobs)
    module.write_text(module.read_text().replace("% cycle_us", "% cycle_us + 1"))
    assert before.isdisjoint(plan_study(path).jobs)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (MEASURE + "sweep: {channel.mac.p: [0.1, 1.5]}", ["study.yaml:4", "channel.mac.p", "1.5"]),
        (MEASURE + "sweep: {channel.mac.pp: [0.1]}", ["study.yaml:4", "channel.mac.pp", "unknown key"]),
        (MEASURE + "sweep: {channel.bandwith: [1]}", ["study.yaml:4", "channel.bandwith"]),
        (MEASURE + "sweep: {chanel.mac.p: [1]}", ["study.yaml:4", "Did you mean channel"]),
        (MEASURE + "sweep: {channel.bitrate_mbps: [3, 0.1]}", ["never fit", "channel.bitrate_mbps = 0.1"]),
        (MEASURE + "sweep: {channel.mac.p: 0.1}", ["study.yaml:4", "expected a list"]),
        (MEASURE + "sweep: {channel.mac.p: []}", ["study.yaml:4", "at least 1"]),
        (MEASURE + "sweep: {channel.range_m: [30, 30.0]}", ["30 is listed twice"]),
        (MEASURE + "sweep: {learner.width: [8]}", ["study.yaml:4", "only to training"]),
        (MEASURE + "steps: 5", ["study.yaml:4", "belongs to task train"]),
        (MEASURE + "secnds: 5", ["study.yaml:4", "Did you mean seconds"]),
        (MEASURE + "score: return_mean", ["study.yaml:4", "goodput_mbps"]),
        (MEASURE + "sweep: {channel.mac.p: [0.1]}\nvariants: {a: {channel.mac: {p: 0.2}}}", [":5", "also swept"]),
        (MEASURE + "variants: {a: {channel.mac.protocol: 'gone.py:mac'}}", ["study.yaml:4", "gone.py"]),
        (MEASURE + "variants: {a: {swep: {}}}", ["study.yaml:4", "Did you mean sweep"]),
        (MEASURE + "sweep:\n" + "".join(f"  game.k{n}: {list(range(10))}\n" for n in range(9)), ["limit of 100,000"]),
        (TRAIN + "algorithms: [clover, qmx]", ["study.yaml:4", "Did you mean qmix"]),
        (TRAIN + "sweep: {learner.mixer: [qmix, qmx]}", ["study.yaml:4", "learner.mixer", "Did you mean qmix"]),
        (TRAIN + "set: {learner.mixer_options.layer: 1}", ["study.yaml:4", "Did you mean layers"]),
        (TRAIN + "algorithms: [vdn, khop_ac]", ["khop_ac", "has no mesh"]),
        (TRAIN + "algorithms: [vdn, fixed_cycle]", ["plays only traffic_grid"]),
        (TRAIN + "set: {learner.widht: 8}", ["study.yaml:4", "Did you mean width"]),
        (TRAIN + f"variants: {{a: {{scenario: '{EXAMPLES / 'unicast_dcf.yaml'}'}}}}", ["needs a scenario with a game"]),
        ("task: measure\nscenario: persuit", ["study.yaml:2", "Did you mean pursuit"]),
        ("task: measure\nscenario: pursuit\nseeds: 0", ["study.yaml:3", "at least 1"]),
        ("task: measure", ["scenario", "needs this key"]),
        ("task: evaluate\nruns: nowhere", ["study.yaml:2", "expected a run folder"]),
        ("scenario: pursuit", ["task", "required"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_faulty_study_is_refused_by_file_line_and_key(study, text, expected):
    with pytest.raises(InputError) as refusal:
        plan_study(study(text))
    assert [part for part in expected if part not in str(refusal.value)] == [], refusal.value
