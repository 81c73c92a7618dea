"""A simulator's worlds, as a learner in another process sees them."""

from collections.abc import Callable, Sequence
from operator import index
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from bridge import wire
from bridge.endpoint import DEFAULT_ENDPOINT
from bridge.errors import BridgeError
from bridge.link import Link, print_notice
from bridge.records import Spec, Step

Expected = TypeVar("Expected", wire.Welcome, wire.Result)


class Client:
    """Fits `Worlds`. Making one waits for the simulator, and tells `on_wait` what it waits for if that takes long.

    `start_reset` and `start_step` return at once, so the caller can work until it calls `finish_step`.
    """

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        keys: str | Path | None = None,
        on_wait: Callable[[str], None] = print_notice,
    ) -> None:
        self._link = Link(endpoint, keys, on_wait)
        self._layout: wire.Layout = {}
        try:
            self._send(wire.Hello(version=wire.VERSION, number=0))
            self._spec = self._receive(wire.Welcome).spec
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Hang up, which frees this client's worlds."""
        self._link.close()

    @property
    def spec(self) -> Spec:
        return self._spec

    def reset(
        self, seed: int, episodes: Sequence[int], *, evaluation: bool = False, extras: Sequence[str] = ()
    ) -> Step:
        self.start_reset(seed, episodes, evaluation=evaluation, extras=extras)
        return self.finish_step()

    def step(self, moves: np.ndarray, send: np.ndarray) -> Step:
        self.start_step(moves, send)
        return self.finish_step()

    def start_reset(
        self, seed: int, episodes: Sequence[int], *, evaluation: bool = False, extras: Sequence[str] = ()
    ) -> None:
        wire.check_world_count(self._spec, len(episodes))
        seed, numbers = index(seed), [index(episode) for episode in episodes]
        if min(seed, *numbers) < 0 or max(seed, *numbers) >= 2**64:
            raise BridgeError("expected a seed and episode numbers from 0 to 2**64 - 1", 2)
        names = list(extras)
        self._send(wire.Reset(seed, numbers, bool(evaluation), names, version=wire.VERSION, number=self._number + 1))
        self._layout = wire.step_layout(self._spec, len(numbers))

    def start_step(self, moves: np.ndarray, send: np.ndarray) -> None:
        if moves.dtype.kind not in "iu":
            raise BridgeError(f"moves: expected integers, got {moves.dtype}")
        packed_moves, packed_send = wire.pack(moves, wire.INT64), wire.pack(send, wire.BOOL)
        self._send(wire.Act(packed_moves, packed_send, version=wire.VERSION, number=self._number + 1))

    def finish_step(self) -> Step:
        """Wait for the result of the latest `start_reset` or `start_step`."""
        if not self._awaited:
            raise BridgeError("there is no step to finish: call start_reset or start_step first")
        return wire.unpack_step(self._receive(wire.Result), self._layout)

    def _send(self, request: wire.Request) -> None:
        self._link.send(wire.encode(request))
        self._number, self._awaited = request.number, True

    def _receive(self, expected: type[Expected]) -> Expected:
        reply = wire.decode_reply(self._link.receive())
        while 0 < reply.number < self._number:  # nobody waited for that one
            reply = wire.decode_reply(self._link.receive())
        self._awaited = False
        if isinstance(reply, expected) and reply.number == self._number:
            return reply
        if not isinstance(reply, wire.Error):
            raise BridgeError(f"reply {reply.number} does not answer request {self._number}")
        if reply.cause == "no_session":
            raise self._link.lost("it was restarted, or the connection broke")
        raise BridgeError(reply.message, reply.exit_code)
