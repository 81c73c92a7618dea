"""Received powers, and who senses and decodes what. Sets of nodes are bits, as in `nodesets`."""

from collections.abc import Iterator, Sequence

import numpy as np

from channelsim.frames import Transmission
from channelsim.nodesets import pack
from channelsim.propagation import draw_fading
from scenarios.channel import ChannelSettings, Fading

_TIE = 1 - 1e-9  # a power exactly at a threshold meets it, however the decibels round
_MOST_REMEMBERED = 16_384
_LARGEST_REMEMBERED = 8


class Links:
    """The links of many worlds at once. Row `world * N + sender` holds that sender's links to each receiver."""

    power_mw: np.ndarray  # [W * N, N]
    audible: list[int]  # who senses a lone frame, the sender included
    strong: list[int]  # who decodes a lone frame

    def __init__(self, channel: ChannelSettings, nodes: int) -> None:
        self.nodes = nodes
        self.lossless = channel.mac.protocol == "ideal"
        self.fades = channel.fading.kind != "none"
        self.power_dbm = channel.power_dbm
        self._noise_mw = 10 ** (channel.noise_dbm / 10)
        self._sinr = 10 ** (channel.threshold_db / 10) * _TIE
        self._sense_mw = 10 ** (channel.sense_threshold_dbm / 10) * _TIE
        self._own = np.eye(nodes, dtype=bool)
        self._survivors: dict[tuple[int, ...], list[int]] = {}

    def set_loss(self, loss_db: np.ndarray, alive: np.ndarray | None = None) -> None:
        """Take the loss [W, sender, receiver]. A node that is not `alive` [W, N] has no links."""
        power_mw = np.exp((self.power_dbm - loss_db) * (np.log(10) / 10))
        linked = ~self._own if alive is None else ~self._own & alive[:, None] & alive[..., None]
        power_mw *= linked
        self.power_mw = power_mw.reshape(-1, self.nodes)
        self.audible = pack(((power_mw >= self._sense_mw) | self._own).reshape(-1, self.nodes))
        needed_mw = 0 if self.lossless else self._sinr * self._noise_mw
        self.strong = pack(((power_mw >= needed_mw) & linked).reshape(-1, self.nodes))
        self._survivors.clear()

    def fade(self, sent: Transmission, gains: np.ndarray) -> None:
        """Give one transmission powers of its own."""
        sent.power_mw = power_mw = self.power_mw[sent.row] * gains
        audible, strong = pack(power_mw >= [[self._sense_mw], [self._sinr * self._noise_mw]])
        sent.audible = audible | 1 << sent.frame.sender
        if not self.lossless:
            sent.strong = strong

    def sensing_sum(self, on_air: Sequence[Transmission]) -> int:
        """Who senses the summed power of these transmissions."""
        return pack(np.add.reduce(self._powers_mw(on_air), keepdims=True) >= self._sense_mw)[0]

    def survivors(self, on_air: Sequence[Transmission]) -> list[int]:
        """For each of these transmissions, the nodes at which it reaches the SINR threshold against all the others."""
        rows = tuple([sent.row for sent in on_air])
        if (found := self._survivors.get(rows)) is None:
            powers_mw = self._powers_mw(on_air)
            found = pack(powers_mw * (1 + 1 / self._sinr) >= np.add.reduce(powers_mw, initial=self._noise_mw))
            if not self.fades and len(rows) <= _LARGEST_REMEMBERED and len(self._survivors) < _MOST_REMEMBERED:
                self._survivors[rows] = found
        return found

    def _powers_mw(self, on_air: Sequence[Transmission]) -> np.ndarray:
        if self.fades:
            return np.array([sent.power_mw for sent in on_air])
        return self.power_mw.take([sent.row for sent in on_air], 0)


def fading_gains(fading: Fading, nodes: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The gains [N] of one frame after another."""
    while True:
        yield from draw_fading(fading, (64, nodes), rng)
