"""Ctrl-C and SIGTERM, held back while the training state is half changed."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Self


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.exit_code = 128 + number


@contextmanager
def reported() -> Iterator[None]:
    """For a command: say what stopped it and what was saved, and exit as the shell expects."""
    try:
        yield
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        sys.exit(stop.exit_code)


class Interrupts:
    """Within this, a signal raises `Interrupted` only inside `allowed()`. Only the main thread gets signals."""

    def __init__(self) -> None:
        self._pending: int | None = None
        self._allowed = False

    def __enter__(self) -> Self:
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        self._earlier = {number: signal.signal(number, self._receive) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self._pending = number
        if self._allowed:
            self.check()

    @property
    def pending(self) -> bool:
        return self._pending is not None

    def check(self) -> None:
        if self._pending is not None:
            self._allowed = False
            raise Interrupted(self._pending)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._allowed = True
        try:
            self.check()
            yield
        finally:
            self._allowed = False
