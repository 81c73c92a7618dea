"""Game plus channel, in process and through the bridge: python benchmarks/bridge_speed.py

Moves are random and everyone sends. The bridge is charged the CPU time of both processes. The three ways take turns on
the same episodes, so a noisy machine slows them alike.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from bridge.client import Client
from bridge.keys import make_keys
from channelsim.world import GameWorlds
from scenarios.scenario import load_scenario

CASES = [("predator_prey", 64), ("pursuit", 32), ("pursuit", 1)]
TURNS, TURN_S = 7, 0.7


def serve(stack, scenario, keys=None):
    """A client of a new simulator, and a function that reads that simulator's CPU seconds."""
    argv = [sys.executable, "-m", "channelsim", "run", scenario, "--bind=tcp://127.0.0.1:0"]
    argv += [f"--keys={keys}"] if keys else []
    process = stack.enter_context(psutil.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True))
    stack.callback(process.kill)
    endpoint = next(word for word in process.stdout.readline().split() if word.startswith("tcp://"))
    return stack.enter_context(Client(endpoint, keys)), lambda: sum(process.cpu_times()[:2])


def play(worlds, count, rounds):
    """The number of steps in `rounds` episodes of each of `count` worlds."""
    rng, steps = np.random.default_rng(0), 0
    for first in range(0, rounds * count, count):
        step = worlds.reset(0, range(first, first + count))
        while running := np.count_nonzero(~(step.terminated | step.truncated)):
            moves = (rng.random(step.action_mask.shape) * step.action_mask).argmax(-1)
            step = worlds.step(moves, step.alive)
            steps += running
    return steps


def speed(worlds, other_cpu_s, count, rounds):
    start_s = time.process_time() + other_cpu_s()
    steps = play(worlds, count, rounds)
    return steps / (time.process_time() + other_cpu_s() - start_s)


def compare(scenario, count, keys):
    with ExitStack() as stack:
        local = GameWorlds(load_scenario(scenario))
        ways = [(local, lambda: 0), serve(stack, scenario), serve(stack, scenario, keys)]
        for worlds, _ in ways:
            steps = play(worlds, count, 1)
        rounds = max(1, round(TURN_S * speed(*ways[0], count, 1) / steps))
        turns = [[speed(*way, count, rounds) for way in ways] for _ in range(TURNS)]
    own, *bridged = (statistics.median(column) for column in zip(*turns, strict=True))
    cells = [f"{value:,.0f} ({value / own:.0%})" for value in bridged]
    print(f"| `{scenario}` | {count} | {own:,.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print("| Scenario | Worlds | In process, steps per CPU second | Through the bridge | With keys |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        make_keys(Path(folder))
        for scenario, count in CASES:
            compare(scenario, count, folder)
