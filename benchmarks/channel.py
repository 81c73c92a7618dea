"""The channel's speed beside ns-3's, and its memory: python benchmarks/channel.py

Needs g++ and Debian's ns-3 (see reference/README.md). channelsim is timed as a whole `channelsim measure` command, and
ns-3 only around its event loop, so start-up counts against channelsim alone. The two take turns, case by case.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from reference import cases

NS3_CPU_S = 1.2  # roughly, for each case
FRAMES = 150_000
BURST_NODES = ("3", "5", "20", "100", "500")
LIBRARIES = [f"-lns3-{name}" for name in ("wifi", "propagation", "mobility", "network", "core")]


def build_ns3(folder):
    program = folder / "ns3_reference"
    subprocess.run(["g++", "-std=c++17", "-O2", cases.HERE / "ns3_reference.cc", "-o", program, *LIBRARIES], check=True)
    return program


def ns3_speed(program, row):
    seconds = cases.ns3_seconds(row, NS3_CPU_S * float(row["frames_per_cpu_s"]))
    flags = {"mode": row["mode"], "nodes": row["nodes"], "payload": row["payload_bytes"]}
    if row["step_us"]:
        flags |= {"stepUs": row["step_us"], "steps": max(round(seconds * 1e6 / int(row["step_us"])), 1)}
    else:
        flags |= {"seconds": seconds, "warmup": 0.3}
    argv = [program, "--header", *(f"--{name}={value}" for name, value in flags.items())]
    [result] = csv.DictReader(subprocess.check_output(argv, text=True).splitlines())
    return float(result["frames_per_cpu_s"])


def run_measure(folder, settings, seconds):
    """The frames per CPU second of one command, and its peak memory in MB."""
    path = folder / "case.yaml"
    path.write_text(json.dumps(settings))
    argv = [sys.executable, "-m", "channelsim", "measure", path, f"--seconds={seconds}", "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        summary = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return sum(summary["transmitted"]) / (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024


def is_timed(row):
    if row["mode"] == "burst":
        return row["nodes"] in BURST_NODES and int(row["step_us"]) == 1000 * int(row["nodes"])
    return row["mode"] != "hidden"


def main(folder):
    program = build_ns3(folder)
    print("| Case | ns-3, frames per CPU second | channelsim | Ratio |\n|---|--:|--:|--:|")
    for row in filter(is_timed, cases.ns3_rows()):
        theirs = ns3_speed(program, row)
        ours, _ = run_measure(folder, cases.ns3_settings(row), cases.ns3_seconds(row, FRAMES))
        print(f"| {cases.ns3_label(row)} | {theirs:,.0f} | {ours:,.0f} | {ours / theirs:.1f} |", flush=True)

    print("\n| 1,000 nodes in 9 square km | Frames per CPU second | Peak memory (MB) |\n|---|--:|--:|")
    nodes = {"count": 1000, "area_m": [3000, 3000]}
    for label, traffic, channel, seconds in [
        ("saturated `p_csma`", {}, {}, 0.05),
        (
            "Poisson, 20 Hz, `dcf`, Rayleigh",
            {"kind": "poisson", "rate_hz": 20},
            {"mac": {"protocol": "dcf"}, "fading": {"kind": "rayleigh"}},
            1,
        ),
    ]:
        speed, memory_mb = run_measure(folder, {"nodes": nodes, "traffic": traffic, "channel": channel}, seconds)
        print(f"| {label} | {speed:,.0f} | {memory_mb:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
