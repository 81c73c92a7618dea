"""Taking a folder to train in, without ever overwriting a run or sharing one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from marl.run_config import RunConfig
from marl.run_folder import CHECKPOINT, CONFIG, RunFolder, holds_run
from marl.storage import PARTIAL
from scenarios.errors import InputError
from scenarios.plugins import write_plugins

_LOCK = ".lock"


def earlier_run(path: Path, resume: bool) -> RunFolder | None:
    """The run to resume, or None if a new one may start here."""
    if holds_run(path):
        if resume:
            return RunFolder.open(path)
        raise InputError(f"{path} already holds a run. Add --resume to go on with it, or choose another --out")
    leftovers = (_LOCK, CONFIG + PARTIAL)  # of a run that was killed as it began
    if path.exists() and not (path.is_dir() and all(entry.name in leftovers for entry in path.iterdir())):
        raise InputError(f"{path} exists and is not an empty folder; choose another --out")
    return None


def default_folder(name: str, resume: bool) -> Path:
    """`runs/NAME`, numbered if that is taken. To resume, it is the last of those."""
    paths = (Path("runs", name if count == 1 else f"{name}-{count}") for count in range(1, 2**63))
    last = None
    for path in paths:
        if resume and last and not path.exists():
            return last
        try:
            path.mkdir(parents=True)  # which reserves the name against a run that starts at the same moment
        except FileExistsError:
            last = path
        else:
            break
    return path


@contextmanager
def claim(path: Path, config: RunConfig, files: Mapping[str, str], resume: bool) -> Iterator[RunFolder]:
    """The folder's run, new or resumed, with other processes kept out. A finished one is not even locked."""
    if (run := earlier_run(path, resume)) and run.finished:
        run.check_same(config.settings(), files)
        yield run
        return
    path.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{path} is in use by a run that is still going") from None
    with held:
        run = earlier_run(path, resume) or RunFolder.create(path, config)  # asked again, now under the lock
        run.check_same(config.settings(), files)
        if not (path / CHECKPOINT).exists():
            write_plugins(files, path)
        yield run
