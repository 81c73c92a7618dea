import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from tests.bridge import fake_worlds


@contextmanager
def fake_simulator(bind="tcp://127.0.0.1:0", keys=None, prefix=()):
    """A process that serves fake worlds. Its log can be read from `.stdout`."""
    argv = [*prefix, sys.executable, fake_worlds.__file__, bind, *([keys] if keys else [])]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.endpoint = process.stdout.readline().strip()
            yield process
        finally:
            process.kill()


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(fake_simulator(*arguments, **options))


@pytest.fixture(scope="module")
def endpoint():
    """One simulator for a whole file of tests, which it must therefore survive."""
    with fake_simulator() as process:
        yield process.endpoint
        assert process.poll() is None
