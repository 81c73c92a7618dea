"""Check a scenario before time is spent on it."""

import math
from typing import Any

import numpy as np

from channelsim.links import Links
from channelsim.nodesets import unpack
from channelsim.propagation import reach_m
from channelsim.protocols import load_protocol
from scenarios.games import make_game
from scenarios.scenario import Scenario

_TRIAL_FRAMES = 10_000
_TRIAL_FRAMES_EACH = 200
_LAYOUTS = 32


def check_scenario(scenario: Scenario) -> None:
    """Raise `InputError` for whatever is wrong that only the simulator can tell. Nothing is simulated."""
    load_protocol(scenario, scenario.nodes.size if scenario.nodes else make_game(scenario).agents)


def examine(scenario: Scenario, seed: int = 0) -> dict[str, Any]:
    """Check a scenario, try its game and protocol, and describe its channel: what `channelsim check --json` prints."""
    from channelsim.measuring import measure
    from scenarios.games.trial import try_game

    check_scenario(scenario)
    channel = scenario.channel
    game = try_game(scenario) if scenario.game else None
    reach = _connectivity(scenario, seed)
    trial = measure(scenario, seconds=_trial_s(scenario, reach["nodes"]), seed=seed).summary()
    counts = enumerate(zip(trial["offered"], trial["transmitted"], strict=True))
    senders = scenario.traffic.addressees(reach["nodes"]) if scenario.traffic else ()
    mute = [node for node, (offered, sent) in counts if (offered or node in senders) and not sent]

    cautions = list(game.cautions) if game else []
    if mute and channel.mac.protocol != "silent":
        listed = ", ".join(map(str, mute[:20])) + (f" and {len(mute) - 20} more" if len(mute) > 20 else "")
        cautions.append(f"node{'s' * (len(mute) > 1)} {listed} never sent in the trial of {trial['simulated_s']:g} s")
    if reach["link_share"] == 0:
        cautions.append("no node is in range of another")
    elif trial["delivery_ratio"] == 0 and channel.mac.protocol != "silent":
        cautions.append("nothing was delivered in the trial")

    def range_m(threshold_dbm: float) -> float | None:
        distance_m = reach_m(channel.path_loss, channel.power_dbm - threshold_dbm)
        return distance_m if math.isfinite(distance_m) and not (scenario.nodes and scenario.nodes.loss_db) else None

    return {
        "protocol": channel.mac.protocol,
        "airtime_us": channel.airtime_us,
        "step_us": channel.step_us if game else None,
        "frames_per_step": channel.step_us // channel.airtime_us if game else None,
        "tx_power_dbm": channel.power_dbm,
        "decode_range_m": range_m(channel.noise_dbm + channel.threshold_db),
        "sense_range_m": range_m(channel.sense_threshold_dbm),
        **reach,
        "game": game.facts if game else None,
        "trial": {name: trial[name] for name in ("simulated_s", "delivery_ratio", "outcomes", "transmitted")},
        "never_sent": mute,
        "cautions": cautions,
    }


def _connectivity(scenario: Scenario, seed: int) -> dict[str, Any]:
    """Who reaches whom, without fading. For a game it is the mean over some starting layouts."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    from channelsim.runs import layout_loss_db
    from channelsim.world import GameWorlds

    if scenario.game is None:
        loss_db = layout_loss_db(scenario, seed)[None]
    else:
        worlds = GameWorlds(scenario)
        worlds.reset(seed, range(_LAYOUTS if worlds.spec.agents <= 32 else 1))
        loss_db = worlds.loss_db()
    nodes = loss_db.shape[-1]
    links = Links(scenario.channel, nodes)
    links.set_loss(loss_db)
    decodes, senses = (unpack(sets, nodes).reshape(loss_db.shape) for sets in (links.strong, links.audible))
    # Two nodes are hidden if one cannot sense the other, and yet some third node is in range of both.
    reaches = decodes.astype(np.float32)
    hidden = (reaches @ reaches.swapaxes(1, 2) > 0) & ~(senses & senses.swapaxes(1, 2))
    pairs = len(loss_db) * nodes * (nodes - 1)
    groups = [connected_components(csr_array(graph), connection="strong")[0] for graph in decodes]
    return {
        "nodes": nodes,
        "link_share": int(decodes.sum()) / pairs if pairs else None,
        "connected_share": groups.count(1) / len(groups),
        "hidden_pair_share": int(hidden.sum()) / pairs if pairs else None,
    }


def _trial_s(scenario: Scenario, nodes: int) -> float:
    """Long enough for each node to have had many chances."""
    traffic, channel = scenario.traffic, scenario.channel
    if traffic is None:
        round_us: float = channel.step_us
    else:
        round_us = traffic.period_us or (1e6 / traffic.rate_hz if traffic.rate_hz else channel.airtime_us * nodes)
    rounds: float = min(max(_TRIAL_FRAMES // nodes, 10), _TRIAL_FRAMES_EACH)
    if traffic and traffic.kind == "saturated":  # with collisions or spatial reuse, a round holds many more frames
        rounds = min(rounds, max(10 * _TRIAL_FRAMES // nodes**2, 100 / nodes))
    return min(rounds * round_us / 1e6, 1e8)
