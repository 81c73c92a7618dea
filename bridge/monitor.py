"""A socket's connection events, which ZeroMQ otherwise hides behind silent reconnection."""

import struct
from collections.abc import Iterator

import zmq


class Monitor:
    def __init__(self, socket: zmq.Socket, events: int) -> None:
        self._events = socket.get_monitor_socket(events)
        self._events.rcvhwm = 0  # a full queue would block ZeroMQ's own thread, and the heartbeats with it

    def drain(self) -> Iterator[tuple[int, int]]:
        """Each event since the last call, with its value: for most events, the connection's file descriptor."""
        while self._events.poll(0):
            event, value = struct.unpack("=HI", self._events.recv_multipart()[0])
            yield event, value
