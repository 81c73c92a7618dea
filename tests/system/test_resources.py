"""Runs that share a machine, and runs that go on for long."""

import os

import pytest

from tests.system.jobs import SHORT_GAME, SHORT_RUN, SMALL, results, rows, sets


@pytest.mark.parametrize("count", [2, pytest.param(8, marks=pytest.mark.slow)])
def test_runs_at_once_each_equal_their_solo_result(start, tmp_path, unbroken, count):
    """The very same command, so ports and folders have every chance to clash."""
    for learner in [start("marl", "train", *SHORT_GAME, *SHORT_RUN) for _ in range(count)]:
        assert learner.finish().startswith("Replay buffer: ")
    assert [results(run) for run in (tmp_path / "runs").iterdir()] == [unbroken] * count


def test_a_learner_plays_on_one_thread_and_updates_on_one_more(start, run):
    plain = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    learner = start("marl", "train", "pursuit", *sets(evaluations=150, eval_episodes=1), "--out", run, env=plain)

    def cpu_s_by_thread(more_rows):
        learner.wait_for_rows(run, more_rows)
        return {thread.id: thread.user_time + thread.system_time for thread in learner.process.threads()}

    before, after = cpu_s_by_thread(2), cpu_s_by_thread(3)
    *others, one, other = sorted(cpu_s - before.get(thread, 0) for thread, cpu_s in after.items())
    assert sum(others) < 0.2 * (one + other)


def test_twenty_thousand_episodes_leave_memory_and_descriptors_flat(start, run):
    one_step = ["pursuit", "--set=game.step_limit=1", "--steps=1e6"]
    every_2000 = sets(evaluations=500, worlds=16, steps_per_update=200)
    learner = start("marl", "train", *one_step, *SMALL, *every_2000, "--out", run)

    def usage(more_rows):
        learner.wait_for_rows(run, more_rows)
        return [(side.memory_info().rss, side.num_fds()) for side in (learner.process, learner.simulator())]

    before, after = usage(2), usage(10)
    assert int(rows(run)[-1]["env_steps"]) >= 22_000
    for (rss, descriptors), (later_rss, later_descriptors) in zip(before, after, strict=True):
        assert later_rss - rss < 3_000_000  # 150 bytes an episode
        assert later_descriptors <= descriptors + 1  # a file may be open just now
