"""Users' own mixers and encoders."""

from pathlib import Path

import numpy as np
import pytest
import torch
import typer

from marl.learner import Clock
from scenarios.command import run_app
from scenarios.errors import InputError

SOURCE = (Path(__file__).parents[2] / "examples" / "own_parts.py").read_text()
MIXED = "return (q * (1 + self.bonus * graph.sum(1)) + self.value(state)[..., 0] * alive).sum(1)"
HEARD = "return torch.zeros_like(hidden)"


@pytest.fixture
def edited(bench, tmp_path):
    """A bench with the example's two parts, after one edit of their file."""

    def make(old, new):
        assert old in SOURCE
        (path := tmp_path / "mine.py").write_text(SOURCE.replace(old, new))
        return bench(mixer=f"{path}:HeardMixer", encoder=f"{path}:MaxEncoder")

    return make


def update(made):
    made.learner.add([made.episode(3)])
    made.learner.learn(Clock(100), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (MIXED, "return q.sum(1, keepdim=True)", r"learner\.mixer: forward returned \[2, 1\] .* shape \[R=2\]"),
        (MIXED, "return q.sum(0)", r"returned \[3\]"),
        (MIXED, "return q.sum(1), graph", "returned tuple"),
        (MIXED, "return q.sum(1) / graph.sum((1, 2))", "NaN or infinity on a graph without edges"),
        (MIXED, "return self.value(graph)", r"mine\.py:20: RuntimeError"),
        (HEARD, "return features.sum(0)  #", r"learner\.encoder: .*\[16\] .* shape \[A=6, hidden=16\]"),
        (HEARD, "return hidden + features.mean(0)  #", "NaN or infinity with empty inboxes"),
    ],
)
def test_a_faulty_part_is_refused_before_training(edited, old, new, message):
    with pytest.raises(InputError, match=message):
        edited(old, new)


def test_a_weight_may_be_a_transposed_view(edited):
    made = edited("self.bonus = bonus", "self.bonus = bonus; self.read = nn.Parameter(torch.ones(3, 7).t())")
    mixer = made.learner.online_mixer
    mixer.forward = lambda q, state, graph, alive: q.sum(1) + (state @ mixer.read).sum((1, 2))
    update(made)
    assert (mixer.read - 1).abs().detach() == pytest.approx(torch.full((7, 3), 2e-3), rel=0.01)  # Adam's first step


def test_a_command_names_the_line_at_which_a_part_fails_in_training(edited, monkeypatch, capsys):
    made, app = edited(MIXED, "return q.sum(1) + 1 // (not self.training)"), typer.Typer()
    app.command("train")(lambda: update(made))
    monkeypatch.setattr("sys.argv", ["marl"])
    with pytest.raises(SystemExit, match="1"):
        run_app(app)
    assert "mine.py:20: ZeroDivisionError" in capsys.readouterr().err
