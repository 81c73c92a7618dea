"""Serves worlds to any number of clients, one request at a time, on the calling thread."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn, Self

import zmq

from bridge import wire
from bridge.endpoint import DEFAULT_ENDPOINT, Endpoint
from bridge.errors import BridgeError, explain
from bridge.keys import Keys
from bridge.monitor import Monitor
from bridge.records import Worlds
from bridge.session import BadRequest, Session

MAX_CLIENTS = 256
SWEEP_S = 0.25  # how often to look for clients that have gone

_MORE = int(zmq.SNDMORE)
log = logging.getLogger(__name__)


class Server:
    """Binds at once. `make_worlds` is called once for each client."""

    def __init__(
        self, make_worlds: Callable[[], Worlds], bind: str = DEFAULT_ENDPOINT, keys: str | Path | None = None
    ) -> None:
        endpoint = Endpoint.resolve(bind)
        if keys is None and not endpoint.address.is_loopback:
            raise BridgeError(
                f"{bind} is open to other machines, so it needs keys: "
                "run `channelsim keys DIR`, then pass --keys DIR on both sides",
                2,
            )
        self._make_worlds = make_worlds
        self._sessions: dict[bytes, Session] = {}
        self._connections: dict[int, list[bytes]] = {}  # the clients on each open file descriptor
        with ExitStack() as stack:
            context = zmq.Context()
            stack.callback(context.destroy, linger=0)
            self._socket = _router(context)
            self._monitor = Monitor(self._socket, zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
            if keys is not None:
                stack.enter_context(Keys.read(keys, "server").secure_server(self._socket))
            self._socket.ipv6 = endpoint.ipv6
            try:
                self._socket.bind(str(endpoint))
            except zmq.ZMQError as error:
                advice = "stop the simulator that is there, or " if error.errno == zmq.EADDRINUSE else ""
                raise BridgeError(
                    f"cannot serve at {bind} ({zmq.strerror(error.errno or 0)}): {advice}choose another with --bind"
                ) from None
            self.endpoint = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def serve_forever(self) -> NoReturn:
        while True:
            next_sweep = time.monotonic() + SWEEP_S
            while time.monotonic() < next_sweep:
                self._serve_one()
            self._sweep()

    def _serve_one(self) -> None:
        try:
            client = self._socket.recv()
        except zmq.Again:
            return
        frame = last = self._socket.recv(copy=False)
        while last.more:
            last = self._socket.recv(copy=False)
        reply = self._answer(client, frame, alone=last is frame)
        self._socket.send(client, _MORE)
        self._socket.send(reply)

    def _answer(self, client: bytes, frame: zmq.Frame, *, alone: bool) -> bytes:
        try:
            if not alone:
                raise BridgeError("malformed request: expected one frame")
            request = wire.decode_request(frame.bytes)
        except BridgeError as error:
            return _refusal("bad_request", error, wire.read_header(frame.bytes).number)
        try:
            if isinstance(request, wire.Hello):
                return wire.encode(self._admit(client, frame, request).welcome())
            if client not in self._sessions:
                return _refusal("no_session", BridgeError("unknown client: say hello first"), request.number)
            return wire.encode(self._sessions[client].answer(request))
        except BadRequest as error:
            return _refusal("bad_request", error, request.number)
        except (Exception, SystemExit) as error:  # a user's plug-in may raise anything, and other clients must go on
            log.info("A learner's request failed: %s", explain(error)[0])
            return _refusal("failed", error, request.number)

    def _admit(self, client: bytes, frame: zmq.Frame, hello: wire.Hello) -> Session:
        self._sweep()  # the descriptor's last owner must be forgotten first
        neighbours = self._connections.get(frame.get(zmq.SRCFD))
        if neighbours is None:
            raise BadRequest("the connection has closed")
        if hello.number != 0 or client in self._sessions:
            raise BadRequest("hello is out of order: it comes once, as request 0")
        if len(self._sessions) >= MAX_CLIENTS:
            raise BadRequest(f"this simulator already serves its limit of {MAX_CLIENTS} clients")
        session = self._sessions[client] = Session(self._make_worlds())
        neighbours.append(client)
        log.info("A learner joined (%d connected)", len(self._sessions))
        return session

    def _sweep(self) -> None:
        for event, descriptor in self._monitor.drain():
            for client in self._connections.pop(descriptor, ()):
                del self._sessions[client]
                log.info("A learner left (%d connected)", len(self._sessions))
            if event == zmq.EVENT_ACCEPTED:
                self._connections[descriptor] = []


def _router(context: zmq.Context) -> zmq.Socket:
    socket = context.socket(zmq.ROUTER)
    socket.linger = 0
    socket.rcvtimeo = int(SWEEP_S * 1000)
    socket.maxmsgsize = wire.MAX_REQUEST_BYTES
    socket.rcvhwm = socket.sndhwm = 8  # a client that floods, or never reads, holds little memory
    # The client's kernel answers keep-alives, so a suspended learner keeps its worlds and a vanished machine does not.
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = 1, 30, 10, 3
    return socket


def _refusal(cause: wire.Cause, error: BaseException, number: int) -> bytes:
    return wire.encode(wire.Error(cause, *explain(error), version=wire.VERSION, number=number))
