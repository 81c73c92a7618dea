import shutil

import filelock
import pytest

from analysis.job import Outcome
from analysis.results import Results
from channelsim import measure
from scenarios.document import parse_overrides
from scenarios.errors import InputError
from scenarios.scenario import load_scenario

MEASURE = "task: measure\nscenario: pursuit\nseconds: 0.02\n"
PICKY = """
def picky(env, radio, rng, *, patience=1):
    while True:
        frame = yield radio.next_frame()
        yield env.timeout(radio.id // patience)
        yield radio.send(frame)
"""


def test_a_row_holds_what_measure_gives(run_here):
    results, _ = run_here(MEASURE + "seeds: [7]\nsweep: {channel.mac.p: [0.6]}")
    scenario = load_scenario("pursuit", parse_overrides(["channel.mac.p=0.6"]))
    expected = measure(scenario, seconds=0.02, seed=7).summary()
    (row,) = results.runs.to_dict("records")
    assert (row["channel.mac.p"], row["seed"], row["status"]) == ("0.6", 7, "ok")
    assert (row["delivery_ratio"], row["delay_us_p95"]) == (expected["delivery_ratio"], expected["delay_us"]["p95"])
    assert row["delivery_ratio"] + sum(row[name] for name in row if name.startswith("lost_")) == pytest.approx(1)


def test_more_seeds_and_values_cost_only_those(run_here):
    first, done = run_here(MEASURE + "seeds: 2\nsweep: {channel.mac.p: [0.1]}")
    assert len(done) == 2
    wider, done = run_here(MEASURE + "seeds: 3\nsweep: {channel.mac.p: [0.1, 0.5]}")
    assert [(job.seed, job.scenario["channel"]["mac"]["p"]) for job in done] == [(0, 0.5), (1, 0.5), (2, 0.1), (2, 0.5)]
    assert wider.runs.head(2).equals(first.runs)
    narrower, done = run_here(MEASURE + "seeds: 1\nsweep: {channel.mac.p: [0.5]}")
    assert (len(narrower.runs), done) == (1, [])
    assert run_here(MEASURE + "seeds: 3\nsweep: {channel.mac.p: [0.1, 0.5]}")[1] == []


def test_the_tables_alone_keep_a_study_finished(run_here, tmp_path):
    text = "task: train\nscenario: xor\nseeds: 2"
    curve = [{"env_steps": 0, "return_mean": 0.5}, {"env_steps": 2_000_123, "return_mean": 0.987654}]
    outcome = Outcome({"return_mean": 1 / 3, "modes": 2.0}, curve, [{"move_0": 0, "move_1": 1, "share": 0.25}])
    run_here(text, lambda job, folder: outcome)
    before = {path.name: path.read_text() for path in (tmp_path / "out").glob("*.csv")}
    shutil.rmtree(tmp_path / "out" / "runs")
    assert run_here(text)[1] == []
    assert {path.name: path.read_text() for path in (tmp_path / "out").glob("*.csv")} == before
    assert len(before) == 3


def test_a_failed_run_is_recorded_stops_no_other_and_is_tried_again(run_here, tmp_path):
    (tmp_path / "picky.py").write_text(PICKY)
    text = MEASURE + "seeds: 1\nset: {channel.mac.protocol: 'picky.py:picky'}\nsweep: {channel.mac.patience: [0, 1]}"
    run_here(text)
    runs = Results.read(tmp_path / "out").runs
    assert list(runs["status"]) == ["failed", "ok"]
    assert "picky.py:5" in runs["error"][0] and "ZeroDivisionError" in runs["error"][0]
    assert "channelstudy-" not in runs["error"][0]
    assert [job.id for job in run_here(text)[1]] == [runs["run"][0]]


def test_labels_stay_text_in_the_tables(run_here, tmp_path):
    labels = ["=1+1", "-floor", "'quoted", 'a, "b"', "NA", "007"]
    run_here(
        MEASURE
        + "seeds: 1\nvariants:\n"
        + "".join(f"  '{label.replace(chr(39), 2 * chr(39))}': {{}}\n" for label in labels)
    )
    assert list(Results.read(tmp_path / "out").runs["arm"]) == labels
    assert "\n'=1+1," in (tmp_path / "out" / "results.csv").read_text()


def test_a_folder_that_holds_something_else_or_is_in_use_is_left_alone(run_here, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "results.csv").write_text("my thesis")
    with pytest.raises(InputError, match="not a study folder"):
        run_here(MEASURE)
    assert [path.read_text() for path in out.iterdir()] == ["my thesis"]
    (out / "results.csv").unlink()
    with filelock.FileLock(out / ".lock"), pytest.raises(InputError, match="is using"):
        run_here(MEASURE)
