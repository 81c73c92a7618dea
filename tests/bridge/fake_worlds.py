"""A stand-in simulator whose every array follows from the request, and which misbehaves on chosen seeds.

Run as a script, it serves: fake_worlds.py BIND [KEYS]
"""

import ctypes
import logging
import sys

import numpy as np

from bridge.records import OUTCOMES, Spec, Step
from bridge.server import Server

SPEC = Spec(3, 5, 24, 52, 4, 100.0, 64, {"game": {"kind": "fake"}}, {"plugins/a.py": "# é\n"}, mesh=[(0, 1)])
RAISES, REFUSES, EXITS, SLOW = 901, 902, 903, 904
SLOW_S = 3


class SettingRefused(Exception):
    exit_code = 2


class FakeWorlds:
    spec = SPEC

    def __del__(self):
        logging.info("worlds freed")

    def reset(self, seed, episodes, *, evaluation=False, extras=()):
        self.seed, self.extras, self.time = seed, extras, 0
        self.key = np.array(episodes, np.float32) + 100 * seed + 0.5 * evaluation
        shape = (len(episodes), SPEC.agents)
        return self._result(np.zeros(shape, int), np.zeros(shape, bool))

    def step(self, moves, send):
        if self.seed == RAISES:
            raise ZeroDivisionError("my_mac.py:7 divided by zero")
        if self.seed == REFUSES:
            raise SettingRefused("a.yaml:3: channel.mac.p is wrong")
        if self.seed == EXITS:
            sys.exit("a plug-in gave up")
        if self.seed == SLOW:
            ctypes.PyDLL(None).sleep(SLOW_S)  # holds the GIL, as compiled code may
        self.time += 1
        return self._result(moves, send)

    def _result(self, moves, send):
        worlds, agents = moves.shape
        base = self.key[:, None, None] + np.float32(self.time) + moves[..., None].astype(np.float32)
        graph = send[:, None, :] & ~np.eye(agents, dtype=bool)
        return Step(
            observation=base + np.arange(SPEC.observation_size, dtype=np.float32),
            state=base - np.arange(SPEC.state_size, dtype=np.float32),
            action_mask=moves[..., None] != np.arange(SPEC.moves),
            alive=~send,
            reward=moves.astype(np.float32),
            terminated=send[:, 0],  # not contiguous
            truncated=send[:, 1],
            success=send[:, 2],
            graph=graph,
            gain_db=np.float32(-60) * graph,
            positions_m=base * np.array([1, 2], np.float32),
            agents_m=base * np.array([3, 4], np.float32),
            outcomes=np.full((worlds, len(OUTCOMES)), self.time, np.int32),
            extras={name: np.ones((self.time, 4), np.int64) for name in self.extras},
        )


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    with Server(FakeWorlds, *sys.argv[1:]) as server:
        print(server.endpoint, flush=True)
        server.serve_forever()
