"""The memory that a run will need, worked out before it starts."""

import psutil

from bridge.records import Spec
from marl.episodes import record_type
from marl.settings import LearnerSettings, ValueSettings

CHECKPOINT_COPIES = 3  # saving joins the stored episodes into one array, and that into the file's bytes


def replay_notice(settings: LearnerSettings, spec: Spec) -> str:
    """The size of the full replay buffer, or an error if this machine cannot hold it."""
    if not isinstance(settings, ValueSettings):
        return ""
    size_mb = settings.buffer_episodes * (spec.step_limit + 1) * record_type(spec, settings).itemsize / 1e6
    memory_mb = psutil.virtual_memory().total / 1e6
    if CHECKPOINT_COPIES * size_mb > memory_mb:
        most = int(settings.buffer_episodes * memory_mb / (CHECKPOINT_COPIES * size_mb))
        raise settings.document.error(
            "learner.buffer_episodes",
            f"{settings.buffer_episodes:,} episodes take up to {size_mb:,.0f} MB, and thrice that in saving, but "
            f"this machine has {memory_mb:,.0f} MB; expected at most {most:,}",
        )
    return f"Replay buffer: {settings.buffer_episodes:,} episodes, up to {size_mb:,.0f} MB."
