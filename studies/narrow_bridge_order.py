"""How often each agent gets home first: python studies/narrow_bridge_order.py studies/narrow_bridge/runs/*/"""

import sys
from collections import Counter

from marl.trained import open_trained

for folder in sys.argv[1:]:
    with open_trained(folder) as trained:
        seed = trained.run.config.seed
        episodes = [episode for played in trained.player.evaluate(seed, 512) for episode in played.episodes]
    first = Counter(int(episode["alive"].sum(0).argmin()) for episode in episodes)
    print(f"seed {seed}: agent 0 is first in {first[0]} episodes, and agent 1 in {first[1]}")
