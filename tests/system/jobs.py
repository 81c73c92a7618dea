"""Commands as real processes, which a test can watch and signal."""

import csv
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
PATIENCE_S = 90  # stands for "never": long enough for any busy machine


def sets(**settings):
    return [f"--set=learner.{key}={value}" for key, value in settings.items()]


# The whole of CLOVER in a second or two. The replay buffer wraps round and the target network is synced.
SHORT_GAME = ["pursuit", "--set=game.step_limit=8"]
SMALL = sets(worlds=4, width=8, batch_episodes=4, buffer_episodes=24, steps_per_update=40)
SMALL += sets(epsilon_steps=1500, eval_episodes=2, final_episodes=4)
SHORT_RUN = [*SMALL, *sets(evaluations=40), "--steps=2600", "--seed=0"]
SHORTEST_RUN = [*SMALL, *sets(evaluations=2), "--steps=200"]


def wait_until(condition, what, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {patience_s} s for {what}"
        time.sleep(0.01)
    return result


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def rows(run):
    """A run's metrics, without the one column that may differ between equal runs."""
    with suppress(FileNotFoundError), (run / "metrics.csv").open() as file:
        return [{key: value for key, value in row.items() if key != "wall_s"} for row in csv.DictReader(file)]
    return []


def results(run):
    return (run / "policy.safetensors").read_bytes(), rows(run)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Job:
    """A command in a process group of its own, as a shell starts it. Both of its streams go to one file."""

    def __init__(self, argv, log, **options):
        self._log, self._children = log, []
        with log.open("w") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            self.process = psutil.Popen(list(map(str, argv)), start_new_session=True, **streams, **options)

    @property
    def output(self):
        return self._log.read_text()

    def wait_until(self, condition, what):
        """Wait for something that must happen while the command still runs."""

        def happened():
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, f"the command ended before {what}:\n{self.output}"
            return result

        return wait_until(happened, what)

    def wait_for(self, text):
        self.wait_until(lambda: text in self.output, repr(text))

    def wait_for_rows(self, run, more):
        count = len(rows(run)) + more
        self.wait_until(lambda: len(rows(run)) >= count, f"{count} rows of metrics")

    def simulator(self):
        """The simulator that this learner started."""
        self._children = self.wait_until(self.process.children, "its simulator")
        (child,) = self._children
        return child

    def endpoint(self):
        """The address that this simulator serves."""
        self.wait_for("Train with")
        return next(word for word in self.output.split() if word.startswith("tcp://"))

    def ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def finish(self, exit_code=0, patience_s=PATIENCE_S):
        """The command's output, once it has ended as expected."""
        assert self.process.wait(patience_s) == exit_code, self.output
        assert "Traceback" not in self.output
        return self.output

    def close(self):
        for process in [self.process, *self._children]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
