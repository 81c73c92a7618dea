"""Run folders, evaluation and refusals, over the bridge."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from marl import api, cli
from marl.claim import default_folder
from marl.run_folder import RunFolder
from scenarios.document import parse_overrides
from scenarios.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
STORED = Path(__file__).with_name("stored_run")
FOUR_SCORES = "return_mean", "length_mean", "send_rate", "delivery_ratio"
TINY = "game.size=3", "game.step_limit=8", "learner.width=8", "learner.evaluations=1", "learner.final_episodes=16"


def sets(*texts):
    return parse_overrides(texts)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """With a user's mixer and encoder, from a file that is gone by the time the run is used."""
    folder = tmp_path_factory.mktemp("own parts")
    parts = Path(shutil.copy(EXAMPLES / "own_parts.py", folder))
    own = f"learner.mixer={parts}:HeardMixer", "learner.mixer_options.bonus=0.5", f"learner.encoder={parts}:MaxEncoder"
    api.train("pursuit", folder / "run", steps=400, overrides=sets(*TINY, *own, "learner.send=always"))
    parts.unlink()
    return folder / "run"


def test_eval_repeats_the_last_evaluation_and_traces_every_frame(run, run_command, tmp_path):
    done = run_command("marl", "eval", run, "--json", "--trace", tmp_path / "trace.csv")
    scores, last = json.loads(done.stdout), RunFolder.open(run).metrics()[-1]
    assert [scores[name] for name in FOUR_SCORES] == [last[name] for name in FOUR_SCORES]
    with (tmp_path / "trace.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["sender", "start_us", "end_us", "episode"]
    assert {int(row["end_us"]) - int(row["start_us"]) for row in rows} == {266}  # 20 + 92 bytes at 3 Mb/s
    assert len(rows) == round(4 * 16 * scores["length_mean"] * (1 - scores["lost_expired"]))
    assert (run / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["metrics.csv", "no folder/trace.csv"])
def test_eval_refuses_a_trace_that_would_replace_a_file_of_the_run_or_has_no_folder(run, name):
    before = (run / "metrics.csv").read_bytes()
    with pytest.raises(InputError, match="--trace"):
        cli.evaluate(run, trace=run / name)
    assert (run / "metrics.csv").read_bytes() == before


def test_eval_on_a_changed_channel(run):
    ideal = api.evaluate(run, overrides=sets("channel.mac.protocol=ideal", "channel.payload_bytes=100"), episodes=4)
    assert (ideal["delivery_ratio"], ideal["episodes"]) == (1, 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [("channel.payload_bytes=63", "payload_bytes: expected at least 64"), ("game.size=4", "does not fit")],
)
def test_eval_refuses_what_the_policy_cannot_play(run, change, message):
    with pytest.raises(InputError, match=message):
        api.evaluate(run, overrides=sets(change))


def test_damaged_weights_are_named(run, tmp_path):
    copy = Path(shutil.copytree(run, tmp_path / "copy"))
    weights = bytearray((copy / "policy.safetensors").read_bytes())
    weights[-5] ^= 1
    (copy / "policy.safetensors").write_bytes(weights)
    with pytest.raises(InputError, match=r"policy\.safetensors is damaged"):
        api.evaluate(copy)


def test_a_run_of_format_1_opens_whole(tmp_path):
    stored = RunFolder.open(STORED)
    assert (stored.config.format, stored.config.algorithm, len(stored.metrics())) == (1, "clover", 21)
    assert stored.config.learner["mixer_options"] == {"width": 8, "layers": 2, "hyper_width": 4}
    scores, last = api.evaluate(STORED), stored.metrics()[-1]
    assert [scores[name] for name in FOUR_SCORES] == pytest.approx([last[name] for name in FOUR_SCORES], rel=0.02)

    unfinished = Path(shutil.copytree(STORED, tmp_path / "copy", ignore=shutil.ignore_patterns("policy.*")))
    learner = parse_overrides([f"learner={json.dumps(stored.config.learner)}"])
    assert api.train(stored.scenario(), unfinished, overrides=learner, resume=True) == last
    assert (unfinished / "policy.safetensors").read_bytes() == (STORED / "policy.safetensors").read_bytes()


def test_a_setting_that_is_newer_than_a_run_cannot_be_switched_on_when_resuming(tmp_path):
    stored = RunFolder.open(shutil.copytree(STORED, tmp_path / "copy"))
    learner = parse_overrides([f"learner={json.dumps(stored.config.learner)}", "learner.timer=true"])
    with pytest.raises(InputError, match=r"settings:\n  learner\.timer was False and is now True$"):
        api.train(stored.scenario(), stored.path, overrides=learner, resume=True)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "config.yaml").write_text("format: 2\nnovelty: 1\n")
    with pytest.raises(InputError, match=r"config\.yaml:1: format: this version reads format 1"):
        RunFolder.open(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("learner.buffer_episodes=1e11", r"learner\.buffer_episodes: .* MB.* expected at most"),
        ("learner.batch_episodes=2001", r"learner\.buffer_episodes: expected at least batch_episodes \(2001\)"),
        ("learner.lerning_rate=1", "learning_rate"),
        ("learner.mixer=qmx", r"learner\.mixer: .*qmix"),
        ("learner.mixer_options.layer=3", r"learner\.mixer_options\.layer: .*layers"),
    ],
)
def test_bad_learner_settings_are_named_and_leave_no_folder(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        api.train("pursuit", tmp_path / "run", overrides=sets(change))
    assert not (tmp_path / "run").exists()


def test_a_batch_is_held_against_the_buffer_of_its_own_game(tmp_path):
    api.train("lumberjacks", tmp_path, steps=40, overrides=sets(*TINY, "learner.batch_episodes=2001"))
    assert RunFolder.open(tmp_path).config.learner["buffer_episodes"] == 4000


def test_a_learner_file_names_its_line(tmp_path):
    (tmp_path / "learner.yaml").write_text("learning_rate: 5e-4\ngamma: 1.5\n")
    with pytest.raises(InputError, match=r"learner\.yaml:2: learner\.gamma"):
        api.train("pursuit", tmp_path / "run", config=tmp_path / "learner.yaml")


def test_a_running_simulators_settings_cannot_be_overridden():
    with pytest.raises(InputError, match=r"channel\.mac\.p belongs to the running simulator"):
        api.train(None, overrides=sets("channel.mac.p=0.1"))


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    for resume in (False, True):
        with pytest.raises(InputError, match="not an empty folder"):
            api.train("xor", tmp_path, resume=resume)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_default_folders_are_new_unless_resuming(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [default_folder("x", resume).name for resume in (True, False, False, True)]
    assert names == ["x", "x-2", "x-3", "x-3"]
