"""A learner's own simulator: a `channelsim run` process that lives exactly as long as the learner needs it."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from bridge.errors import BridgeError, PeerLost
from scenarios.scenario import Scenario

START_S = 120  # a cluster's file system, or a user's game, may be slow to load

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
_STDERR = 2


class Simulator:
    def __init__(self, process: subprocess.Popen, lifeline: socket.socket) -> None:
        self.process = process
        self._lifeline = lifeline

    @cached_property
    def endpoint(self) -> str:
        """Wait until the simulator has checked its scenario and is listening, or raise its error."""
        self._lifeline.settimeout(START_S)
        try:
            with self._lifeline.makefile() as lines:
                line = lines.readline()
        except TimeoutError:
            raise BridgeError(f"the simulator was not ready after {START_S} s") from None
        if not line:
            raise PeerLost(f"the simulator was never ready: {self.fate(wait_s=5)}")
        report = json.loads(line)
        if "endpoint" not in report:
            raise BridgeError(report["message"], report["exit_code"])
        return report["endpoint"]

    def fate(self, wait_s: float) -> str:
        try:
            status = self.process.wait(wait_s)
        except subprocess.TimeoutExpired:
            return f"its process {self.process.pid} stopped responding"
        if status < 0:
            return f"its process {self.process.pid} was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"its process {self.process.pid} exited with code {status}"


@contextmanager
def start_simulator(scenario: Scenario) -> Iterator[Simulator]:
    """Start a simulator on a free port, without waiting for it."""
    lifeline, far_end = socket.socketpair()
    with lifeline:
        with far_end:
            process = _spawn(scenario, far_end.fileno())
        simulator = Simulator(process, lifeline)
        try:
            yield simulator
        except PeerLost as error:
            if "endpoint" in vars(simulator):  # the link can only guess at the cause, which is known here
                _, *advice = str(error).split("\n")
                cause = f"lost the simulator at {simulator.endpoint}: {simulator.fate(wait_s=0.2)}"
                error.args = ("\n".join([cause, *advice]),)
            raise
        finally:
            process.kill()  # it has nothing to save, and may be frozen
            process.wait()


def _spawn(scenario: Scenario, fd: int) -> subprocess.Popen:
    options = ["--bind=tcp://127.0.0.1:0", f"--learner-fd={fd}"]
    # With -P and this path it finds the same modules as this process, a user's own among them, and no others.
    same_modules = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with tempfile.TemporaryFile("w+") as stdin:
        stdin.write(scenario.document.to_json())
        stdin.seek(0)
        return subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "channelsim", "run", *options, "-"],
            env=os.environ | _ONE_THREAD | same_modules,
            stdin=stdin,
            stdout=_STDERR,  # what a plug-in prints must stay out of the learner's --json
            pass_fds=[fd],
            process_group=0,  # out of reach of the terminal's Ctrl-C, which is the learner's to handle
        )
