"""Records as tensors. In shapes, R counts records, N agents and E delivered links."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from marl.episodes import Episode, as_bytes, from_bytes

HEADER_SIZE = 7


class Links(NamedTuple):
    """Delivered frames. Agent i of record r has the index r * N + i."""

    receiver: Tensor  # [E]
    sender: Tensor  # [E]
    header: Tensor  # [E, HEADER_SIZE]: signal strength, the sender's position, the offset and the bearing to it


class Records:
    """What agents and mixers read from some records. Each tensor is made when it is first needed."""

    def __init__(self, records: np.ndarray, field_m: float, device: torch.device) -> None:
        self.raw = records
        self.count, self.agents, self.moves = records["action_mask"].shape
        self.device = device
        self._half_field_m = field_m / 2 or 1.0
        self._timer = [records["timer"]] if "timer" in (records.dtype.names or ()) else []

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.require(array, requirements=["C", "O"])).to(self.device)

    def __getitem__(self, field: str) -> Tensor:
        return self.tensor(self.raw[field])

    @cached_property
    def inputs(self) -> Tensor:
        """[R, N, O + moves + 1]: the observation, any timer, and the action that led to them."""
        raw = self.raw
        moved = raw["move"][..., None] == np.arange(self.moves, dtype=np.int32)
        parts = [raw["observation"], *self._timer, moved, raw["send"][..., None]]
        return self.tensor(np.concatenate(parts, -1, dtype=np.float32))

    @cached_property
    def states(self) -> Tensor:
        """[R, N, S]: what mixers and critics know of each agent, which includes any timer."""
        return self.tensor(np.concatenate([self.raw["state"], *self._timer], -1))

    @cached_property
    def link_index(self) -> tuple[np.ndarray, ...]:
        """The record, the receiver and the sender of each link, in record order."""
        return np.unravel_index(np.flatnonzero(self.raw["graph"]), self.raw["graph"].shape)

    @cached_property
    def links(self) -> Links:
        record, receiver, sender = self.link_index
        there, here = self.raw["positions_m"][record, sender], self.raw["agents_m"][record, receiver]
        header = np.empty((len(record), HEADER_SIZE), np.float32)
        header[:, 0] = (self.raw["gain_db"][record, receiver, sender] + 80) / 20  # about -1 to 1.5 within 100 m
        header[:, 1:3] = there / self._half_field_m - 1
        header[:, 3:5] = offset = (there - here) / self._half_field_m  # from where the receiver stands now
        header[:, 5:7] = offset / (np.hypot(*offset.T)[:, None] + 1e-6)  # as plain one cell away as ten
        first = record * self.agents
        return Links(self.tensor(first + receiver), self.tensor(first + sender), self.tensor(header))


class Batch(Records):
    """Whole episodes, packed without padding: all their first records, then all their second ones, and so on.

    Longer episodes come first, so those that reach a time step are a prefix of those that reached the one before.
    A *transition* leads from record `origin[k]` to record `episodes + k`.
    """

    def __init__(self, episodes: Sequence[Episode], field_m: float, device: torch.device) -> None:
        lengths = np.array([len(episode) for episode in episodes])
        order = np.argsort(-lengths, kind="stable")
        present = np.arange(lengths.max())[:, None] < lengths[order]
        self.time, self.lane = np.nonzero(present)
        self.episode = order[self.lane]  # the place in `episodes` that each record came from
        joined = np.concatenate([as_bytes(episode) for episode in episodes])
        rows = (lengths.cumsum() - lengths)[self.episode] + self.time
        super().__init__(from_bytes(joined.take(rows, 0), episodes[0].dtype), field_m, device)

        sizes = present.sum(1)
        self.sizes: list[int] = sizes.tolist()
        self.episodes = len(episodes)
        self.arrivals = slice(self.episodes, None)
        self.origin_index = np.arange(self.episodes, self.count) - sizes[self.time[self.arrivals] - 1]
        self.origin = self.tensor(self.origin_index)

    def at_origin(self, values: Tensor) -> Tensor:
        """From a value for each record, the value at the start of each transition."""
        return values.index_select(0, self.origin)

    def previous(self, values: Tensor) -> Tensor:
        """From a value for each record, the value one step earlier; zero at the start of an episode."""
        return torch.cat([values.new_zeros(self.episodes, *values.shape[1:]), self.at_origin(values)])

    def chosen(self, field: str) -> Tensor:
        """[R, N]: the `move` or `send` chosen at each record; zero at the end of an episode."""
        values = np.zeros((self.count, self.agents), np.int64)
        values[self.origin_index] = self.raw[field][self.arrivals]
        return self.tensor(values)

    def links_by_time(self, links: Links) -> list[Links]:
        """`links` split by time step, with indices that count from that step's first record."""
        time = self.time[self.link_index[0]]
        first = self.tensor((np.cumsum(self.sizes) - self.sizes)[time] * self.agents)
        counts = np.bincount(time, minlength=len(self.sizes)).tolist()
        parts = (links.receiver - first, links.sender - first, links.header)
        return [Links(*step) for step in zip(*(part.split_with_sizes(counts) for part in parts), strict=True)]

    def unpack(self, values: np.ndarray) -> list[np.ndarray]:
        """From a value for each record, an array for each episode, in the order given."""
        return [values[self.episode == episode] for episode in range(self.episodes)]
