"""One client's worlds, and the rules that its requests must keep."""

import numpy as np

from bridge import wire
from bridge.errors import BridgeError
from bridge.records import Worlds


class BadRequest(BridgeError):
    """The request was refused before it reached the worlds, so they are unchanged."""


class Session:
    def __init__(self, worlds: Worlds) -> None:
        self._worlds = worlds
        self._spec = worlds.spec
        self._number = 0  # of the last request taken; the hello is 0
        self._layout: wire.Layout | None = None  # None until a reset, and again after a failure

    def welcome(self) -> wire.Welcome:
        return wire.Welcome(self._spec, version=wire.VERSION, number=0)

    def answer(self, request: wire.Reset | wire.Act) -> wire.Result:
        if request.number != self._number + 1:
            raise BadRequest(f"request {request.number} is out of order: expected {self._number + 1}")
        self._number += 1
        try:
            if isinstance(request, wire.Reset):
                layout = self._check_reset(request)
            else:
                layout, moves, send = self._check_act(request)
        except BridgeError as error:
            raise BadRequest(str(error), error.exit_code) from None

        self._layout = None
        if isinstance(request, wire.Reset):
            step = self._worlds.reset(
                request.seed, request.episodes, evaluation=request.evaluation, extras=request.extras
            )
        else:
            step = self._worlds.step(moves, send)
        self._layout = layout
        return wire.pack_step(step, layout, request.number)

    def _check_reset(self, request: wire.Reset) -> wire.Layout:
        wire.check_world_count(self._spec, len(request.episodes))
        return wire.step_layout(self._spec, len(request.episodes))

    def _check_act(self, request: wire.Act) -> tuple[wire.Layout, np.ndarray, np.ndarray]:
        if self._layout is None:
            raise BridgeError("there are no worlds to step: reset first")
        _, shape = self._layout["alive"]
        moves = wire.unpack(request.moves, "moves", wire.INT64, shape)
        send = wire.unpack(request.send, "send", wire.BOOL, shape)
        if moves.view(np.uint64).max() >= self._spec.moves:  # as unsigned, a negative move is a huge one
            raise BridgeError(f"moves: expected values from 0 to {self._spec.moves - 1}")
        if request.send.data.translate(None, b"\0\1"):
            raise BridgeError("send: expected bytes that are 0 or 1")
        return self._layout, moves, send
