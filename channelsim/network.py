"""One world's SimPy network: a protocol and a radio on each node, over one medium."""

from collections.abc import Sequence

from channelsim.clock import Clock
from channelsim.ledger import Ledger
from channelsim.links import Links, fading_gains
from channelsim.medium import Medium
from channelsim.protocols import Protocol
from channelsim.radio import Radio
from channelsim.streams import stream
from scenarios.channel import ChannelSettings


class Network:
    def __init__(
        self,
        channel: ChannelSettings,
        protocol: Protocol,
        links: Links,
        ledger: Ledger,
        world: int,
        key: str,
        in_game: bool,
    ) -> None:
        """`key` names the world's random streams."""
        nodes = links.nodes
        self.clock = clock = Clock()
        fading = fading_gains(channel.fading, nodes, stream(key, "fading")) if links.fades else None
        self.medium = medium = Medium(clock, links, ledger, channel.sense_delay_us, fading)
        self.radios = [
            Radio(node, nodes, world * nodes + node, protocol.airtime_us, in_game, clock, medium, ledger)
            for node in range(nodes)
        ]
        for radio, parameters in zip(self.radios, protocol.parameters, strict=True):
            clock.process(protocol.function(clock, radio, stream(key, "mac", radio.id), **parameters))

    def play_window(self, start_us: int, end_us: int, send: Sequence[bool], alive: int) -> None:
        """Queue a broadcast at each node where `send` is set, and run until whatever is left has expired."""
        clock, medium = self.clock, self.medium
        clock._now = medium.carrier.grid_us = start_us
        medium.closes_us = end_us
        for radio, sends in zip(self.radios, send, strict=False):
            if sends:
                radio._audience = alive ^ radio._bit
                radio._offer()
        clock.advance(end_us)
        expired = 0
        for radio in self.radios:
            if radio._queue:
                radio._queue.clear()
            if radio._expires_us == end_us:
                expired |= radio._bit
        if expired:
            medium.cancel(expired)
