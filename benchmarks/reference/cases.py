"""The reference results in this folder, and the scenario that corresponds to each of their rows."""

import csv
from pathlib import Path

import numpy as np

from channelsim import measure
from scenarios.document import Document
from scenarios.scenario import read_scenario

HERE = Path(__file__).parent
NS3_WARM_UP_S = 3  # for unicast only: contention windows take that long to spread out


def rows(name):
    with (HERE / name).open(newline="") as file:
        return list(csv.DictReader(file))


def ns3_rows():
    return [row for row in rows("ns3_reference.csv") if row["error_model"] == "nist"]


def ns3_label(row):
    step = f", {int(row['step_us']) / 1000:g} ms" if row["step_us"] else ""
    size = f"{row['spacing_m']} m" if row["mode"] == "hidden" else f"{row['nodes']} nodes"
    return f"{row['mode']}, {size}{step}"


def ns3_settings(row):
    """Only the row's set-up goes in. The protocol keeps its defaults."""
    traffic = {"kind": "periodic", "period_us": int(row["step_us"])} if row["step_us"] else {"kind": "saturated"}
    traffic |= {"unicast": {"to": "next"}, "hidden": {"senders": [0, 2], "receivers": [1]}}.get(row["mode"], {})
    return {
        "nodes": {"positions_m": [[node * float(row["spacing_m"]), 0] for node in range(int(row["nodes"]))]},
        "traffic": traffic,
        "channel": {
            "payload_bytes": int(row["payload_bytes"]),
            "frame_us": int(row["frame_us"]),
            "sinr_threshold_db": 4,
            "sense_threshold_dbm": -82,
            "sense_delay_us": 4,
            "mac": {"protocol": "dcf"},
        },
    }


def scenario(settings):
    return read_scenario(Document(settings, "reference case"))


def measure_like_ns3(row, seconds, seed=0):
    """The delivery ratio, goodput and mean delay, as the ns-3 program defines them."""
    case = scenario(ns3_settings(row))
    if row["mode"] != "unicast":
        summary = measure(case, seconds=seconds, seed=seed).summary()
        return summary["delivery_ratio"], summary["goodput_mbps"], summary["delay_us"]["mean"]
    warm_up, whole = (measure(case, seconds=s, seed=seed).totals for s in (NS3_WARM_UP_S, NS3_WARM_UP_S + seconds))
    received = whole.received.sum() - warm_up.received.sum()
    transmitted = whole.transmitted.sum() - warm_up.transmitted.sum()
    return received / transmitted, received * 8e-6 * int(row["payload_bytes"]) / seconds, None


def ns3_seconds(row, frames):
    """The simulated time in which the row's case sends about this many frames."""
    return frames * float(row["sim_s"]) * int(row["seeds"]) / int(row["transmitted"])


def p_csma_throughput(row, seconds, seed=0):
    """The share of time that each node spends in frames that no neighbour overlaps, read off the transmissions."""
    p = [float(value) for value in row["p"].split()]
    near = np.zeros((len(p), len(p)), bool)
    for a, b in (map(int, edge.split("-")) for edge in row["edges"].split()):
        near[a, b] = near[b, a] = True
    frame_us = 9 * int(row["frame_slots"])
    channel = {"frame_us": frame_us, "mac": {"protocol": "p_csma", "p": p, "slot_us": 9}}
    log = []
    case = scenario({"nodes": {"loss_db": np.where(near, 60, 200).tolist()}, "channel": channel})
    measure(case, seconds=seconds, seed=seed, observers=[log.extend])
    start_us, sender = np.array([entry[:2] for entry in log]).T
    shares = []
    for node in range(len(p)):
        own, rivals = start_us[sender == node], start_us[near[node, sender]]
        clear = rivals.searchsorted(own - frame_us, "right") == rivals.searchsorted(own + frame_us, "left")
        shares.append(clear.sum() * frame_us / (seconds * 1e6))
    return shares
