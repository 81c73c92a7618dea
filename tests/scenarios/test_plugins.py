import os

import pytest

from scenarios.document import Document, parse_overrides
from scenarios.errors import InputError
from scenarios.plugins import check_parameters, load_plugin, pack_plugins, write_plugins
from scenarios.scenario import load_scenario

SOURCE = """# réglé
from __future__ import annotations
from typing import Literal

def mac(env, radio, rng, window=16, *, mode: Literal["a", "b"] = "a", eager=False, gap_us):
    yield
"""


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "my macs" / "mine.py"
    path.parent.mkdir()
    path.write_bytes(SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    return path


def checked(plugin, **given):
    return check_parameters(load_plugin(f"{plugin}:mac"), given, Document({}, "s.yaml"), "mac", supplied=3)


def test_parameters_get_their_defaults(plugin):
    filled = checked(plugin, gap_us=3, window=1e2)
    assert filled == {"window": 100, "mode": "a", "eager": False, "gap_us": 3}
    assert type(filled["window"]) is int


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "mac.gap_us: this key is required"),
        ({"mode": "c"}, "mac.mode: expected 'a' or 'b'"),
        ({"eager": "no"}, "mac.eager: expected true or false"),
        ({"window": True}, "mac.window: expected a number"),
        ({"windw": 1}, "Did you mean window"),
        ({"rng": 1}, "mac.rng: unknown key"),
    ],
)
def test_bad_parameters_are_refused(plugin, given, message):
    with pytest.raises(InputError, match=message):
        checked(plugin, **given)


def test_a_path_is_relative_to_its_file_or_to_the_working_folder(plugin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = plugin.with_name("s.yaml")
    file.write_text("game: {kind: xor}\nchannel: {mac: {protocol: 'mine.py:mac'}}")
    assert load_scenario(file).channel.mac.protocol == f"{plugin}:mac"
    overrides = parse_overrides(["channel.mac.protocol=mine.py:mac"])
    assert load_scenario(file, overrides).channel.mac.protocol == f"{tmp_path}/mine.py:mac"


def test_an_edit_is_seen_even_at_the_same_size_and_time(plugin):
    assert checked(plugin, gap_us=1)["window"] == 16
    before = plugin.stat()
    plugin.write_bytes(plugin.read_bytes().replace(b"16", b"32"))
    os.utime(plugin, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert checked(plugin, gap_us=1)["window"] == 32


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\ndef mac(:", "mine.py:2: SyntaxError"),
        ("\n\n1 / 0", "mine.py:3: ZeroDivisionError"),
        ("def mack(): ...", "defines no mac. Did you mean mack"),
    ],
)
def test_a_broken_file_is_named_with_its_line(plugin, source, message):
    plugin.write_text(source)
    with pytest.raises(InputError, match=message):
        load_plugin(f"{plugin}:mac")


def test_packed_files_of_one_name_stay_apart(plugin, tmp_path):
    (tmp_path / "mine.py").write_text("mac = 2")
    data, files = pack_plugins({"a": f"{plugin}:mac", "b": [f"{tmp_path}/mine.py:mac"], "c": "module:mac"})
    assert data == {"a": "plugins/mine.py:mac", "b": ["plugins/mine_2.py:mac"], "c": "module:mac"}
    write_plugins(files, tmp_path / "run")
    assert load_plugin(f"{tmp_path}/run/{data['b'][0]}") == 2
    with pytest.raises(InputError, match="expected a plug-in file named"):
        write_plugins({"plugins/../outside.py": ""}, tmp_path / "run")
