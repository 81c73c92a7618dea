"""Replay of whole episodes, uniform or prioritised."""

import numpy as np

from marl.episodes import Episode, as_bytes, from_bytes


class Replay:
    """The newest `capacity` episodes, each stored without padding. With `alpha` 0 sampling is uniform."""

    def __init__(self, record: np.dtype, capacity: int, alpha: float = 0.0) -> None:
        self.record, self.capacity, self.alpha = record, capacity, alpha
        self.episodes: list[Episode] = []
        self.priorities = np.zeros(0)

    def add(self, episodes: list[Episode]) -> None:
        """A new episode gets the highest priority, so that it is replayed soon."""
        highest = self.priorities.max() if self.episodes else 1.0
        self.episodes += episodes
        del self.episodes[: -self.capacity]
        self.priorities = np.append(self.priorities, np.full(len(episodes), highest))[-self.capacity :]

    def sample(self, count: int, rng: np.random.Generator, exponent: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Places in `episodes`, and their importance weights (n P)^-exponent over the largest in the sample."""
        stored = len(self.episodes)
        if not self.alpha:
            picks = rng.choice(stored, min(count, stored), replace=False)
            return picks, np.ones(len(picks), np.float32)
        chances = self.priorities**self.alpha
        picks = rng.choice(stored, count, p=chances / chances.sum())
        weights = chances[picks] ** -exponent
        return picks, (weights / weights.max()).astype(np.float32)

    def prioritise(self, picks: np.ndarray, episode: np.ndarray, errors: np.ndarray) -> None:
        """Set priorities to sum |error| / sqrt(length). `episode` gives each error's place in `picks`."""
        total, length = (np.bincount(episode, values, len(picks)) for values in (np.abs(errors), None))
        self.priorities[picks] = total / np.sqrt(length) + 1e-6  # never zero, so that every episode can return

    def state(self) -> dict[str, np.ndarray]:
        rows = [as_bytes(episode) for episode in [np.zeros(0, self.record), *self.episodes]]
        lengths = np.array([len(episode) for episode in self.episodes], np.int64)
        return {"records": np.concatenate(rows), "lengths": lengths, "priorities": self.priorities}

    def load_state(self, state: dict[str, np.ndarray]) -> None:
        parts = np.split(state["records"], state["lengths"].cumsum())[:-1]
        self.episodes = [from_bytes(rows.copy(), self.record) for rows in parts]
        self.priorities = state["priorities"].copy()
