"""The commands that put a simulator on the network: `run` and `keys`."""

import json
import logging
import os
import selectors
import shlex
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from bridge.endpoint import DEFAULT_ENDPOINT
from bridge.errors import explain
from scenarios.command import SetOption

if TYPE_CHECKING:
    from bridge.server import Server
    from scenarios.scenario import Scenario


def run(
    scenario: Annotated[str, typer.Argument(help="A scenario file, or the name of a bundled one.")],
    bind: Annotated[str, typer.Option(metavar="URL", help="Where to listen. Port 0 takes any free port.")] = (
        DEFAULT_ENDPOINT
    ),
    overrides: SetOption = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keys from `channelsim keys`. Needed beyond loopback.")
    ] = None,
    learner_fd: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Serve a game's worlds to learners until stopped."""
    from scenarios.document import parse_overrides
    from scenarios.scenario import load_scenario

    if learner_fd is not None:
        _serve_parent(socket.socket(fileno=learner_fd), bind)
    with _open_server(load_scenario(scenario, parse_overrides(overrides)), bind, keys) as server:
        _log_to_stderr()
        print(f"Serving {scenario} at {server.endpoint} until Ctrl-C.")
        print(f"Train with: {_train_command(server.endpoint, keys)}", flush=True)
        server.serve_forever()


def keys(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the keys.")]) -> None:
    """Make the keys that let a simulator and its learners work across machines."""
    from bridge.keys import make_keys

    make_keys(folder)
    print(f"Wrote keys to {folder}. Copy the folder to the other machine, and pass it as --keys on both sides.")


def _open_server(scenario: "Scenario", bind: str, keys: Path | None) -> "Server":
    from bridge.server import Server
    from channelsim.check import check_scenario
    from channelsim.world import GameWorlds

    if scenario.game is None:
        raise scenario.document.error("game", "expected a game for learners to play. Fixed traffic is for `measure`")
    check_scenario(scenario)
    return Server(lambda: GameWorlds(scenario), bind, keys)


def _serve_parent(learner: socket.socket, bind: str) -> NoReturn:
    """Serve the learner that started this process and put its scenario on standard input.

    It is sent one line of JSON: the endpoint, or why there is none.
    """
    from scenarios.document import Document
    from scenarios.scenario import read_scenario

    _end_with(learner)
    try:
        server = _open_server(read_scenario(Document.from_json(sys.stdin.read())), bind, None)
    except Exception as error:
        message, exit_code = explain(error)
        _tell(learner, message=message, exit_code=exit_code)
        sys.exit(exit_code)
    _tell(learner, endpoint=server.endpoint)
    server.serve_forever()


def _tell(learner: socket.socket, **report: object) -> None:
    with suppress(OSError):  # the learner has gone, so this process is about to end
        learner.sendall(json.dumps(report).encode() + b"\n")


def _end_with(learner: socket.socket) -> None:
    """However the learner ends, the kernel closes its end of the socket, which ends this process too."""
    import fcntl

    def watch() -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(learner, selectors.EVENT_READ)
            selector.select()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    # The thread cannot run while a plug-in is stuck in compiled code. On Linux, SIGIO ends the process even then.
    fcntl.fcntl(learner, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(learner, fcntl.F_SETFL, os.O_ASYNC)


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log = logging.getLogger("bridge")
    log.addHandler(handler)
    log.setLevel(logging.INFO)


def _train_command(endpoint: str, keys: Path | None) -> str:
    command = ["marl", "train"]
    if endpoint != DEFAULT_ENDPOINT:
        command += ["--connect", endpoint.replace("//0.0.0.0:", f"//{socket.gethostname()}:")]
    if keys is not None:
        command += ["--keys", str(keys)]
    return shlex.join(command)
