"""Received powers, and who senses and decodes what. Sets of nodes are bits, as in `nodesets`."""

from collections.abc import Iterator, Sequence

import numpy as np

from channelsim.frames import Transmission
from channelsim.nodesets import pack, unpack
from channelsim.propagation import draw_fading
from scenarios.channel import ChannelSettings, Fading

_TIE = 1 - 1e-9  # a power exactly at a threshold meets it, however the decibels round
_MOST_TABULATED_NODES = 6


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
        self._thresholds_mw = np.array([[self._sense_mw], [self._sinr * self._noise_mw]])
        self._own = np.eye(nodes, dtype=bool)
        # With few nodes, judging every set of senders in every world at once costs less than a few single overlaps.
        self._tabulates = nodes <= _MOST_TABULATED_NODES and not self.fades
        if self._tabulates:
            self._subsets = unpack(range(1 << nodes), nodes).astype(float)
            self._bits = (1 << np.arange(nodes, dtype=np.uint8))[:, None]
        self._table = b""

    def set_loss(self, loss_db: np.ndarray, alive: np.ndarray | None = None) -> None:
        """Take the loss [W, sender, receiver]. A node that is not `alive` [W, N] has no links."""
        power_mw = np.exp((self.power_dbm - loss_db) * (np.log(10) / 10))
        linked = ~self._own if alive is None else ~self._own & alive[:, None] & alive[..., None]
        power_mw *= linked
        self.power_mw = power_mw.reshape(-1, self.nodes)
        self.audible = pack(((power_mw >= self._sense_mw) | self._own).reshape(-1, self.nodes))
        needed_mw = 0 if self.lossless else self._sinr * self._noise_mw
        self.strong = pack(((power_mw >= needed_mw) & linked).reshape(-1, self.nodes))
        self._table = b""

    def fade(self, sent: Transmission, gains: np.ndarray) -> None:
        """Give one transmission powers of its own."""
        sent.power_mw = power_mw = self.power_mw[sent.row] * gains
        audible, strong = pack(power_mw >= self._thresholds_mw)
        sent.audible = audible | sent.bit
        if not self.lossless:
            sent.decoded = sent.strong = strong

    def sensing_sum(self, on_air: Sequence[Transmission]) -> int:
        """Who senses the summed power of these transmissions."""
        if self._tabulates:
            return self._look_up(on_air)[-1]
        return pack(np.add.reduce(self._powers_mw(on_air), keepdims=True) >= self._sense_mw)[0]

    def survivors(self, on_air: Sequence[Transmission]) -> bytes | dict[int, int]:
        """By sender, the nodes at which its transmission reaches the SINR threshold against all the others."""
        if self._tabulates:
            return self._look_up(on_air)
        powers_mw = self._powers_mw(on_air)
        found = pack(self._survives(powers_mw, np.add.reduce(powers_mw)))
        return dict(zip([sent.frame.sender for sent in on_air], found, strict=True))

    def _survives(self, signal_mw: np.ndarray, total_mw: np.ndarray) -> np.ndarray:
        return signal_mw * (1 + 1 / self._sinr) >= total_mw + self._noise_mw

    def _powers_mw(self, on_air: Sequence[Transmission]) -> np.ndarray:
        if self.fades:
            return np.array([sent.power_mw for sent in on_air])
        return self.power_mw.take([sent.row for sent in on_air], 0)

    def _look_up(self, on_air: Sequence[Transmission]) -> bytes:
        """The survivors of each possible sender, and then who senses the sum."""
        nodes, senders = self.nodes, 0
        for sent in on_air:
            senders |= sent.bit
        first = (sent.row // nodes << nodes | senders) * (nodes + 1)
        return (self._table or self._tabulate())[first : first + nodes + 1]

    def _tabulate(self) -> bytes:
        nodes = self.nodes
        power_mw = self.power_mw.reshape(-1, nodes * nodes).T.reshape(nodes, -1)  # [sender, receiver * W]
        total_mw = (self._subsets @ power_mw)[:, None]
        meets = np.concatenate([self._survives(power_mw, total_mw), total_mw >= self._sense_mw], 1)
        sets = np.add.reduce(meets.view(np.uint8).reshape(1 << nodes, nodes + 1, nodes, -1) * self._bits, 2, np.uint8)
        self._table = sets.transpose(2, 0, 1).tobytes()  # [W, set of senders, N + 1]
        return self._table


def fading_gains(fading: Fading, nodes: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The gains [N] of one frame after another."""
    while True:
        yield from draw_fading(fading, (64, nodes), rng)
