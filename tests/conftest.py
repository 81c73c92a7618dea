import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def run_command():
    """Run one of the console scripts as a user would."""

    def run(program, *arguments, cwd=None, timeout=120):
        argv = [Path(sys.executable).with_name(program), *map(str, arguments)]
        return subprocess.run(argv, cwd=cwd, timeout=timeout, capture_output=True, text=True, check=False)

    return run
