import itertools
import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager

import pytest

from tests.system.jobs import BIN, SHORT_GAME, SHORT_RUN, Job, results


@contextmanager
def launcher(folder):
    numbers = itertools.count()
    with ExitStack() as stack:

        def start(program, *arguments, prefix=(), cwd=folder, **options):
            job = Job([*prefix, BIN / program, *arguments], folder / f"job-{next(numbers)}.log", cwd=cwd, **options)
            stack.callback(job.close)
            return job

        yield start


@pytest.fixture
def start(tmp_path):
    """Starts commands in the test's folder, and ends those that outlive the test."""
    with launcher(tmp_path) as start:
        yield start


@pytest.fixture
def run(tmp_path):
    return tmp_path / "my run"


@pytest.fixture(scope="session")
def unbroken_run(tmp_path_factory):
    """The folder of a short run that nothing disturbed. Copy it to change it."""
    folder = tmp_path_factory.mktemp("unbroken")
    with launcher(folder) as start:
        start("marl", "train", *SHORT_GAME, *SHORT_RUN, "--out=run").finish()
    return folder / "run"


@pytest.fixture(scope="session")
def unbroken(unbroken_run):
    """Its weights and metrics."""
    return results(unbroken_run)


@pytest.fixture(scope="session")
def _stopped_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopped")
    with launcher(folder) as start:
        learner = start("marl", "train", *SHORT_GAME, *SHORT_RUN, "--out=run")
        learner.wait_for_rows(folder / "run", 5)
        learner.ctrl_c()
        learner.finish(130)
    return folder / "run"


@pytest.fixture
def stopped_run(_stopped_run, run):
    """The same run, in `run`, stopped early by Ctrl-C."""
    return shutil.copytree(_stopped_run, run)


@pytest.fixture
def two_hosts():
    """Command prefixes for two new network namespaces, joined only to each other, as 192.0.2.1 and 192.0.2.2."""

    def ip(*arguments):
        subprocess.run(["ip", *arguments], check=True, capture_output=True)

    names = [f"channelsim-{uuid.uuid4().hex[:8]}" for _ in range(2)]
    with ExitStack() as stack:
        try:
            for name in names:
                ip("netns", "add", name)
                stack.callback(ip, "netns", "delete", name)
            ip("-n", names[0], "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", names[1])
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("network namespaces cannot be made here")
        for number, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"192.0.2.{number}/24", "dev", "wire")
            ip("-n", name, "link", "set", "wire", "up")
        yield [["ip", "netns", "exec", name] for name in names]
