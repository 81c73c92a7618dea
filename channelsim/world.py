"""Game and channel together: the environment that learners play. In shapes, W counts worlds and N agents."""

from collections.abc import Sequence

import numpy as np

from bridge.records import OUTCOMES, Spec, Step
from channelsim.ledger import DELIVERED, EXPIRED, Entry, Ledger
from channelsim.links import Links
from channelsim.network import Network
from channelsim.nodesets import pack, unpack
from channelsim.propagation import draw_shadowing_db, path_loss_db
from channelsim.protocols import load_protocol, writable_parameters
from channelsim.streams import stream
from channelsim.supervisor import Supervisor
from scenarios.errors import InputError
from scenarios.games import make_game
from scenarios.plugins import pack_plugins
from scenarios.scenario import Scenario

EXTRAS = ("sight", "scene", "trace")


class GameWorlds:
    """Many worlds of a scenario's game, each with a network of its own. It fits `bridge.records.Worlds`."""

    def __init__(self, scenario: Scenario) -> None:
        self.game = game = make_game(scenario)
        self._channel = scenario.channel
        self._protocol = load_protocol(scenario, game.agents)
        self._supervisor = Supervisor(self._protocol)
        self._links = Links(self._channel, game.agents)
        self._networks: list[Network] = []
        self.log: list[Entry] = []  # the transmissions of the last step

        inputs = scenario.inputs()
        defaults = writable_parameters(self._protocol, scenario)
        inputs["channel"]["mac"] = {"protocol": self._protocol.name} | defaults | inputs["channel"]["mac"]
        inputs, files = pack_plugins(inputs)
        self.spec = Spec(
            agents=game.agents,
            moves=game.moves,
            observation_size=game.observation_size,
            state_size=game.state_size,
            step_limit=game.step_limit,
            field_m=float(game.field_m),
            payload_bytes=self._channel.payload_bytes,
            scenario=inputs,
            files=files,
            has_sight=game.has_sight,
            mesh=[(int(a), int(b)) for a, b in game.mesh],
        )

    def reset(
        self, seed: int, episodes: Sequence[int], *, evaluation: bool = False, extras: Sequence[str] = ()
    ) -> Step:
        """Start one world for each episode number. Its randomness depends only on (seed, evaluation, episode)."""
        game, channel = self.game, self._channel
        if unknown := [name for name in extras if name not in EXTRAS or (name == "sight" and not game.has_sight)]:
            raise InputError(f"this game does not offer the extra {unknown[0]!r}")
        keys = [f"{seed} {'evaluation' if evaluation else 'training'} {episode}" for episode in episodes]
        game.reset([stream(key, "game") for key in keys])
        self._extras = tuple(extras)
        self._ledger = Ledger(len(keys), game.agents)
        self._networks = [
            Network(channel, self._protocol, self._links, self._ledger, world, key, True)
            for world, key in enumerate(keys)
        ]
        self._shadowing_db = None
        if channel.shadowing_db:
            self._shadowing_db = np.array(
                [draw_shadowing_db(channel.shadowing_db, game.agents, stream(key, "shadowing")) for key in keys]
            )
        self._start_us = 0
        self.log = []
        return self._result(np.zeros((len(keys), game.agents), np.float32), game.positions_m(), *self._silence())

    def step(self, moves: np.ndarray, send: np.ndarray) -> Step:
        """Play `moves` (integers [W, N]) and queue a frame where `send` (bool [W, N]) is set."""
        if not self._networks:
            raise InputError("expected a reset before the first step")
        positions_m = self.game.positions_m()
        heard = self._play_window(np.asarray(send, bool))
        return self._result(self.game.step(moves), positions_m, *heard)

    def loss_db(self) -> np.ndarray:
        """The loss [W, N, N] between the agents where they stand."""
        loss_db = path_loss_db(self._channel.path_loss, self.game.positions_m(), self.game.obstacles())
        return loss_db if self._shadowing_db is None else loss_db + self._shadowing_db

    def _play_window(self, send: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The graph, gains and outcomes of this step's frames."""
        game, ledger, networks = self.game, self._ledger, self._networks
        start_us = self._start_us
        self._start_us = end_us = start_us + self._channel.step_us
        alive = self._alive
        send = send & alive & game.running[:, None]
        sending = send.any(1).tolist()
        active = [w for w in game.running.nonzero()[0].tolist() if sending[w] or networks[w].clock._queue]
        self.log = ledger.log = []
        if not active:
            return self._silence()

        loss_db = self.loss_db()
        self._links.set_loss(loss_db, None if alive.all() else alive)
        ledger.losses = [0] * len(ledger.losses)
        senders, living = send.tolist(), pack(alive)
        with self._supervisor as supervisor:
            for world in active:
                network = networks[world]
                supervisor.clock = network.clock
                network.play_window(start_us, end_us, senders[world], living[world])

        heard = [0] * send.size
        for entry in ledger.log:
            heard[entry[1]] |= entry[5]
        graph = unpack(heard, game.agents).reshape(loss_db.shape)
        gain_db = self._faded_gain_db() if self._links.fades else np.where(graph, -loss_db, 0)
        outcomes = np.array(ledger.losses, np.int32).reshape(-1, len(OUTCOMES))
        outcomes[:, DELIVERED] = graph.sum((1, 2))
        outcomes[:, EXPIRED] = send.sum(1) * (alive.sum(1) - 1) - outcomes.sum(1)
        return graph.swapaxes(1, 2).copy(), gain_db.swapaxes(1, 2).astype(np.float32, order="C"), outcomes

    def _faded_gain_db(self) -> np.ndarray:
        """[W, sender, receiver], from the attempt that delivered each link."""
        agents = self.game.agents
        gain_db = np.zeros(self._links.power_mw.shape)
        if self.log:
            _, rows, _, _, _, delivered, *_, powers_mw = zip(*self.log, strict=True)
            attempt, receiver = unpack(delivered, agents).nonzero()
            power_dbm = 10 * np.log10(np.array(powers_mw)[attempt, receiver])
            gain_db[np.array(rows)[attempt], receiver] = power_dbm - self._links.power_dbm
        return gain_db.reshape(-1, agents, agents)

    def _silence(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        worlds, agents = self.game.worlds, self.game.agents
        shape = (worlds, agents, agents)
        return np.zeros(shape, bool), np.zeros(shape, np.float32), np.zeros((worlds, len(OUTCOMES)), np.int32)

    def _result(
        self, reward: np.ndarray, positions_m: np.ndarray, graph: np.ndarray, gain_db: np.ndarray, outcomes: np.ndarray
    ) -> Step:
        game, extras = self.game, {}
        self._alive = game.alive()
        if "sight" in self._extras:
            extras["sight"], extras["views"] = game.sight()
        if "scene" in self._extras:
            extras |= {"obstacles": game.obstacles(), "landmarks_m": game.landmarks_m()}
        if "trace" in self._extras:
            rows = sorted((row // game.agents, start, row % game.agents, end) for start, row, end, *_ in self.log)
            extras["trace"] = np.array(rows, np.int64).reshape(-1, 4).take([0, 2, 1, 3], 1)
        return Step(
            observation=game.observe(),
            state=game.state(),
            action_mask=game.action_mask(),
            alive=self._alive,
            reward=reward,
            terminated=game.terminated,
            truncated=game.truncated,
            success=game.success,
            graph=graph,
            gain_db=gain_db,
            positions_m=positions_m,
            agents_m=game.positions_m(),
            outcomes=outcomes,
            extras=extras,
        )
