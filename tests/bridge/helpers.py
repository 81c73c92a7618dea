import socket
from dataclasses import fields

import numpy as np

from tests.bridge.fake_worlds import SPEC

HELLO = {"kind": "hello", "version": 1, "number": 0}


def first_requests(worlds):
    """The reset and the act that may follow `HELLO`, as another client would write them."""
    shape, count = [worlds, SPEC.agents], worlds * SPEC.agents
    actions = {"moves": ["int64", shape, bytes(8 * count)], "send": ["bool", shape, bytes(count)]}
    reset = {"kind": "reset", "version": 1, "number": 1, "seed": 0, "episodes": list(range(worlds))}
    return reset, {"kind": "act", "version": 1, "number": 2} | actions


def idle(worlds, agents=SPEC.agents):
    """Moves and send bits that do nothing."""
    return np.zeros((worlds, agents), int), np.zeros((worlds, agents), bool)


def free_endpoint():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"tcp://127.0.0.1:{listener.getsockname()[1]}"


def assert_same_step(got, expected):
    assert got.extras.keys() == expected.extras.keys()
    for name, values in expected.extras.items():
        np.testing.assert_array_equal(got.extras[name], values, err_msg=name, strict=True)
    for name in (field.name for field in fields(got) if field.name != "extras"):
        np.testing.assert_array_equal(getattr(got, name), getattr(expected, name), err_msg=name, strict=True)
