"""Absent, dead, frozen, slow and restarted peers, as real processes. tests/system has the same with the real limits."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

from bridge import link
from bridge.client import Client
from bridge.errors import BridgeError, PeerLost
from bridge.server import Server
from tests.bridge import fake_worlds
from tests.bridge.fake_worlds import SPEC, FakeWorlds
from tests.bridge.helpers import free_endpoint, idle

LEARNER = """
import sys
from bridge.client import Client
client = Client(sys.argv[1], on_wait=lambda text: print(text, flush=True))
client.reset(0, [0])
print("ready", flush=True)
input()
print(client.reset(0, [0, 1]).alive.shape)
"""


@pytest.fixture
def learn():
    learners = []

    def learn(endpoint):
        argv = [sys.executable, "-c", LEARNER, endpoint]
        learners.append(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return learners[-1]

    yield learn
    for learner in learners:
        learner.kill()
        learner.wait()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(link, "FROZEN_S", 1.5)


def test_a_lone_client_says_what_it_waits_for_and_gives_up(monkeypatch):
    monkeypatch.setattr(link, "CONNECT_S", 2)
    endpoint, notices = free_endpoint(), []
    with pytest.raises(BridgeError, match=f"no simulator answered at {endpoint} within 2 s"):
        Client(endpoint, on_wait=notices.append)
    (notice,) = notices
    assert notice.endswith(f"channelsim run SCENARIO --bind {endpoint}")


def test_the_client_may_start_first(learn, serve):
    endpoint = free_endpoint()
    learner = learn(endpoint)
    assert endpoint in learner.stdout.readline()
    serve(endpoint)
    assert learner.stdout.readline() == "ready\n"


def test_a_signal_interrupts_a_waiting_client(learn):
    learner = learn(free_endpoint())
    learner.stdout.readline()
    learner.send_signal(signal.SIGINT)
    assert learner.wait(10) == -signal.SIGINT


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_frozen_simulator_is_noticed(serve, blow):
    simulator = serve()
    with Client(simulator.endpoint) as client:
        client.reset(fake_worlds.SLOW, [0])
        client.start_step(*idle(1))
        simulator.send_signal(blow)
        with pytest.raises(PeerLost, match=f"lost the simulator at {simulator.endpoint}: it has exited, or"):
            client.finish_step()
        with pytest.raises(PeerLost):
            client.reset(0, [0])


def test_a_restarted_simulator_is_noticed(serve):
    first = serve()
    with Client(first.endpoint) as client:
        client.reset(0, [0])
        first.kill()
        first.wait()
        serve(first.endpoint)
        time.sleep(0.5)  # long enough for ZeroMQ to reconnect unasked
        with pytest.raises(PeerLost):
            client.reset(0, [0])


@pytest.mark.usefixtures("impatient")
def test_neither_a_slow_step_nor_a_slow_learner_is_a_dead_peer(endpoint, monkeypatch):
    monkeypatch.setattr(link, "BUSY_NOTICE_S", 1)
    notices = []
    with Client(endpoint, on_wait=notices.append) as client:
        client.reset(fake_worlds.SLOW, [0])
        time.sleep(3)
        assert client.step(*idle(1)).outcomes[0, 0] == 1
    assert "alive but busy" in notices[-1]


def test_even_a_live_simulator_is_not_awaited_for_ever(serve, monkeypatch):
    with Client(serve().endpoint) as client:
        client.reset(fake_worlds.SLOW, [0])
        monkeypatch.setattr(link, "BUSY_S", 1)
        with pytest.raises(PeerLost, match="alive, but has not answered a request in 1 s"):
            client.step(*idle(1))


def test_a_suspended_learner_carries_on(endpoint, learn):
    learner = learn(endpoint)
    assert learner.stdout.readline() == "ready\n"
    learner.send_signal(signal.SIGSTOP)
    time.sleep(link.FROZEN_S + 2)
    learner.send_signal(signal.SIGCONT)
    assert learner.communicate("\n")[0] == "(2, 3)\n"


def test_a_killed_learner_s_worlds_are_freed_and_no_others(learn, serve):
    simulator = serve()
    with Client(simulator.endpoint) as survivor:
        survivor.reset(0, [0])
        learner = learn(simulator.endpoint)
        assert learner.stdout.readline() == "ready\n"
        learner.kill()
        log = [simulator.stdout.readline().strip() for _ in range(4)]
        assert log[2:] == ["worlds freed", "A learner left (1 connected)"]
        with Client(simulator.endpoint) as successor:
            assert successor.spec == SPEC
        assert survivor.step(*idle(1)).outcomes[0, 0] == 1


def test_clients_that_come_and_go_leave_nothing_behind(serve):
    simulator = serve()
    sides = [psutil.Process(), psutil.Process(simulator.pid)]
    before = [(side.num_fds(), side.num_threads()) for side in sides]
    for _ in range(100):
        with Client(simulator.endpoint) as client:
            client.reset(0, [0])
    freed = 0
    while freed < 100:
        freed += simulator.stdout.readline() == "worlds freed\n"
    for side, (descriptors, threads) in zip(sides, before, strict=True):
        assert side.num_fds() <= descriptors + 2
        assert side.num_threads() <= threads + 2


def test_a_live_address_is_refused_by_name(endpoint):
    with pytest.raises(BridgeError, match=f"{endpoint} .Address already in use"):
        Server(FakeWorlds, endpoint)


@pytest.mark.parametrize("url", ["5757", "127.0.0.1:5757", "tcp://127.0.0.1", "tcp://127.0.0.1:70000", "ipc://a", ""])
def test_a_wrong_endpoint_is_bad_input_on_both_sides(url):
    for side in (Client, lambda url: Server(FakeWorlds, url)):
        with pytest.raises(BridgeError, match="expected tcp://HOST:PORT") as caught:
            side(url)
        assert caught.value.exit_code == 2


def test_localhost_is_loopback(serve):
    endpoint = serve("tcp://localhost:*").endpoint
    with Client(endpoint.replace("127.0.0.1", "localhost")) as client:
        assert client.spec == SPEC
