"""The `nodes` and `traffic` sections of a scenario: a fixed network, for measuring without a game."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from scenarios.channel import PositiveDuration, require_by_kind
from scenarios.limits import MAX_NODES
from scenarios.settings import SettingError, Settings

Point = Annotated[list[Annotated[float, Field(ge=-1e9, le=1e9)]], Field(min_length=2, max_length=2)]
Extent = Annotated[list[Annotated[float, Field(ge=0, le=1e9)]], Field(min_length=2, max_length=2)]
Loss = Annotated[float, Field(ge=0, le=1000)]
Node = Annotated[int, Field(ge=0)]
ONE_PER_NODE = Field(min_length=1, max_length=MAX_NODES)


class Obstacle(Settings):
    """An upright box between two opposite corners. It may be as thin as a line."""

    from_m: Point
    to_m: Point
    loss_db: Loss


class NodeSettings(Settings):
    """Where the nodes are: at given positions, at random in an area, or behind a measured loss matrix."""

    positions_m: Annotated[list[Point], ONE_PER_NODE] | None = None
    count: Annotated[int, Field(ge=1, le=MAX_NODES)] | None = None
    area_m: Extent | None = None
    loss_db: Annotated[list[list[Loss]], ONE_PER_NODE] | None = None  # [receiver][sender]
    obstacles: Annotated[list[Obstacle], Field(max_length=1000)] = Field(default_factory=list)

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if sum(layout is not None for layout in (self.positions_m, self.count, self.loss_db)) != 1:
            raise ValueError("give exactly one of positions_m, count (with area_m) and loss_db")
        if self.area_m is not None and self.count is None:
            raise ValueError("area_m goes with count")
        if self.loss_db is not None:
            if any(len(row) != len(self.loss_db) for row in self.loss_db):
                raise ValueError(f"loss_db must be square: each of its rows needs {len(self.loss_db)} entries")
            if self.obstacles:
                raise ValueError("obstacles need positions; add their loss to loss_db instead")
        return self

    @property
    def size(self) -> int:
        """The number of nodes."""
        return self.count or len(self.positions_m or self.loss_db or ())


class TrafficSettings(Settings):
    """Who sends to whom, and how often."""

    kind: Literal["saturated", "periodic", "poisson"] = "saturated"
    period_us: PositiveDuration | None = None
    rate_hz: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    senders: Annotated[list[Node], ONE_PER_NODE] | None = None  # default: every node
    receivers: Annotated[list[Node], ONE_PER_NODE] | None = None  # default: every node
    to: Literal["broadcast", "next"] | Node = "broadcast"
    queue_frames: Annotated[int, Field(ge=1, le=100_000)] = 1000

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_by_kind(self, {"period_us": "periodic", "rate_hz": "poisson"})
        for key, nodes in (("senders", self.senders), ("receivers", self.receivers)):
            if nodes is not None and len(set(nodes)) < len(nodes):
                raise ValueError(f"{key} names a node twice")
        if self.to != "broadcast" and self.receivers is not None:
            raise SettingError("receivers", f"it goes with broadcasts, and `to: {self.to}` already names the receivers")
        if self.senders is not None and self.to in self.senders:
            raise SettingError("senders", f"node {self.to} cannot send to itself")
        return self

    def check_nodes(self, count: int) -> None:
        """Raise `SettingError` unless this traffic suits a network of `count` nodes."""
        named = {"senders": self.senders, "receivers": self.receivers, "to": [self.to] if type(self.to) is int else []}
        for key, nodes in named.items():
            if nodes and max(nodes) >= count:
                raise SettingError(key, f"expected nodes from 0 to {count - 1}, got {max(nodes)}")
        if self.to != "broadcast" and count < 2:
            raise SettingError("to", "a unicast needs at least 2 nodes")

    def addressees(self, count: int) -> dict[int, int | None]:
        """Each sender, with the node that its frames are for, or None if it broadcasts."""
        senders = [node for node in sorted(self.senders or range(count)) if node != self.to]
        if self.to == "next":
            return {node: (node + 1) % count for node in senders}
        return dict.fromkeys(senders, None if self.to == "broadcast" else self.to)
