"""Where jobs run. Both executors yield a `Submit`, and both hand each job to a `WorkerPool`."""

import itertools
import logging
import os
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from analysis.job import Job, Outcome
from analysis.worker import Stopped, WorkerPool
from scenarios.command import say
from scenarios.errors import InputError, RunError

Submit = Callable[[Job, Path], Future[Outcome]]
OnProgress = Callable[[str, float], None]  # a job's id, and its share done
Executor = Callable[[OnProgress], AbstractContextManager[Submit]]

CONNECT_TIMEOUT_S = 10


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_executor(processes: int, on_progress: OnProgress) -> Iterator[Submit]:
    """Training writes straight into its run folder, so an interrupted run resumes."""
    pool, threads = WorkerPool(), ThreadPoolExecutor(processes)
    try:
        yield lambda job, folder: threads.submit(pool.perform, job, folder, partial(on_progress, job.id))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()


@contextmanager
def cluster_executor(scheduler: str, on_progress: OnProgress) -> Iterator[Submit]:
    """Workers never see the study folder: all that a job needs and makes travels with it."""
    client = _connect(scheduler)
    from distributed import KilledWorker

    study = f"channelstudy-{uuid.uuid4().hex}"
    with client:
        if not client.nthreads():
            say(f"The scheduler at {scheduler} has no workers yet. The study starts when one joins.")
        client.subscribe_topic(study, lambda event: on_progress(*event[1]))
        tasks, order = [], itertools.count()  # a task lives as long as its future is held

        def submit(job: Job, _: Path) -> Future[Outcome]:
            ending: Future[Outcome] = Future()

            def settle(task: Any) -> None:
                try:
                    ending.set_result(task.result())
                except KilledWorker:
                    ending.set_result(Outcome(error="each Dask worker that took it died"))
                except BaseException as error:  # jobs report their own faults, so this one is the cluster's
                    cause = getattr(error, "reason", None) or f"{type(error).__name__}: {error}"
                    ending.set_exception(
                        RunError(f"the cluster at {scheduler} failed ({cause}). Finished runs are kept.")
                    )
                task.release()

            tasks.append(client.submit(_perform_on_cluster, study, job, pure=False, priority=-next(order)))
            tasks[-1].add_done_callback(settle)
            return ending

        try:
            yield submit
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_close_cluster_pool, study, on_error="ignore")


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install channelsim with its `cluster` extra") from error
    try:
        if not 0 < get_address_host_port(scheduler)[1] < 2**16:  # a client with a bad address never closes
            raise ValueError
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"--scheduler {scheduler}: expected an address such as tcp://127.0.0.1:8786") from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it prints tracebacks for what we report
    say(f"Connecting to {scheduler}")
    try:
        return Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except OSError as error:
        raise RunError(f"no Dask scheduler answered at {scheduler} within {CONNECT_TIMEOUT_S} s") from error


# On a Dask worker: one pool for each study, so that no study meets plug-ins that another one imported.
_cluster_pools: dict[str, WorkerPool] = {}


def _perform_on_cluster(study: str, job: Job) -> Outcome:
    from distributed import get_worker

    worker = get_worker()
    key = worker.get_current_task()

    def on_progress(share: float) -> None:
        if (task := worker.state.tasks.get(key)) is None or task.state == "cancelled":  # its client has gone
            raise Stopped
        worker.log_event(study, (job.id, share))

    return _cluster_pools.setdefault(study, WorkerPool()).perform(job, None, on_progress)


def _close_cluster_pool(study: str) -> None:
    _cluster_pools.setdefault(study, WorkerPool()).close()
