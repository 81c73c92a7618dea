"""What the three commands have in common: error reports, the `--set` option and the progress bar."""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Protocol

import typer

from scenarios.errors import InputError

SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting, such as channel.mac.p=0.1. Repeatable."),
]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PLAIN_LINE_EVERY_S = 10


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot drive the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def say(text: str) -> None:
    """Tell the user something on standard error, which leaves standard output to results."""
    print(printable(text), file=sys.stderr, flush=True)


def check_output_file(option: str, path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse a file that cannot be made, or that would replace one of the command's `inputs`."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{option} {path}: expected the name of a file in a folder that exists")
    if path.exists() and any(own.exists() and path.samefile(own) for own in inputs):
        raise InputError(f"{option} {path}: that would overwrite the command's own input; choose another name")


def run_app(app: typer.Typer) -> None:
    """Run a command. A failure becomes one plain message and an exit code; CHANNELSIM_TRACEBACK=1 shows its source."""
    try:
        typer.main.get_command(app)()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("CHANNELSIM_TRACEBACK"):
            raise
        from scenarios.plugins import describe_failure

        foreseen = hasattr(error, "exit_code") or isinstance(error, OSError)
        message = str(error) if foreseen else describe_failure(error)
        say(f"error: {message}")
        sys.exit(getattr(error, "exit_code", 1))


class Advance(Protocol):
    def __call__(self, completed: float, note: str | None = None) -> None:
        """Report how much of the total is done, and replace the note beside the bar."""


@contextmanager
def progress_bar(title: str, total: float, *, completed: float = 0, transient: bool = False) -> Iterator[Advance]:
    """Show progress and the time left on standard error: a bar in a terminal, and otherwise a line every 10 s.

    `completed` is what was done before, which does not count towards the speed. A transient bar vanishes at the end.
    """
    status = _Status(total, completed)
    if not sys.stderr.isatty():
        yield _plain_lines(printable(title), status)
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[text]}", markup=False),
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=transient, refresh_per_second=4, redirect_stdout=False) as bar:
        task = bar.add_task(printable(title), total=total, completed=int(completed), text="")

        def advance(completed: float, note: str | None = None) -> None:
            bar.update(task, completed=completed, text=status.text(completed, note))

        yield advance


class _Status:
    def __init__(self, total: float, completed: float) -> None:
        self.total, self.first, self.note = total, completed, ""
        self.started_s = time.monotonic()

    def text(self, completed: float, note: str | None) -> str:
        if note is not None:
            self.note = printable(note)
        parts = [f"{completed / self.total if self.total else 1:.0%}"]
        if self.first < completed < self.total:
            left_s = (time.monotonic() - self.started_s) * (self.total - completed) / (completed - self.first)
            parts.append(f"{timedelta(seconds=round(min(left_s, 1e9)))} left")
        return "  ".join([*parts, self.note]).rstrip()


def _plain_lines(title: str, status: _Status) -> Advance:
    due_s = time.monotonic() + _PLAIN_LINE_EVERY_S / 5  # the first estimate comes early

    def advance(completed: float, note: str | None = None) -> None:
        nonlocal due_s
        text = status.text(completed, note)
        if time.monotonic() >= due_s:
            due_s = time.monotonic() + _PLAIN_LINE_EVERY_S
            print(f"{title}: {text}", file=sys.stderr, flush=True)

    return advance
