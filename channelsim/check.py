"""Check a scenario before time is spent on it."""

from channelsim.protocols import load_protocol
from scenarios.games import make_game
from scenarios.scenario import Scenario


def check_scenario(scenario: Scenario) -> None:
    """Raise `InputError` for whatever is wrong that only the simulator can tell. Nothing is simulated."""
    load_protocol(scenario, scenario.nodes.size if scenario.nodes else make_game(scenario).agents)
