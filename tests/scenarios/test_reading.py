"""Settings files: what they may look like, and what is said when they are wrong."""

import contextlib
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from channelsim import check_scenario
from scenarios.document import Document, dump_yaml, parse_count, parse_overrides
from scenarios.errors import InputError, UnknownKeyError
from scenarios.scenario import load_scenario, read_scenario
from scenarios.yaml_text import parse_yaml

GAME = "game: {kind: predator_prey}\n"
CLEAN = GAME + "channel:\n  step_us: 1e6  # réglé\n  mac: {p: 5e-4}\n"


def parse(text):
    return parse_yaml(text.encode(), str)[0]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        f"---\n{CLEAN}  \n---\n".encode(),
        CLEAN.strip().encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(load, saved):
    channel = load(saved).channel
    assert (channel.step_us, channel.mac.parameters) == (1_000_000, {"p": 0.0005})


def test_numbers_in_options_read_as_in_files(load):
    channel = load(GAME, "channel.step_us=1e6", "channel.mac.p=5e-4").channel
    assert (channel.step_us, channel.mac.parameters) == (1_000_000, {"p": 0.0005})
    assert [parse_count(text, "--steps") for text in ("1e6", "300_000", "0", "2.5e3")] == [10**6, 300_000, 0, 2500]
    assert parse("[no, 010, 1:30, '3']") == ["no", 10, "1:30", "3"]


@pytest.mark.parametrize("text", ["1.5", "-1", "yes", ".inf", "1,000", ""])
def test_a_count_must_be_whole(text):
    with pytest.raises(InputError, match="--steps: expected a whole number"):
        parse_count(text, "--steps")


@pytest.mark.parametrize("value", ["yes", "true", "0,3", "1.5", ".nan", "'0.3'"])
@pytest.mark.parametrize("layout", ["  mac: {p: %s}", "  mac:\n    p: %s"])
def test_a_bad_p_is_refused_by_name(load, value, layout):
    text = f"{GAME}channel:\n{layout % value}"
    with pytest.raises(InputError, match=rf"my scenario.yaml:{len(text.splitlines())}: channel.mac.p: expected"):
        check_scenario(load(text))
    with pytest.raises(InputError, match=r"--set: channel\.mac\.p: expected"):
        check_scenario(load(GAME, f"channel.mac.p={value}"))


@pytest.mark.parametrize(
    ("text", "key", "guess"),
    [
        (GAME + "channel:\n  bandwith: 3", "channel.bandwith", "bitrate_mbps"),
        (GAME + "channel:\n  mac: {slot: 3}", "channel.mac.slot", "slot_us"),
        (GAME + "channel:\n  path_loss: {exponant: 3}", "channel.path_loss.exponant", "exponent"),
        ("game:\n  kind: predator_prey\n  walls: {lenght: 3}", "game.walls.lenght", "length"),
    ],
)
def test_a_misspelt_key_gets_its_line_and_the_nearest_keys(load, text, key, guess):
    with pytest.raises(
        UnknownKeyError, match=f"my scenario.yaml:3: {key}: unknown key. Did you mean {guess}"
    ) as caught:
        check_scenario(load(text))
    assert caught.value.key == key


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GAME + "channel:\n  step_us: 1\n  step_us: 2", ":4: channel.step_us: repeated key, first given on line 3"),
        (GAME + "channel: {sinr_threshold_db: {fast: 3}}", ":2: channel.sinr_threshold_db: expected bitrates in Mb/s"),
        (GAME + "channel: {sinr_threshold_db: {3: 1, 3.0: 2}}", ":2: channel.sinr_threshold_db.3.0: repeated key"),
        (GAME + "channel:\n\tstep_us: 1", "indent with spaces"),
        (GAME + "channel: {step_us: '900'}", "remove its quotes"),
        (GAME + "---\n" + GAME, "found a second"),
        (GAME + "nodes: {count: 2}", ":2: nodes: expected either a game, or nodes and traffic"),
        (f"```yaml\n{GAME}```", "remove the code fence"),
        ("game: {kind: é}".encode("cp1252"), ":1: game.kind: expected text saved as UTF-8"),
        ("game: {kind: lumberjack}", "Did you mean lumberjacks"),
        ("game: !!python/object/apply:os.getcwd []", "expected a plain value"),
        ("", "expected a mapping of keys to values, got nothing"),
    ],
)
def test_messages_name_the_cause(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(text)


def test_a_missing_scenario_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean pursuit"):
        load_scenario("persuit")


def test_another_process_names_the_same_lines_and_options(load):
    document = Document.from_json(load(CLEAN, "channel.mac.slot=3").document.to_json())
    assert document.where("channel.mac.p").endswith("my scenario.yaml:4")
    with pytest.raises(InputError, match=r"--set: channel\.mac\.slot: unknown key"):
        check_scenario(read_scenario(document))


def test_anchors_and_merges_are_copies():
    data = parse("a: &x {p: 1, q: [2]}\nb: {<<: *x, p: 3}")
    assert data == {"a": {"p": 1, "q": [2]}, "b": {"p": 3, "q": [2]}}
    assert data["a"]["q"] is not data["b"]["q"]


TRICKY = st.sampled_from(["1e6", "no", "null", "~", "", ".NaN", "1_0", "0,3", "a: b", "é", "+1.", "True", "-.5e3"])
SCALARS = st.none() | st.booleans() | st.integers(-(10**12), 10**12) | st.floats(allow_nan=False) | TRICKY


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner), max_leaves=8))
def test_what_is_written_reads_back(data):
    assert json.dumps(parse(dump_yaml(data))) == json.dumps(data)


