"""Wrong requests, sent to a real simulator process while another learner works."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
import zmq

from bridge import wire
from bridge.client import Client
from bridge.errors import BridgeError
from bridge.server import MAX_CLIENTS
from tests.bridge import fake_worlds
from tests.bridge.fake_worlds import FakeWorlds
from tests.bridge.helpers import HELLO, assert_same_step, first_requests, idle

RESET, ACT = first_requests(worlds=1)


@pytest.fixture
def dial(endpoint):
    """Makes bare sockets. A bystander's worlds must be untouched by whatever is sent through them."""
    context = zmq.Context()
    context.rcvtimeo = 20_000
    sockets = []

    def dial(url=endpoint):
        sockets.append(context.socket(zmq.DEALER))
        sockets[-1].connect(url)
        return sockets[-1]

    local = FakeWorlds()
    with Client(endpoint) as bystander:
        assert_same_step(bystander.reset(5, [1, 2]), local.reset(5, [1, 2]))
        yield dial
        assert_same_step(bystander.step(*idle(2)), local.step(*idle(2)))
    context.destroy(linger=0)


def ask(socket, *parts):
    socket.send_multipart([part if isinstance(part, bytes) else wire.encode(part) for part in parts])
    return msgspec.msgpack.decode(socket.recv())


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([b""], "malformed"),
        ([b"\x80\x04N."], "malformed"),
        ([ACT, b"more", b"more"], "one frame"),
        ([ACT | {"kind": "launch"}], "malformed"),
        ([ACT | {"version": 2}], "wire version 2"),
        ([ACT | {"number": 1}], "request 1 is out of order: expected 2"),
        ([ACT | {"number": 3}], "request 3 is out of order: expected 2"),
        ([HELLO], "out of order"),
        ([RESET | {"number": 2, "episodes": []}], "episodes"),
        ([RESET | {"number": 2, "episodes": [0] * 4097}], "4096"),
        ([RESET | {"number": 2, "seed": -1}], "seed"),
        ([RESET | {"number": 2, "scenario": "a.yaml"}], "unknown field `scenario`"),
    ],
)
def test_an_unreadable_or_misplaced_request_changes_nothing(dial, parts, message):
    socket = dial()
    ask(socket, HELLO)
    ask(socket, RESET)
    reply = ask(socket, *parts)
    assert (reply["kind"], reply["cause"]) == ("error", "bad_request")
    assert message in reply["message"]
    assert ask(socket, ACT)["arrays"]["outcomes"][2] == np.ones(8, "<i4").tobytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"moves": ["int64", [3, 1], bytes(24)]}, "moves: expected int64 [1, 3], got int64 [3, 1]"),
        ({"moves": ["float32", [1, 3], bytes(12)]}, "got float32"),
        ({"moves": ["int64", [1, 3], bytes(25)]}, "25 bytes"),
        ({"moves": ["int64", [1, 3], np.array([0, 5, 0]).tobytes()]}, "from 0 to 4"),
        ({"moves": ["int64", [1, 3], np.array([0, -1, 0]).tobytes()]}, "from 0 to 4"),
        ({"send": ["bool", [1, 3], b"\0\2\0"]}, "0 or 1"),
    ],
)
def test_wrong_actions_use_up_their_number_but_no_step(dial, change, message):
    socket = dial()
    ask(socket, HELLO)
    ask(socket, RESET)
    assert message in ask(socket, ACT | change)["message"]
    assert ask(socket, ACT | {"number": 3})["arrays"]["outcomes"][2] == np.ones(8, "<i4").tobytes()


def test_requests_come_in_the_order_hello_reset_act(dial):
    socket = dial()
    assert ask(socket, RESET)["cause"] == "no_session"
    assert ask(socket, HELLO)["kind"] == "welcome"
    assert "reset first" in ask(socket, ACT | {"number": 1})["message"]


def test_an_oversized_request_ends_only_its_own_connection(dial):
    socket = dial()
    with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hang_ups:
        ask(socket, HELLO)
        socket.send(bytes(wire.MAX_REQUEST_BYTES + 1))
        assert hang_ups.poll(20_000)
        socket.disable_monitor()


def test_a_client_that_never_reads_blocks_nobody(dial):
    socket = dial()
    socket.rcvhwm = 1
    ask(socket, HELLO)
    for number in range(1, 100):
        socket.send(wire.encode(RESET | {"number": number, "episodes": [0] * 500}))
    assert ask(dial(), HELLO)["kind"] == "welcome"


def test_clients_are_limited(dial, serve):
    url = serve().endpoint
    replies = [ask(dial(url), HELLO) for _ in range(MAX_CLIENTS + 1)]
    assert [reply["kind"] for reply in replies] == ["welcome"] * MAX_CLIENTS + ["error"]
    assert f"limit of {MAX_CLIENTS}" in replies[-1]["message"]


@pytest.mark.usefixtures("dial")
@pytest.mark.parametrize(
    ("seed", "message", "exit_code"),
    [
        (fake_worlds.RAISES, "the simulator failed: ZeroDivisionError: my_mac.py:7 divided by zero", 1),
        (fake_worlds.REFUSES, "a.yaml:3: channel.mac.p is wrong", 2),
        (fake_worlds.EXITS, "the simulator failed: SystemExit: a plug-in gave up", 1),
    ],
)
def test_an_error_in_the_worlds_reaches_their_learner_alone(endpoint, seed, message, exit_code):
    with Client(endpoint) as client:
        client.reset(seed, [0])
        with pytest.raises(BridgeError) as caught:
            client.step(*idle(1))
        assert (str(caught.value), caught.value.exit_code) == (message, exit_code)
        with pytest.raises(BridgeError, match="reset first"):
            client.step(*idle(1))
        assert_same_step(client.reset(1, [0]), FakeWorlds().reset(1, [0]))


@pytest.mark.parametrize(
    ("seed", "episodes", "message"),
    [(0, [], "1 to 4096 worlds"), (0, range(10**12), "1 to 4096 worlds"), (-1, [0], "seed"), (2**64, [0], "seed")],
)
def test_a_reset_past_the_limits_is_bad_input(endpoint, seed, episodes, message):
    with Client(endpoint) as client, pytest.raises(BridgeError, match=message) as caught:
        client.reset(seed, episodes)
    assert caught.value.exit_code == 2


def test_learners_at_once_each_have_their_own_worlds(endpoint):
    def learn(seed):
        rng, local, episodes = np.random.default_rng(seed), FakeWorlds(), np.arange(seed + 1)
        with Client(endpoint) as client:
            pairs = [(client.reset(seed, episodes), local.reset(seed, episodes))]
            for _ in range(20):
                actions = rng.integers(5, size=(seed + 1, 3)), rng.random((seed + 1, 3)) < 0.5
                pairs.append((client.step(*actions), local.step(*actions)))
        return pairs

    with ThreadPoolExecutor(6) as pool:
        for pairs in pool.map(learn, range(6)):
            for got, expected in pairs:  # compared only now, so earlier steps must have stayed intact
                assert_same_step(got, expected)


def test_a_step_that_nobody_finished_is_not_mistaken_for_the_next(endpoint):
    with Client(endpoint) as client:
        client.start_reset(1, [0])
        client.start_step(*idle(1))
        assert_same_step(client.reset(2, [0, 1]), FakeWorlds().reset(2, [0, 1]))
        with pytest.raises(BridgeError, match="no step to finish"):
            client.finish_step()
