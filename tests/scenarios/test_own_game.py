from pathlib import Path

import numpy as np
import pytest

from scenarios.document import dump_yaml
from scenarios.errors import InputError
from scenarios.games import make_game
from scenarios.games.trial import try_game
from scenarios.scenario import load_scenario

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_example_game_rewards_the_open_door():
    game = make_game(load_scenario(EXAMPLES / "own_game.yaml"))
    game.reset([np.random.default_rng(world) for world in range(30)])
    seen = game.observe()
    assert seen.dtype == np.float32 and not seen[:, 1].any()
    assert not game.step(np.zeros((30, 2), int)).any()
    assert game.step(np.zeros((30, 2), int)).sum(1).tolist() == seen[:, 0, 0].tolist() == game.success.tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("self.steps == 1", "1 / 0", r"failed in play: .*mine.py:31: ZeroDivisionError"),
        ("return seen", "return seen[0]", r"mine.py:37: observe returned shape \[2, 3\]; expected \[W=1, N=2, O\]"),
        ("return seen", "return seen * np.nan", "observe returned NaN"),
        ("return reward, ", "return reward.sum(1), ", r"play returned shape \[3\]; expected \[W=3, N=2\]"),
        ("return reward, np.full(self.worlds, choosing)", "return reward", "expected 2 arrays"),
        ("rng.integers(self.moves)", "np.random.default_rng(len(rngs)).integers(3)", "only from its own generator"),
        ("self.found =", "self.alive = self.found =", "hides its method alive"),
        ("    agents = 2\n", "", "game's agents to be a whole number"),
        ("def observe", "def look", "abstract method '?observe"),
        ("SecretDoor(Game)", "SecretDoor", "expected a subclass of scenarios.games.Game"),
        ("doors: int", "gates: int", "game.doors: unknown key"),
        ("def won(self):", "def action_mask(s): return np.zeros((s.worlds, 2, 3))\n    def won(self):", "no move"),
    ],
)
def test_the_trial_names_a_fault(load, tmp_path, old, new, message):
    source = (EXAMPLES / "secret_door.py").read_text()
    assert old in source
    (tmp_path / "mine.py").write_text(source.replace(old, new))
    with pytest.raises(InputError, match=message) as caught:
        try_game(load("game: {kind: 'mine.py:SecretDoor', doors: 3}"))
    assert "my scenario.yaml:1: game" in str(caught.value)


def test_a_games_inputs_read_back_whatever_its_defaults_are(load, tmp_path):
    odd = "reach_m: float = np.inf; rooms: int = None; lam: int = Field(1, alias='lambda'); doors:"
    (tmp_path / "mine.py").write_text((EXAMPLES / "secret_door.py").read_text().replace("doors:", odd))
    scenario = load("game: {kind: 'mine.py:SecretDoor', lambda: 2}")
    assert load(dump_yaml(scenario.inputs())).game.model_dump() == scenario.game.model_dump()
    assert scenario.inputs()["game"]["doors"] == 3
