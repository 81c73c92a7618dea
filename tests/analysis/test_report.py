import json
import math
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from analysis import summary as tables
from analysis.cautions import cautions
from analysis.figures import scores as figures
from analysis.figures.chart import Chart
from analysis.figures.panels import Lines, pages
from analysis.job import Outcome
from analysis.page import Section, write_page
from analysis.report import write_report
from scenarios.errors import InputError

STORED = Path(__file__).with_name("stored_study")
MEASURE = "task: measure\nscenario: pursuit\nseconds: 0.02\n"
TRAIN = "task: train\nscenario: pursuit\nscore: length_mean\nsteps: 100\n"


def trained(final):
    """A run whose episode length falls in a straight line from 40 to `final(job)`, or fails where that is None."""

    def perform(job, folder):
        if (length := final(job)) is None:
            return Outcome(error="<b>out of memory</b>")
        curve = [{"env_steps": step, "length_mean": 40 + (length - 40) * step / 100} for step in (0, 50, 100)]
        return Outcome({"length_mean": length, "send_rate": 0.5, "delivery_ratio": 0.5}, curve)

    return perform


def test_intervals_are_over_the_seeds_of_one_point(run_here):
    text = TRAIN + "sweep: {channel.range_m: [30, 60]}"
    results, _ = run_here(text, trained(lambda job: job.seed + 1 + job.scenario["channel"]["range_m"] - 30))
    summary = tables.summarise(results, target=21)
    assert list(summary["length_mean"]) == [2, 32]
    assert list(summary["length_mean_ci95"]) == pytest.approx([2.484] * 2, abs=1e-3)
    assert list(summary["auc"]) == [21, 36]
    assert list(summary["reached"]) == [3, 0]
    assert summary["steps_to_target"][0] == pytest.approx((50 + 50 + 100) / 3)


def test_differences_pair_equal_settings_and_an_unswept_arm_with_each(run_here):
    text = TRAIN + "sweep: {channel.range_m: [30, 60]}\n"
    text += "variants: {a: {}, b: {algorithm: vdn}, c: {algorithm: qmix, steps: 50, sweep: {}}}"
    level = {"clover": 20, "vdn": 30, "qmix": 21}
    results, _ = run_here(text, trained(lambda job: level[job.algorithm] + job.seed))
    rows = tables.differences(results).set_index(["channel.range_m", "arm", "against", "measure"])
    assert len(rows) == 2 * 4  # c trained for fewer steps, so its area is not compared
    half_width = 2.776 * math.sqrt(2 / 3)  # 4 degrees of freedom, and a variance of 1 on each side
    assert list(rows.loc["60", "a", "b", "length_mean"]) == [
        -10,
        pytest.approx(-10 - half_width, abs=1e-3),
        pytest.approx(-10 + half_width, abs=1e-3),
        "better",
    ]
    assert list(rows.loc["30", "a", "b", "auc"][["difference", "verdict"]]) == [-5, "better"]
    assert rows.loc["30", "a", "c", "length_mean"]["verdict"] == "too close to call"
    assert rows.loc["60", "b", "c", "length_mean"]["verdict"] == "worse"


def test_one_seed_draws_no_band(run_here):
    for seeds, bands in ((1, 0), (2, 1)):
        results, _ = run_here(TRAIN + f"seeds: {seeds}", trained(lambda job: 20 + job.seed))
        (chart,) = figures.learning_curves(tables.mean_curves(results), ["clover"], [], "length_mean")
        assert sum(len(band.get_paths()) for band in chart.figure.axes[0].collections) == bands


def test_a_closed_form_is_drawn_beside_the_measurement(run_here, tmp_path):
    (tmp_path / "spot.yaml").write_text("nodes: {count: 3, area_m: [0, 0]}")
    results, _ = run_here("task: measure\nscenario: spot.yaml\nseconds: 0.2\nsweep: {channel.mac.p: [0.1, 0.5]}")
    keys = results.manifest.keys
    (chart,) = figures.score_against(tables.summarise(results, None), ["spot"], keys, keys[0], "delivery_ratio")
    alone = [0.9**2, 0.5**2]  # neither of the other two starts in the same slot
    (drawn,) = (line for line in chart.figure.axes[0].lines if line.get_marker() == "x")
    assert list(drawn.get_ydata()) == pytest.approx(alone)
    assert list(chart.data["delivery_ratio"]) == pytest.approx(alone, abs=0.04)


