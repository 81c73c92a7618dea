"""The messages, each one msgpack map in one ZeroMQ frame. docs/bridge.md describes them for other clients."""

from math import prod
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from bridge.errors import BridgeError
from bridge.records import OUTCOMES, Spec, Step

VERSION = 1
MAX_REQUEST_BYTES = 4 * 2**20
MAX_WORLDS = 4096
MAX_LINKS = 2**25  # worlds x agents x agents, which sets the size of a reply

BOOL, INT32, INT64, FLOAT32 = np.dtype("?"), np.dtype("<i4"), np.dtype("<i8"), np.dtype("<f4")
_DTYPES: dict[str, np.dtype] = {"bool": BOOL, "int32": INT32, "int64": INT64, "float32": FLOAT32}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}

Natural = Annotated[int, Meta(ge=0)]
Cause = Literal["bad_request", "no_session", "failed"]
Layout = dict[str, tuple[np.dtype, tuple[int, ...]]]


class Array(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    dtype: Literal["bool", "int32", "int64", "float32"]
    shape: Annotated[tuple[Annotated[int, Meta(ge=0, lt=2**31)], ...], Meta(max_length=4)]
    data: bytearray  # little-endian, row-major; a bytearray makes the decoded array aligned and writable


class Header(msgspec.Struct, kw_only=True):
    """What every version's messages start with."""

    version: int
    number: Natural


class Message(Header, tag_field="kind", tag=str.lower, forbid_unknown_fields=True):
    pass


class Hello(Message):
    pass


class Reset(Message):
    seed: Natural
    episodes: Annotated[list[Natural], Meta(min_length=1, max_length=MAX_WORLDS)]
    evaluation: bool = False
    extras: Annotated[list[str], Meta(max_length=16)] = []


class Act(Message):
    moves: Array
    send: Array


class Welcome(Message):
    spec: Spec


class Result(Message):
    arrays: dict[str, Array]
    extras: dict[str, Array]


class Error(Message):
    cause: Cause
    message: str
    exit_code: int


Request = Hello | Reset | Act
Reply = Welcome | Result | Error

encode = msgspec.msgpack.encode
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_HEADERS = msgspec.msgpack.Decoder(Header)
_REQUESTS = msgspec.msgpack.Decoder(Request)
_REPLIES = msgspec.msgpack.Decoder(Reply)


def decode_request(frame: bytes) -> Request:
    return _decode(_REQUESTS, frame, "request")


def decode_reply(frame: bytes) -> Reply:
    return _decode(_REPLIES, frame, "reply")


def read_header(frame: bytes) -> Header:
    """The header of a frame that may be wrong in any other way. An unreadable one has number 0."""
    try:
        return _HEADERS.decode(frame)
    except _UNREADABLE:
        return Header(version=VERSION, number=0)


def _decode(decoder: msgspec.msgpack.Decoder, frame: bytes, noun: str) -> Any:
    try:
        message = decoder.decode(frame)
    except _UNREADABLE as error:
        message = read_header(frame)
        if message.version == VERSION:
            raise BridgeError(f"malformed {noun}: {error!s:.300}") from None
    if message.version != VERSION:
        raise BridgeError(
            f"a {noun} came in wire version {message.version}, but version {VERSION} is needed: "
            "install the same release of channelsim on both sides"
        )
    return message


def pack(values: np.ndarray, dtype: np.dtype) -> Array:
    values = np.ascontiguousarray(values, dtype)
    return Array(_DTYPE_NAMES[dtype], values.shape, values.data)  # type: ignore[arg-type]  # a view saves a copy


def unpack(array: Array, name: str, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """The array's values, provided that its type, shape and size are the expected ones."""
    if _DTYPES[array.dtype] is not dtype or array.shape != shape:
        raise BridgeError(f"{name}: expected {dtype} {list(shape)}, got {array.dtype} {list(array.shape)}")
    if len(array.data) != prod(shape) * dtype.itemsize:
        raise BridgeError(f"{name}: {len(array.data)} bytes do not make {dtype} {list(shape)}")
    return np.ndarray(shape, dtype, array.data)


def step_layout(spec: Spec, worlds: int) -> Layout:
    """The type and shape of each array of a step, in the order of `Step`'s fields."""
    agents = (worlds, spec.agents)
    return {
        "observation": (FLOAT32, (*agents, spec.observation_size)),
        "state": (FLOAT32, (*agents, spec.state_size)),
        "action_mask": (BOOL, (*agents, spec.moves)),
        "alive": (BOOL, agents),
        "reward": (FLOAT32, agents),
        "terminated": (BOOL, (worlds,)),
        "truncated": (BOOL, (worlds,)),
        "success": (BOOL, (worlds,)),
        "graph": (BOOL, (*agents, spec.agents)),
        "gain_db": (FLOAT32, (*agents, spec.agents)),
        "positions_m": (FLOAT32, (*agents, 2)),
        "agents_m": (FLOAT32, (*agents, 2)),
        "outcomes": (INT32, (worlds, len(OUTCOMES))),
    }


def pack_step(step: Step, layout: Layout, number: int) -> Result:
    arrays = {name: pack(getattr(step, name), dtype) for name, (dtype, _) in layout.items()}
    extras = {name: pack(values, values.dtype) for name, values in step.extras.items()}
    return Result(arrays, extras, version=VERSION, number=number)


def unpack_step(result: Result, layout: Layout) -> Step:
    if result.arrays.keys() != layout.keys():
        raise BridgeError(f"malformed reply: expected the arrays {', '.join(layout)}")
    arrays: list[Any] = [unpack(result.arrays[name], name, dtype, shape) for name, (dtype, shape) in layout.items()]
    step = Step(*arrays)
    for name, array in result.extras.items():
        step.extras[name] = unpack(array, name, _DTYPES[array.dtype], array.shape)
    return step


def check_world_count(spec: Spec, worlds: int) -> None:
    most = min(MAX_WORLDS, MAX_LINKS // spec.agents**2)
    if not 1 <= worlds <= most:
        raise BridgeError(f"expected 1 to {most} worlds of {spec.agents} agents at once, got {worlds}", 2)
