"""One episode as scenes: who stands where, and which frames arrive."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from marl.rollout import Player


@dataclass(frozen=True)
class Scene:
    """The world at one step, with the frames that are sent from it."""

    step: int
    agents_m: np.ndarray  # [N, 2]
    alive: np.ndarray  # [N]
    obstacles: np.ndarray  # [K, 5]
    landmarks_m: np.ndarray  # [L, 2]
    sends: np.ndarray  # [N]
    delivered: np.ndarray  # [receiver, sender]
    ending: str = ""  # of the episode, in its last scene

    @property
    def lost(self) -> np.ndarray:
        return self.alive[:, None] & self.sends & ~self.delivered & ~np.eye(len(self.alive), dtype=bool)


def record_scenes(player: "Player", seed: int, episode: int) -> list[Scene]:
    played = player.play(seed, [episode], evaluation=True, extras=["scene"])
    (records,) = played.episodes
    scenes = []
    for step, (record, extras) in enumerate(zip(records, played.extras, strict=True)):
        last = step == len(records) - 1
        after = np.zeros_like(record) if last else records[step + 1]  # it holds what was sent from here
        obstacles, landmarks = (
            rows[~np.isnan(rows).any(1)] for rows in (extras["obstacles"][0], extras["landmarks_m"][0])
        )
        ending = "success" if played.success[0] else "over" if record["terminated"] else "out of time"
        things = record["agents_m"], record["alive"], obstacles, landmarks
        scenes.append(Scene(step, *things, after["send"], after["graph"], ending * last))
    return scenes


def scene_table(scenes: list[Scene]) -> pd.DataFrame:
    """A row for each step and agent."""
    rows = [
        (scene.step, agent, *scene.agents_m[agent], int(scene.sends[agent]), _who(delivered), _who(lost))
        for scene in scenes
        for agent, (delivered, lost) in enumerate(zip(scene.delivered.T, scene.lost.T, strict=True))
    ]
    return pd.DataFrame(rows, columns=["step", "agent", "x_m", "y_m", "sends", "delivered_to", "lost_to"])


def _who(flags: np.ndarray) -> str:
    return " ".join(map(str, np.flatnonzero(flags)))