def test_a_damaged_file_is_read_or_refused_but_never_crashes(load):
    rng = np.random.default_rng(0)
    names = ("predator_prey", "traffic_grid", "lumberjacks")
    texts = [dump_yaml(load_scenario(name).inputs()) for name in names]
    pieces = [*"{}[]:,&*!|>'\"#-?\n\t 0", "<<: ", "null", "&a ", "*a", "1e400", "\n  ", ": {", "9" * 400]
    refused = 0
    for _ in range(1500):
        text = texts[rng.integers(3)]
        for at in rng.integers(len(text), size=rng.integers(1, 3)):
            text = text[:at] + pieces[rng.integers(len(pieces))] + text[at + rng.integers(4) :]
        refused += 1
        with contextlib.suppress(InputError):
            load(text)
            refused -= 1
    assert 1000 < refused < 1500


@pytest.mark.parametrize("text", ["channel.mac.p", "=3", "channel..p=3", "channel.step_us="])
def test_a_malformed_option_is_refused(text):
    with pytest.raises(InputError, match="expected KEY=VALUE"):
        parse_overrides([text])


PAST_THE_LIMITS = {
    "nodes: {count: 1e9}": "at most 4,096",
    "game: {kind: predator_prey, size: 1e6}": "at most 256",
    "game: {kind: permutation, agents: 1e6}": "at most 4,096",
    "game: {kind: traffic_grid, size: 4096}": "at most 4,096 signals",
    "game: {kind: predator_prey, size: 256, agents: 4096, vision: 256}": "limit is 50,000,000",
    "game: {kind: lumberjacks, size: 256, agents: 4096, trees: 1000}": "limit is 50,000,000",
    "#" * 3_000_000: "limit of 2 MiB",
    "a: " + "[" * 100_000: "limit of 32 levels",
    "a: " + "{a: " * 100_000: "limit of 32 levels",
    "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50)): "limit of 32 levels",
    "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)): "limit of 300,000 values",
    "a: &a " + "x" * 1_000_000 + "\nb: [" + "*a," * 200_000 + "]": "limit of 300,000 values",
    ("k" * 190 + ": {") * 29 + "a: [" + "[]," * 290_000: "limit of 300,000 values",
    "a: [" + "1," * 1_000_000 + "]": "limit of 300,000 values",
    "a: &a [*a]": "needs a complete anchor",
}

UNDER_A_MEMORY_CAP = """
import resource, sys, psutil
from channelsim import check_scenario
from scenarios.scenario import load_scenario
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 200 * 2**20,) * 2)
for path in sys.argv[1:]:
    try:
        print(check_scenario(load_scenario(path)))
    except ValueError as error:
        print(error)
"""


def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    paths = [tmp_path / f"{index}.yaml" for index in range(len(PAST_THE_LIMITS))]
    for path, text in zip(paths, PAST_THE_LIMITS, strict=True):
        path.write_text(text)
    result = subprocess.run([sys.executable, "-c", UNDER_A_MEMORY_CAP, *paths], capture_output=True, text=True)
    for line, path, message in zip(result.stdout.splitlines(), paths, PAST_THE_LIMITS.values(), strict=True):
        assert line.startswith(str(path)) and message in line


@pytest.mark.parametrize(
    ("worlds", "settings", "message"),
    [
        (4097, {}, "limit is 4,096"),
        (1000, {"size": 256}, "limit of 20,000,000 cells"),
        (100, {"size": 40, "agents": 1000}, "limit is 50,000,000"),
    ],
)
def test_too_many_worlds_are_refused(start, worlds, settings, message):
    with pytest.raises(InputError, match=message):
        start("predator_prey", worlds, **settings)
