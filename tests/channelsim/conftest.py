import itertools
import sys
import textwrap
from types import SimpleNamespace

import pytest

from channelsim import measure
from scenarios.document import Document
from scenarios.scenario import read_scenario

FIELDS = ("start", "sender", "end", "created", "is_data", "delivered", "audience", "to", "collided", "power_mw")


@pytest.fixture(scope="session")
def build():
    """A scenario from its sections. A function may stand for `protocol`, and other keywords are keys of `channel`."""
    module = sys.modules["test_protocols_by_name"] = SimpleNamespace(__name__="test_protocols_by_name")
    numbers = itertools.count()

    def scenario(nodes=None, traffic=None, game=None, protocol=None, **channel):
        if callable(protocol):
            name = f"protocol_{next(numbers)}"
            setattr(module, name, protocol)
            protocol = f"test_protocols_by_name:{name}"
        if protocol:
            channel["mac"] = {"protocol": protocol} | channel.get("mac", {})
        if isinstance(nodes, int):
            nodes = {"count": nodes}
        elif isinstance(nodes, list):
            nodes = {"positions_m": [[x, 0] for x in nodes]}
        sections = {"nodes": nodes, "traffic": traffic, "game": game, "channel": channel}
        return read_scenario(Document({name: value for name, value in sections.items() if value}, "case.yaml"))

    return scenario


@pytest.fixture(scope="session")
def play():
    """The summary of a run, and its transmissions with named fields."""

    def run(scenario, seconds, seed=0):
        log = []
        summary = measure(scenario, seconds=seconds, seed=seed, observers=[log.extend]).summary()
        return summary, [SimpleNamespace(**dict(zip(FIELDS, entry, strict=True))) for entry in log]

    return run


@pytest.fixture(scope="session")
def scripted():
    """A protocol in which node i sends a frame at each time in `times[i]`."""

    def make(times):
        def protocol(env, radio, rng):
            for time_us in times[radio.id]:
                yield env.timeout(time_us - env.now)
                yield radio.send((yield radio.next_frame()))

        return protocol

    return make


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return tmp_path / name

    return write_file
