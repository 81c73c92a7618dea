"""Closed forms for the channel, and which of them holds for a scenario.

Most need one collision domain: everyone senses and decodes everyone, and any overlap destroys a frame everywhere.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from channelsim.protocols import load_protocol
from channelsim.runs import layout_loss_db
from scenarios.channel import ChannelSettings, Fading
from scenarios.games import make_game
from scenarios.network import TrafficSettings
from scenarios.scenario import Scenario


def slotted_access(p: Sequence[float], idle_us: float, success_us: float, collision_us: float) -> tuple[float, float]:
    """The delivery ratio and the successes per microsecond, when node i starts in each idle slot with chance p[i]."""
    quiet = 1 - np.array(p)
    before, after = np.cumprod([1, *quiet[:-1]]), np.cumprod([1, *quiet[:0:-1]])[::-1]
    idle, success = quiet.prod(), np.dot(p, before * after)
    slot_us = idle * idle_us + success * success_us + (1 - idle - success) * collision_us
    return float(success / sum(p)), float(success / slot_us)


def p_csma_in_window(nodes: int, p: float, frame_slots: int, start_slots: int) -> float:
    """The delivery ratio when every node has one frame, and may start it in the first `start_slots` slots."""
    from scipy.stats import binom

    counts = np.arange(nodes + 1)
    moves = binom.pmf(counts[:, None] - counts, counts[:, None], p)  # [waiting before a slot, waiting after it]
    idle, lone = moves.diagonal(), np.append(0, moves.diagonal(-1))
    busy = np.tril(moves, -1)
    successes = np.zeros((start_slots + frame_slots, nodes + 1))  # still to come, by slot and nodes waiting
    for slot in reversed(range(start_slots)):
        successes[slot] = lone + idle * successes[slot + 1] + busy @ successes[slot + frame_slots]
    return float(successes[0, nodes] / nodes)


def aloha(nodes: int, load: float, slotted: bool) -> float:
    """The delivery ratio of Poisson senders that each fill the share `load` of the time, and queue their own frames.

    With many nodes it tends to exp(-G) when slotted, and otherwise to exp(-2 G), where G = nodes * load.
    """
    return ((1 - load) * (1 if slotted else math.exp(-load))) ** (nodes - 1)


def bianchi_attempt_rate(nodes: int, cw_min: int, cw_max: int, attempts: int) -> float:
    """The chance that a saturated DCF node sends in a slot, in Bianchi's model with a retry limit."""
    from scipy.optimize import brentq

    stages = np.arange(min(attempts, 500))
    mean_slots = (np.minimum((cw_min + 1) * 2.0**stages, max(cw_min, cw_max) + 1) + 1) / 2

    def surplus(rate: float) -> float:
        reached = (1 - (1 - rate) ** (nodes - 1)) ** stages
        return reached.sum() / (reached @ mean_slots) - rate

    return brentq(surplus, 0, 1)


def dcf_broadcast(nodes: int, cw_min: int, slot_us: int, busy_us: int) -> tuple[float, float]:
    """The delivery ratio and the successes per microsecond of saturated broadcast, with counters that freeze.

    An idle slot ends a node's count with chance 2 / (cw_min + 1). The node then goes again for each zero that it draws.
    """
    joins = 2 / (cw_min + 1) * (1 / (cw_min + 1)) ** np.arange(60)
    successes = nodes * joins @ (1 - joins) ** (nodes - 1)
    return float(successes / (nodes * joins.sum())), float(
        successes / (slot_us + busy_us * (1 - (1 - joins) ** nodes).sum())
    )


def fading_survival(fading: Fading, margin_db: np.ndarray) -> np.ndarray:
    """The chance that a lone frame decodes, when its mean power is `margin_db` above what it needs."""
    from scipy import stats

    needed = 10 ** (-margin_db / 10)
    if fading.kind == "none":
        return (margin_db >= -1e-9).astype(float)
    if fading.k_db is not None:
        k = 10 ** (fading.k_db / 10)
        return stats.rice.sf(np.sqrt(2 * (k + 1) * needed), math.sqrt(2 * k))
    return stats.gamma.sf(needed * (fading.m or 1), fading.m or 1)


def predict(scenario: Scenario) -> dict[str, float]:
    """The long-run `delivery_ratio` and `goodput_mbps` of `channelsim measure`, or as many as have a closed form."""
    channel, traffic = scenario.channel, scenario.traffic
    name = channel.mac.protocol
    if traffic is None and name in ("ideal", "silent"):
        return {"delivery_ratio": float(name == "ideal")}
    if channel.shadowing_db:
        return {}
    nodes, least_db, most_db = _loss_bounds(scenario)
    if nodes < 2:
        return {}
    parameters = load_protocol(scenario, nodes).parameters
    if traffic and len(traffic.addressees(nodes)) == 1 and (least_db == most_db).all():
        return _lone_sender(channel, traffic, most_db)
    if not _one_collision_domain(channel, least_db, most_db) or any(
        _but_p(p) != _but_p(parameters[0]) for p in parameters
    ):
        return {}
    if name == "p_csma" and channel.sense_delay_us > parameters[0]["slot_us"]:
        return {}
    if traffic is None:
        found = _in_game(channel, parameters)
    else:
        found = _fixed(channel, traffic, [parameters[node] for node in traffic.addressees(nodes)])
    return {"delivery_ratio": found[0], "goodput_mbps": found[1] * 8 * channel.payload_bytes} if found else {}