@settings(max_examples=30)
@given(st.sets(st.tuples(*[st.sampled_from(["", "1", "2", "3", "4"])] * 2), min_size=1))
def test_panels_show_every_point_and_never_pool_two_values(points):
    rows = pd.DataFrame(sorted(points), columns=["a", "b"])
    panels = [panel for page in pages(rows, ["a", "b"]) for panel in page.panels.values()]
    assert {index for panel in panels for index in panel.index} == set(rows.index)
    assert all(len(set(panel[key]) - {""}) <= 1 for panel in panels for key in "ab")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sweep: {channel.mac.p: [0.1, 0.3]}\nset: {channel.tx_power_dbm: -150}", "graphs are empty at every point:"),
        ("sweep: {channel.range_m: [30, 60]}\nset: {channel.mac.protocol: ideal}", "graphs are full at every point:"),
        (
            "set: {channel.step_us: 2000}\n"
            "variants: {a: {channel.mac.protocol: 'round_robin.py:round_robin'}, b: {channel.mac.protocol: silent}}",
            "graphs are full at every point with a real protocol",
        ),
        ("sweep: {channel.noise_dbm: [-120, -130]}", "channel.noise_dbm changes nothing"),
        ("sweep: {channel.mac.p: [0.1, 0.9]}", None),
    ],
)
def test_a_flat_curve_is_not_passed_off_as_a_finding(run_here, text, expected):
    results, _ = run_here(MEASURE + "seeds: 2\n" + text)
    notes = list(cautions(results, tables.summarise(results, None)))
    assert any(expected in note for note in notes) if expected else notes == []


def test_no_two_arms_share_a_line_however_many_there_are():
    arms = [f"arm {number}" for number in range(35)]
    rows = pd.DataFrame({"arm": arms, "bound": ""})
    assert len({(look["color"], look["ls"]) for _, look, _ in Lines(arms, rows).split(rows)}) == 35


def test_failed_runs_are_shown_and_users_text_stays_text(run_here, tmp_path):
    text = TRAIN + "title: <script>alert(1)</script>\nvariants: {'$\\frac <i>': {}}"
    run_here(text, trained(lambda job: 20 + job.seed if job.seed else None))
    assert "1 of 3 runs failed" in write_report(tmp_path / "out")[0]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;b&gt;out of memory" in page and "21.50 ± 6.35" in page
    assert not any(tag in page for tag in ("<script", "<b>", "<i>"))


def test_a_study_in_which_every_run_failed_has_a_report(run_here, tmp_path):
    run_here(TRAIN + "algorithms: [vdn, qmix]\nsweep: {channel.range_m: [30, 60]}", trained(lambda job: None))
    assert write_report(tmp_path / "out") == [
        "12 of 12 runs failed. They are listed with their errors, and count in no mean."
    ]


def test_sweeping_hops_and_lookahead_brings_the_gain_model(run_here, tmp_path, monkeypatch):
    monkeypatch.setattr("analysis.page.Chart.save", lambda chart, folder: b"")  # drawing is the slow part
    text = (
        TRAIN.replace("pursuit", "traffic_grid")
        + "algorithms: khop_ac\nseeds: 1\nsweep: {learner.hops: [1, 2, 3], learner.lookahead: [1, 2, 4]}"
    )
    gain = lambda job: 6 * (1 - math.exp(-0.8 * job.learner["hops"])) + 3 * (1 - 0.5 ** job.learner["lookahead"])  # noqa: E731
    run_here(text, trained(lambda job: 30 - gain(job)))
    write_report(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text()
    assert all(f"figures/gain_{name}<" in page for name in ("surface", "spatial", "temporal", "contours", "marginal"))
    assert "<td>6.000 ± 0.000</td>" in page and "<td>0.800 ± 0.000</td>" in page


def test_the_stored_study_opens_whole(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "study")
    write_report(folder)
    summary, stored = (pd.read_csv(path / "summary.csv") for path in (folder, STORED))
    pd.testing.assert_frame_equal(summary[stored.columns], stored)
    names = {path.stem for path in (folder / "figures").iterdir()}
    assert names >= {"learning", "joint_actions", "return_mean-learner_learning_rate"}
    assert all(
        (folder / "figures" / f"{name}.{kind}").stat().st_size for name in names for kind in ("png", "pdf", "csv")
    )
    page = (folder / "report.html").read_text()
    assert page.count('src="data:image/png') == page.count("src=") == len(names)


def test_a_later_format_is_refused_by_name(tmp_path):
    (tmp_path / "study.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="has format 2"):
        write_report(tmp_path)


def test_a_new_page_removes_the_earlier_pages_figures_and_no_others(tmp_path):
    def draw(name):
        chart = Chart(name, "", Figure((1, 1)), pd.DataFrame({"x": [1]}))
        write_page(tmp_path / "report.html", "", "", [], [Section("", charts=[chart])])

    draw("earlier-1")
    for path in list((tmp_path / "figures").iterdir()):
        shutil.copy(path, path.with_stem("for_the_paper"))
    draw("later")
    assert sorted(path.stem for path in (tmp_path / "figures").iterdir()) == ["for_the_paper"] * 3 + ["later"] * 3
