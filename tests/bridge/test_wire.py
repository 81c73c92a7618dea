from contextlib import suppress
from dataclasses import fields

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from bridge import wire
from bridge.errors import BridgeError
from bridge.records import Step
from bridge.session import Session
from tests.bridge.fake_worlds import SPEC, FakeWorlds
from tests.bridge.helpers import assert_same_step, first_requests

RESET, ACT = first_requests(worlds=2)
LAYOUT = wire.step_layout(SPEC, 2)

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)
near_arrays = st.tuples(
    st.sampled_from(["int64", "bool", "float32", "object"]),
    st.lists(st.sampled_from([-1, 0, 2, 3, 2**31 - 1]), max_size=5) | st.just([2, 3]),
    st.sampled_from([0, 6, 47, 48]).flatmap(lambda size: st.binary(min_size=size, max_size=size)),
)


def answer(frame):
    """What a session that has been reset makes of a frame."""
    session = Session(FakeWorlds())
    session.answer(wire.decode_request(wire.encode(RESET)))
    request = wire.decode_request(frame)
    return request if isinstance(request, wire.Hello) else session.answer(request)


def damaged(frame, rng):
    frame = bytearray(frame)
    for _ in range(rng.integers(1, 4)):
        place = rng.integers(len(frame) + 1)
        frame[place : place + rng.choice([0, 1, 1, 1, 1000])] = rng.bytes(rng.choice([0, 1, 1, 1, 4]))
    return bytes(frame)


def test_the_layout_lists_the_fields_of_a_step_in_order():
    assert [*LAYOUT, "extras"] == [field.name for field in fields(Step)]


@settings(max_examples=50)
@given(arrays.arrays(st.sampled_from(["?", "i4", "i8", "f4"]), arrays.array_shapes(max_dims=4, min_side=0)))
def test_any_array_survives_the_wire_and_can_be_written_to(extra):
    step = FakeWorlds().reset(1, [4, 5])
    step.extras["extra"] = extra.T
    got = wire.unpack_step(wire.decode_reply(wire.encode(wire.pack_step(step, LAYOUT, 1))), LAYOUT)
    assert_same_step(got, step)
    assert got.extras["extra"].flags.writeable
    assert got.extras["extra"].flags.aligned


@settings(max_examples=300)
@given(st.sampled_from([RESET | {"number": 2}, ACT]), st.data())
def test_a_request_with_any_value_in_any_field_is_refused_or_taken_at_its_word(request_fields, data):
    key = data.draw(st.sampled_from([*request_fields, "evaluation", "path"]))
    changed = request_fields | {key: data.draw(values | near_arrays)}
    with suppress(BridgeError):
        result = answer(wire.encode(changed))
        assert key != "path"
        assert result.arrays["reward"].shape == (len(changed.get("episodes", [0, 1])), 3)
        if "moves" in changed:
            moves = np.frombuffer(changed["moves"][2], "<i8").tolist()
            assert np.frombuffer(result.arrays["reward"].data, "<f4").tolist() == moves
            assert set(moves) <= set(range(SPEC.moves))


@pytest.mark.parametrize("message", [RESET | {"number": 2}, ACT, None], ids=["reset", "act", "result"])
def test_damaged_bytes_raise_only_bridge_errors(message):
    rng = np.random.default_rng(0)
    frame = wire.encode(message or wire.pack_step(FakeWorlds().reset(0, [0, 1]), LAYOUT, 1))
    read = answer if message else lambda frame: wire.unpack_step(wire.decode_reply(frame), LAYOUT)
    refused = 0
    for _ in range(5000):
        try:
            read(damaged(frame, rng))
        except BridgeError:
            refused += 1
    assert 2500 < refused < 5000


@pytest.mark.parametrize(
    "frame",
    [
        b"\x81\xa1x" + b"\x91" * 1_000_000,  # deep nesting
        wire.encode(RESET | {"episodes": msgspec.Raw(b"\xdd\xff\xff\xff\xff")}),  # a list of 4 billion, in 5 bytes
        wire.encode(ACT | {"moves": ["int64", [2, 3], msgspec.Raw(b"\xc6\xff\xff\xff\xff")]}),
        wire.encode(RESET | {"extras": [msgspec.Raw(b"\xa1\xff")]}),  # not UTF-8
        wire.encode(RESET | {"x" * 1_000_000: 0}),
    ],
    ids=["nesting", "long list", "long bytes", "text", "long key"],
)
def test_extreme_frames_get_a_short_refusal(frame):
    with pytest.raises(BridgeError, match="malformed request") as caught:
        wire.decode_request(frame)
    assert len(str(caught.value)) < 400


@pytest.mark.parametrize("decode", [wire.decode_request, wire.decode_reply])
def test_another_version_is_named_whatever_else_it_changed(decode):
    with pytest.raises(BridgeError, match="version 2, but version 1 is needed"):
        decode(wire.encode({"version": 2, "number": 0, "kind": "greeting", "new": []}))


def test_the_largest_allowed_step_fits_in_a_request():
    for agents in (3, 90, 91, 1000, 4096):
        shape = (min(wire.MAX_WORLDS, wire.MAX_LINKS // agents**2), agents)
        moves, send = wire.pack(np.zeros(shape), wire.INT64), wire.pack(np.zeros(shape), wire.BOOL)
        assert len(wire.encode(wire.Act(moves, send, version=1, number=1))) < wire.MAX_REQUEST_BYTES
