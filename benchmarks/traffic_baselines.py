"""Tune the scripted controllers of `traffic_grid`: python benchmarks/traffic_baselines.py [KEY=VALUE ...]"""

import sys
from functools import partial

import numpy as np

from scenarios.document import parse_overrides
from scenarios.games import make_game
from scenarios.games.baselines import fixed_cycle, longest_queue
from scenarios.scenario import load_scenario

EPISODES = 64


def mean_return(game, rule):
    game.reset([np.random.default_rng([1000, episode]) for episode in range(EPISODES)])
    return sum(game.step(rule(game.observe(), step)).sum() for step in range(game.step_limit)) / EPISODES


def main():
    game = make_game(load_scenario("traffic_grid", parse_overrides(sys.argv[1:])))
    coin = np.random.default_rng(0)
    print(f"random: {mean_return(game, lambda seen, step: coin.integers(2, size=seen.shape[:2])):.1f}")
    for steps in range(1, 9):
        print(f"fixed_cycle, green_steps {steps}: {mean_return(game, partial(fixed_cycle, green_steps=steps)):.1f}")
    for margin in (0, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.4):
        print(f"longest_queue, margin {margin}: {mean_return(game, partial(longest_queue, margin=margin)):.1f}")


if __name__ == "__main__":
    main()
