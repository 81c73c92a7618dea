"""The learner's speed: python benchmarks/learner.py [--peer PYTHON] [PART ...]

PYTHON belongs to another environment, made with `pip install benchmarl vmas`. Run it on a quiet machine.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from bridge.records import Spec
from channelsim.world import GameWorlds
from marl.build import build_learner, prepare_torch
from marl.learner import Clock
from marl.rollout import Player
from marl.run_folder import RunFolder
from marl.settings import learner_settings
from scenarios.document import parse_overrides
from scenarios.scenario import load_scenario

CPU = prepare_torch("cpu")
TURNS = 5


def cpu_ms(work, repeats):
    times_ms = []
    for _ in range(repeats):
        began_s = time.process_time()
        work()
        times_ms.append(1e3 * (time.process_time() - began_s))
    return statistics.median(times_ms)


def updater(algorithm, agents):
    """An update on 32 episodes of 25 steps, with a GRU of 64 and observations of 18. Each agent decodes two others."""
    spec = Spec(agents, 5, 18, 18, 25, 100.0, 64, {}, {})
    settings = learner_settings(algorithm, {}, parse_overrides(["learner.width=64", "learner.batch_episodes=32"]))
    learner, rng, clock = build_learner(settings, spec, 0, CPU), np.random.default_rng(0), Clock(10**9)
    records = np.zeros((32, 26), learner.record)
    for name in ("observation", "state", "reward", "positions_m", "agents_m"):
        records[name] = rng.normal(size=records[name].shape)
    records["move"] = rng.integers(5, size=records["move"].shape)
    records["alive"] = records["action_mask"] = True
    records["graph"][:, 1:] = sum(np.roll(np.eye(agents), shift, 1) for shift in (1, 2))
    learner.add(list(records))
    return lambda: learner.learn(clock, rng)


def update(peer):
    """The two take turns, so a noisy machine slows them alike."""
    ours, times_ms = updater("qmix", 3), {"channelsim": [], "BenchMARL": []}
    script = Path(__file__).with_name("benchmarl_update.py")
    other = peer and subprocess.Popen([peer, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    for _ in range(TURNS):
        if other:
            print(file=other.stdin, flush=True)
            times_ms["BenchMARL"].append(float(other.stdout.readline()))
        times_ms["channelsim"].append(cpu_ms(ours, 15))
    medians = {name: statistics.median(values) for name, values in times_ms.items() if values}
    print("One QMIX update:", ", ".join(f"{name} {ms:.1f} ms" for name, ms in medians.items()))
    if other:
        other.communicate()
        print(f"  {medians['BenchMARL'] / medians['channelsim']:.1f} times BenchMARL's speed")


def agents(_):
    for algorithm in ("qmix", "clover", "tarmac_qmix"):
        times = (f"{count} agents {cpu_ms(updater(algorithm, count), 7):.0f} ms" for count in (3, 10, 50))
        print(f"One {algorithm} update:", ", ".join(times))


def signals(_):
    def cost_us(size):
        worlds = GameWorlds(load_scenario("traffic_grid", parse_overrides([f"game.size={size}"])))
        settings = learner_settings("khop_ac", worlds.spec.scenario["game"])
        learner, clock = build_learner(settings, worlds.spec, 0, CPU), Clock(10**9)
        player, steps = Player(worlds, learner.policy, learner.record, CPU), settings.worlds * worlds.spec.step_limit

        def one_round():
            learner.add(player.play(0, range(settings.worlds), evaluation=False).episodes)
            clock.env_steps += steps
            learner.learn(clock, np.random.default_rng(0))

        return 1e3 * cpu_ms(one_round, TURNS) / steps

    for rows, columns in ((4, 4), (5, 8), (8, 10), (10, 16)):
        print(f"khop_ac, playing and learning, {rows * columns} signals: {cost_us([rows, columns]):.0f} us a step")


def timed_run(scenario, steps, seed, *options):
    """A whole command, with the memory of both processes. No study reports these seeds."""
    with tempfile.TemporaryDirectory() as folder:
        argv = [Path(sys.executable).with_name("marl"), "train", scenario, f"--steps={steps}", f"--seed={seed}"]
        began_s, peak_mb = time.monotonic(), 0
        process = psutil.Popen([*argv, *options, "--out", folder], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            try:
                peak_mb = max(peak_mb, sum(p.memory_info().rss for p in [process, *process.children()]) / 1e6)
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.25)
        took_s, last = time.monotonic() - began_s, RunFolder.open(folder).metrics()[-1]
    print(
        f"marl train {' '.join([scenario, *options])}, {steps:,} steps, seed {seed}: {took_s:.0f} s, "
        f"{last['env_steps'] / took_s:,.0f} steps/s, {peak_mb:.0f} MB, {last['length_mean']:.2f} steps to catch"
    )


def runs(_):
    timed_run("pursuit", 300_000, 1000)
    timed_run("predator_prey", 1_000_000, 1000)


def short_runs(_):
    for seed in (1000, 1001, 1002):
        timed_run("pursuit", 160_000, seed, "--set=learner.optimiser=soap")


PARTS = {part.__name__: part for part in (update, agents, signals, runs, short_runs)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    options = parser.parse_args()
    for name in options.parts or PARTS:
        PARTS[name](options.peer)
