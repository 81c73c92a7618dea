"""Turn a protocol's exception, or its endless loop, into an error that gives its file and line."""

import ctypes
import inspect
import sys
import threading
import time
import traceback
from collections.abc import Iterable
from types import FrameType, TracebackType
from typing import Self

from channelsim.clock import Clock
from channelsim.protocols import Protocol
from scenarios.errors import RunError

PATIENCE_S = 2.5
TICK_S = 0.25
_RUNNING: dict[int, "Supervisor"] = {}  # by thread
_watchdog: threading.Thread | None = None


class _Stalled(BaseException):
    """Raised in a thread whose simulated time stands still. A protocol's `except Exception` lets it through."""


class Supervisor:
    """A context for running networks. Set `clock` to the one that is about to run."""

    def __init__(self, protocol: Protocol) -> None:
        function = inspect.unwrap(getattr(protocol.function, "func", protocol.function))
        self._file, self._first_line = function.__code__.co_filename, function.__code__.co_firstlineno
        self.clock = Clock()
        self._instant: tuple[Clock, int] | None = None
        self._fewest_events = 0
        self._stalled_s = 0.0
        self._stalled_line: int | None = None

    def __enter__(self) -> Self:
        global _watchdog
        if _watchdog is None or not _watchdog.is_alive():
            _watchdog = threading.Thread(target=_watch, name="channelsim watchdog", daemon=True)
            _watchdog.start()
        self._instant = None
        _RUNNING[threading.get_ident()] = self
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        del _RUNNING[threading.get_ident()]
        if error is None or isinstance(error, KeyboardInterrupt):
            return
        now = f"{self.clock.now:,} us"
        if isinstance(error, _Stalled):
            raise RunError(
                f"{self._file}:{self._stalled_line or self._first_line}: the protocol has run for {PATIENCE_S:g} s "
                f"with the clock stuck at {now}. Every loop must wait for something that takes time"
            ) from None
        line, message = self._last_line(traceback.walk_tb(trace)), f"{type(error).__name__}: {error}"
        if line is None and (process := self.clock.active_process) and "Invalid yield value" in message:
            line = process._generator.gi_frame.f_lineno  # type: ignore[attr-defined]
            message = f"expected it to yield an event, got {message.rpartition('Invalid yield value ')[2]}"
        raise RunError(f"{self._file}:{line or self._first_line}: the protocol failed at {now}: {message}") from error

    def _last_line(self, stack: Iterable[tuple[FrameType, int]]) -> int | None:
        return next((line for frame, line in reversed(list(stack)) if frame.f_code.co_filename == self._file), None)

    def _tick(self, thread: int) -> None:
        """Called by the watchdog. It counts its own ticks, so a suspended process is not taken for a stuck one."""
        instant, events = (self.clock, self.clock._now), len(self.clock._queue)
        if instant != self._instant or events < self._fewest_events:  # many nodes may be working through one instant
            self._instant, self._fewest_events, self._stalled_s, self._stalled_line = instant, events, 0.0, None
            return
        for _ in range(50):  # a loop that yields spends most of its time outside the protocol's file
            stack = list(traceback.walk_stack(sys._current_frames().get(thread)))[::-1]
            if line := self._last_line(stack):
                self._stalled_line = line
            if self._stalled_line:
                break
            time.sleep(1e-4)
        files = {frame.f_code.co_filename for frame, _ in stack}
        if any(name.endswith(("bdb.py", "pydevd.py", "importlib._bootstrap>")) for name in files):
            return  # a breakpoint, or a slow import
        self._stalled_s += TICK_S
        if self._stalled_s >= PATIENCE_S and _RUNNING.get(thread) is self:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Stalled))


def _watch() -> None:
    while True:
        time.sleep(TICK_S)
        for thread, supervisor in list(_RUNNING.items()):
            supervisor._tick(thread)
