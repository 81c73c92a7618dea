import shutil

import pytest

from bridge.client import Client
from bridge.errors import BridgeError
from bridge.keys import make_keys
from bridge.server import Server
from tests.bridge.fake_worlds import FakeWorlds
from tests.bridge.helpers import assert_same_step


@pytest.fixture
def keys(tmp_path):
    make_keys(tmp_path / "our keys")
    return tmp_path / "our keys"


@pytest.fixture
def other_keys(tmp_path):
    make_keys(tmp_path / "other")
    return tmp_path / "other"


def test_keys_are_private_and_never_overwritten(keys):
    before = {path: path.read_bytes() for path in keys.iterdir()}
    assert len(before) == 4
    assert all(path.stat().st_mode & 0o077 == 0 for path in [keys, *before])
    with pytest.raises(BridgeError, match="never overwritten"):
        make_keys(keys)
    assert {path: path.read_bytes() for path in keys.iterdir()} == before


def test_each_side_needs_only_its_own_secret(keys, serve, tmp_path):
    theirs = shutil.copytree(keys, tmp_path / "theirs")
    (keys / "server.key_secret").unlink()
    (theirs / "client.key_secret").unlink()
    with Client(serve(keys=theirs).endpoint, keys) as client:
        assert_same_step(client.reset(1, [2]), FakeWorlds().reset(1, [2]))


def test_strangers_get_nothing_and_are_told_why(keys, other_keys, serve):
    simulator = serve(keys=keys)
    with pytest.raises(BridgeError, match="refused the connection: it needs keys"):
        Client(simulator.endpoint)
    with pytest.raises(BridgeError, match=f"does not use the keys in {other_keys}"):
        Client(simulator.endpoint, other_keys)
    shutil.copy(keys / "server.key", other_keys)  # knowing the server's public key is not enough
    with pytest.raises(BridgeError, match=f"does not use the keys in {other_keys}"):
        Client(simulator.endpoint, other_keys)
    with Client(simulator.endpoint, keys):
        simulator.kill()
    assert simulator.stdout.read().count("joined") == 1


def test_a_client_with_keys_never_talks_in_the_clear(keys, endpoint):
    with pytest.raises(BridgeError, match="on both sides, or on neither"):
        Client(endpoint, keys)


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "0", "[::]", "192.0.2.1"])
def test_binding_beyond_loopback_needs_keys(host):
    with pytest.raises(BridgeError, match="channelsim keys DIR") as caught:
        Server(FakeWorlds, f"tcp://{host}:0")
    assert caught.value.exit_code == 2


@pytest.mark.parametrize("text", [None, "", 'public-key = "short"', f'public-key = "{"~" * 40}"'])
def test_a_missing_or_damaged_key_is_named(keys, text):
    (keys / "client.key").unlink()
    if text is not None:
        (keys / "client.key").write_text(text)
    with pytest.raises(BridgeError, match=r"client\.key: expected a file made by") as caught:
        Server(FakeWorlds, "tcp://127.0.0.1:0", keys)
    assert caught.value.exit_code == 2
