"""A client's connection: it carries frames, and explains every silence."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import zmq

from bridge.endpoint import DEFAULT_ENDPOINT, Endpoint
from bridge.errors import BridgeError, PeerLost
from bridge.keys import Keys
from bridge.monitor import Monitor

NOTICE_S = 1  # say what we wait for after this long without a simulator,
CONNECT_S = 60  # and give up after this long
FROZEN_S = 8  # a simulator that answers no heartbeat for this long is lost
BUSY_NOTICE_S = 30  # say so when a live simulator takes this long over one request,
BUSY_S = 1800  # and give up after this long
TICK_S = 0.1

_HANG_UPS = 5  # one hang-up during the handshake may be a simulator that is stopping; a run of them is a refusal
_NO_WAIT = int(zmq.DONTWAIT)
_REFUSALS = zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_AUTH
_EVENTS = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL | zmq.EVENT_DISCONNECTED | _REFUSALS


def print_notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Link:
    """ZeroMQ's own threads exchange the heartbeats, so neither side is taken for dead while its Python is busy."""

    def __init__(self, url: str, keys: str | Path | None, on_wait: Callable[[str], None]) -> None:
        endpoint = Endpoint.resolve(url)
        if endpoint.port == 0:
            raise BridgeError(f"cannot connect to {url}: expected the port that `channelsim run` printed", 2)
        pair = None if keys is None else Keys.read(keys, "client")
        self._url, self._keys, self._on_wait = url, keys, on_wait
        self._connected = self._dropped = False
        self._hang_ups = 0
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.DEALER)
        self._socket.ipv6 = endpoint.ipv6
        self._socket.rcvtimeo = int(TICK_S * 1000)
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 1000, int(FROZEN_S * 1000)
        if pair:
            pair.secure_client(self._socket)
        self._monitor = Monitor(self._socket, _EVENTS)
        self._socket.connect(str(endpoint))

    def close(self) -> None:
        self._context.destroy(linger=0)

    def send(self, frame: bytes) -> None:
        try:
            self._socket.send(frame, _NO_WAIT)
        except zmq.Again:
            raise self.lost("it takes no more requests") from None

    def receive(self) -> bytes:
        waited_s = 0.0
        while True:
            start = time.monotonic()
            try:
                return self._socket.recv()
            except zmq.Again:
                pass
            # A tick counts for a second at most, so time spent suspended (Ctrl-Z) is not held against the simulator.
            before_s, waited_s = waited_s, waited_s + min(time.monotonic() - start, 1)
            self._read_events()
            if self._connected:
                self._check_busy(before_s, waited_s)
            else:
                self._check_absent(before_s, waited_s)

    def lost(self, cause: str) -> PeerLost:
        return PeerLost(f"lost the simulator at {self._url}: {cause}")

    def _read_events(self) -> None:
        for event, _ in self._monitor.drain():
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._connected = True
            elif self._connected:
                self._dropped = True
            elif event == zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL:
                self._hang_ups += 1
            elif event & _REFUSALS:
                self._hang_ups = _HANG_UPS

    def _check_busy(self, before_s: float, waited_s: float) -> None:
        if self._dropped and not self._socket.poll(0):
            raise self.lost(f"it has exited, or has been frozen or unreachable for {FROZEN_S} s")
        if waited_s >= BUSY_S:
            raise self.lost(f"it is alive, but has not answered a request in {BUSY_S} s")
        if before_s < BUSY_NOTICE_S <= waited_s:
            self._on_wait(f"The simulator at {self._url} is alive but busy. Waiting for it, for up to {BUSY_S} s.")

    def _check_absent(self, before_s: float, waited_s: float) -> None:
        if self._hang_ups >= _HANG_UPS:
            raise BridgeError(f"{self._url} refused the connection: {self._refusal_cause()}")
        if waited_s >= CONNECT_S:
            raise BridgeError(f"no simulator answered at {self._url} within {CONNECT_S} s. {self._start_advice()}")
        if before_s < NOTICE_S <= waited_s:
            self._on_wait(f"Waiting for a simulator at {self._url}, for up to {CONNECT_S} s. {self._start_advice()}")

    def _refusal_cause(self) -> str:
        if self._keys is None:
            return "it needs keys, or is no simulator. Pass --keys DIR, with the keys that `channelsim run` was given"
        return f"it does not use the keys in {self._keys}. Pass the same --keys on both sides, or on neither"

    def _start_advice(self) -> str:
        bind = "" if self._url == DEFAULT_ENDPOINT else f" --bind {self._url}"
        keys = "" if self._keys is None else " --keys DIR"
        return f"Start one with: channelsim run SCENARIO{bind}{keys}"
