import numpy as np
import pytest

from scenarios.document import Document, parse_overrides
from scenarios.games import make_game
from scenarios.scenario import load_scenario, read_scenario


@pytest.fixture
def load(tmp_path):
    """Load a scenario from the text or bytes of its file."""

    def load(text, *sets):
        path = tmp_path / "my scenario.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_scenario(path, parse_overrides(sets))

    return load


@pytest.fixture
def start():
    """Start some worlds of the game with these settings."""

    def start(kind, worlds=1, **settings):
        game = make_game(read_scenario(Document({"game": {"kind": kind, **settings}}, "test")))
        game.reset([np.random.default_rng(world) for world in range(worlds)])
        return game

    return start
