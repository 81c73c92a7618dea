import shutil
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

import pytest

from analysis.plan import plan_study
from analysis.runner import run_plan
from analysis.tasks import perform

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def study(tmp_path):
    """Writes the test's study file, beside a user's protocol."""
    shutil.copy(EXAMPLES / "round_robin.py", tmp_path)

    def write(text):
        (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "study.yaml"

    return write


@pytest.fixture
def run_here(study, tmp_path):
    """Runs a study in this process, into `out`. Returns its results and the jobs that had to be done."""

    def run(text, perform=lambda job, folder: perform(job, folder, lambda share: None)):
        done = []

        def submit(job, folder):
            done.append(job)
            future = Future()
            future.set_result(perform(job, folder))
            return future

        @contextmanager
        def executor(on_progress):
            yield submit

        path = study(text)
        return run_plan(plan_study(path), tmp_path / "out", path, executor), done

    return run