def _but_p(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name != "p" or value is None}


def _loss_bounds(scenario: Scenario) -> tuple[int, np.ndarray, np.ndarray]:
    """The number of nodes, and the least and the most loss [sender, receiver] that any layout can give."""
    layout, model = scenario.nodes, scenario.channel.path_loss
    if layout is None:
        game = make_game(scenario)
        nodes, span_m = game.agents, math.sqrt(2) * game.field_m * bool(game.positions_m().any())
        obstacles_db = np.nansum(game.obstacles()[0, :, 4])
    elif layout.area_m and any(layout.area_m):
        nodes, span_m, obstacles_db = layout.size, math.hypot(*layout.area_m), sum(o.loss_db for o in layout.obstacles)
    else:
        loss_db = layout_loss_db(scenario, 0)
        return layout.size, loss_db, loss_db
    least_db = np.full((nodes, nodes), model.at_1m_db)
    return nodes, least_db, least_db + 10 * model.exponent * math.log10(max(span_m, 1)) + obstacles_db


def _one_collision_domain(channel: ChannelSettings, least_db: np.ndarray, most_db: np.ndarray) -> bool:
    others = ~np.eye(len(least_db), dtype=bool)
    needed_dbm = max(channel.noise_dbm + channel.threshold_db, channel.sense_threshold_dbm)
    spread_db = most_db.max(0, initial=-math.inf, where=others) - least_db.min(0, initial=math.inf, where=others)
    in_range = channel.power_dbm - most_db[others].max() >= needed_dbm
    return channel.fading.kind == "none" and in_range and (len(others) == 2 or spread_db.max() <= channel.threshold_db)


def _lone_sender(channel: ChannelSettings, traffic: TrafficSettings, loss_db: np.ndarray) -> dict[str, float]:
    [(sender, to)] = traffic.addressees(len(loss_db)).items()
    receivers = [to] if to is not None else [n for n in traffic.receivers or range(len(loss_db)) if n != sender]
    sent_once = ("p_csma", "p_csma_window", "aloha", "slotted_aloha", "tdma", *["dcf"] * (to is None))
    if not receivers or traffic.kind != "saturated" or channel.mac.protocol not in sent_once:
        return {}
    margin_db = channel.power_dbm - loss_db[sender, receivers] - channel.noise_dbm - channel.threshold_db
    return {"delivery_ratio": float(fading_survival(channel.fading, margin_db).mean())}


def _in_game(channel: ChannelSettings, parameters: list[dict[str, Any]]) -> tuple[float, float] | None:
    nodes, mac, name = len(parameters), parameters[0], channel.mac.protocol
    if any(other != mac for other in parameters) or name not in ("p_csma", "tdma", "slotted_aloha"):
        return None
    slot_us = mac["slot_us"] or channel.airtime_us
    start_slots = (channel.step_us - channel.airtime_us) // slot_us + 1
    if name == "p_csma" and start_slots * nodes**2 <= 10**8 and start_slots <= 10**5:
        ratio = p_csma_in_window(nodes, mac["p"], min(-(-channel.airtime_us // slot_us), start_slots), start_slots)
    elif name == "tdma" and slot_us >= channel.airtime_us:
        ratio = min(start_slots / nodes, 1)
    elif name == "slotted_aloha" and slot_us >= channel.airtime_us and mac["p"] is None:
        ratio = (1 - 1 / start_slots) ** (nodes - 1)
    else:
        return None
    return ratio, ratio * nodes / channel.step_us


def _fixed(
    channel: ChannelSettings, traffic: TrafficSettings, senders: list[dict[str, Any]]
) -> tuple[float, float] | None:
    name, mac, count, airtime_us = channel.mac.protocol, senders[0], len(senders), channel.airtime_us
    slot_us = mac.get("slot_us") or airtime_us
    if name == "slotted_aloha" and slot_us < airtime_us:
        return None
    if traffic.rate_hz and name in ("aloha", "slotted_aloha") and mac.get("p") is None:
        load = traffic.rate_hz * slot_us / 1e6
        ratio = aloha(count, load, name == "slotted_aloha")
        return (ratio, ratio * count * traffic.rate_hz / 1e6) if load < 1 else None
    if traffic.kind != "saturated":
        return None
    if name in ("p_csma", "slotted_aloha") and any(p := [sender["p"] for sender in senders]):
        busy_us = -(-airtime_us // slot_us) * slot_us
        return slotted_access(p, slot_us, busy_us, busy_us)
    if name == "dcf" and channel.sense_delay_us < slot_us and mac["cw_min"] > 1:
        busy_us = airtime_us + mac["difs_us"]
        if traffic.to == "broadcast":
            return dcf_broadcast(count, mac["cw_min"], slot_us, busy_us)
        rate = bianchi_attempt_rate(count, mac["cw_min"], mac["cw_max"], mac["retry_limit"])
        ratio, per_us = slotted_access([rate] * count, slot_us, busy_us + mac["sifs_us"] + mac["ack_us"], busy_us)
        return 1 - (1 - ratio) ** mac["retry_limit"], per_us
    return None
