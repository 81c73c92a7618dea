"""A PettingZoo environment with every awkward feature: unequal spaces, masks, and an agent that leaves."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class RelayRace(ParallelEnv):
    """The hare leaves after step 1. The tortoise's race ends at step 3, as `ending` says."""

    def __init__(self, ending="truncated", hare_reward=6):
        self.possible_agents = ["hare", "tortoise"]
        self.ending, self.hare_reward = ending, hare_reward
        self.action_spaces = {"hare": spaces.Discrete(3, start=5), "tortoise": spaces.MultiDiscrete([2, 2])}
        self.observation_spaces = {
            "hare": spaces.Dict(observation=spaces.Box(0, 9, (2,)), action_mask=spaces.MultiBinary(3)),
            "tortoise": spaces.Discrete(4),
        }

    def action_space(self, agent):
        return self.action_spaces[agent]

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def reset(self, seed=None, options=None):
        self.agents, self.time, self.received = list(self.possible_agents), 0, []
        return self._seen(), self._infos()

    def step(self, actions):
        assert list(actions) == self.agents
        self.received.append({name: np.asarray(action).tolist() for name, action in actions.items()})
        self.time += 1
        seen, infos, over = self._seen(), self._infos(), self.time == 3
        rewards = {name: self.hare_reward if name == "hare" else 6 for name in actions}
        terminations = {name: name == "hare" or (over and self.ending == "won") for name in actions}
        self.agents = [] if over else ["tortoise"]
        return seen, rewards, terminations, dict.fromkeys(actions, over), infos

    def state(self):
        return np.array([10 * self.time])

    def _seen(self):
        hare = {"observation": np.array([7, 8], np.float32), "action_mask": np.array([0, 1, 1], np.int8)}
        return {name: hare if name == "hare" else self.time for name in self.agents}

    def _infos(self):
        return {"tortoise": {"action_mask": ([1, 1], [0, 1]), "is_success": self.ending == "won"}}


def places(env):
    return {name: (env.time, len(name)) for name in env.agents}
