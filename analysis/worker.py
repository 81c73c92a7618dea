"""A process that performs one job after another, and the pool that keeps such processes.

Each job runs in a child process, here and on a cluster alike, so a crash costs one run and threads share no random
state. A child lives only while its standard input is open: however its parent ends, it saves its work and leaves.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from analysis.job import Job, Outcome

ATTEMPTS = 2  # a worker may die through no fault of its job, as when memory runs out
GRACE_S = 10  # to save a checkpoint
PROGRESS_EVERY_S = 0.5
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Stopped(Exception):
    """The study no longer wants this job."""


class Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "analysis.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
            process_group=0,  # Ctrl-C reaches only the parent, which then stops each child once
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def perform(self, job: Job, folder: Path | None, on_progress: Callable[[float], None]) -> Outcome | None:
        """Returns None if the process ended first."""
        try:
            _send(self._requests, (job, folder))
            while not isinstance(reply := pickle.load(self._replies), Outcome):
                on_progress(reply)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return None
        return reply

    def dismiss(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def wait(self) -> int:
        """Dismiss the process and return its exit status."""
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_S)
        self._process.kill()
        self._replies.close()
        return self._process.wait()


class WorkerPool:
    """Lends an idle worker to each calling thread, and starts one when there is none."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._all: list[Worker] = []
        self._idle: list[Worker] = []
        self._closed = False

    def perform(self, job: Job, folder: Path | None, on_progress: Callable[[float], None]) -> Outcome:
        """`on_progress` gets the share done, and may raise `Stopped`."""
        for _ in range(ATTEMPTS):
            worker = self._borrow()
            try:
                outcome = worker.perform(job, folder, on_progress)
            except Stopped:
                worker.wait()
                raise
            if outcome is not None:
                self._idle.append(worker)
                return outcome
            status = worker.wait()
        cause = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"exit status {status}"
        return Outcome(error=f"the process that ran it died {ATTEMPTS} times, the last with {cause}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in self._all:
            worker.dismiss()
        for worker in self._all:
            worker.wait()

    def _borrow(self) -> Worker:
        with self._lock:
            if self._closed:
                raise Stopped
            if self._idle:
                return self._idle.pop()
            self._all.append(Worker())
            return self._all[-1]


def serve() -> None:
    # Whatever a plug-in reads or prints must not touch the two pipes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a parent in the background hands down "ignore"
    jobs: queue.SimpleQueue[tuple[Job, Path | None]] = queue.SimpleQueue()
    dismissed = threading.Event()
    reported_at = 0.0

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                jobs.put(pickle.load(requests))
        dismissed.set()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        time.sleep(GRACE_S)
        os._exit(1)

    def on_progress(share: float) -> None:
        nonlocal reported_at
        if time.monotonic() > reported_at + PROGRESS_EVERY_S:
            reported_at = time.monotonic()
            with suppress(BrokenPipeError):  # the listener will stop the job in good order
                _send(replies, share)

    with suppress(KeyboardInterrupt, BrokenPipeError):
        threading.Thread(target=listen, daemon=True).start()
        from analysis.tasks import perform

        while not dismissed.is_set():
            outcome = perform(*jobs.get(), on_progress)
            if not dismissed.is_set():  # an interrupted run has not failed
                _send(replies, outcome)
    os._exit(0)  # at once: unloading torch takes longer than many a job


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


if __name__ == "__main__":
    serve()
