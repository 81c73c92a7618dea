"""Installed copies, run from another folder. They borrow their dependencies from the tests' own environment."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from scenarios.scenario import bundled_scenarios
from tests.system.jobs import ROOT, SHORT_GAME, SHORT_RUN, contents, results

PIP = [sys.executable, "-m", "pip", "--quiet"]
PACKAGES = ["scenarios", "bridge", "channelsim", "marl", "analysis"]
# Root ignores file permissions unless it gives up that power.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def install(source, folder):
    """Install into a new environment, and return its folder of packages."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    subprocess.run([*PIP, "--python", python, "install", "--no-deps", source], env=environment(), check=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    # Python does not read the .pth files of a folder added like this, so the checkout stays out of sight.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return packages


def environment(**changes):
    hidden = ("PYTHONPATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
    return {name: value for name, value in os.environ.items() if name not in hidden} | changes


def source_files(folder):
    files = (path for package in PACKAGES for path in (folder / package).rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts and path.name[0] != "."}


@pytest.fixture
def read_only():
    if AS_A_USER and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere, and there is no setpriv to stop it")
    folders = []

    def read_only(folder):
        folders.append(folder)
        subprocess.run(["chmod", "-R", "a-w", folder], check=True)
        assert subprocess.run([*AS_A_USER, "touch", folder / "new"], capture_output=True, check=False).returncode

    yield read_only
    for folder in folders:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)


def test_the_wheel_trains_from_a_read_only_folder_with_a_read_only_home(start, read_only, tmp_path, run, unbroken):
    subprocess.run([*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*-none-any.whl")
    prefix = tmp_path / "the install"
    assert source_files(install(wheel, prefix)) == source_files(ROOT)
    read_only(prefix)

    def command(program, *arguments):
        job = start(prefix / "bin" / program, *arguments, prefix=AS_A_USER, env=environment(HOME=str(prefix)))
        return job.finish()

    command("marl", "train", *SHORT_GAME, *SHORT_RUN, "--out", run)
    assert results(run) == unbroken
    assert Path("curves.png") in contents(run)
    listing = command("channelsim", "list")
    assert [name for name in bundled_scenarios() if name not in listing] == []
    assert "report" in command("channelstudy", "--help")


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_pip_installs_the_last_commit_from_a_git_url(start, tmp_path, run):
    install(f"git+{ROOT.as_uri()}", tmp_path / "env")
    start(tmp_path / "env/bin/marl", "train", "pursuit", "--steps=2000", "--out", run, env=environment()).finish()
    assert (run / "policy.safetensors").exists()
