"""Regenerate the plots and the tables of docs/validation.md: python benchmarks/validation.py"""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from reference import cases

from analysis import theory
from channelsim import measure

DOCS = Path(__file__).parents[1] / "docs"
PAGE, IMAGES = DOCS / "validation.md", DOCS / "images"
COLOURS = ("#0072b2", "#d55e00", "#009e73")
DCF_FRAMES = 100_000


def table(header, rows):
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def p_csma(axes):
    rows = []
    for row in cases.rows("pcsma_exact.csv"):
        exact = np.array(row["throughput"].split(), float)
        measured = np.array(cases.p_csma_throughput(row, int(row["frame_slots"])))
        axes.plot(exact, measured, "o", color=COLOURS[0], ms=5)
        shares = (" ".join(f"{share:.3f}" for share in values) for values in (exact, measured))
        rows.append(
            [row["edges"] or "one node", row["p"], row["frame_slots"], *shares, f"{abs(measured - exact).max():.4f}"]
        )
    axes.axline((0, 0), slope=1, color="k", lw=0.8, zorder=0)
    axes.set(title="p-CSMA on conflict graphs", xlabel="Exact throughput of a node", ylabel="Measured")
    return table(["Edges", "p", "Slots per frame", "Exact", "Measured", "Largest error"], rows)


def aloha(axes):
    nodes, frame_us, loads, fine, rows = 200, 500, np.array([0.1, 0.25, 0.5, 1, 1.5, 2, 3]), np.linspace(0, 3), []
    for (name, factor), colour in zip({"aloha": 2, "slotted_aloha": 1}.items(), COLOURS, strict=False):
        measured = []
        for load in loads.tolist():
            traffic = {"kind": "poisson", "rate_hz": load * 1e6 / frame_us / nodes}
            channel = {"frame_us": frame_us, "mac": {"protocol": name}}
            case = cases.scenario({"nodes": {"count": nodes}, "traffic": traffic, "channel": channel})
            measured.append(measure(case, seconds=15).summary()["goodput_mbps"] * frame_us / (8 * 64))
        axes.plot(fine, fine * np.exp(-factor * fine), color=colour, lw=0.8)
        axes.plot(loads, measured, "o", color=colour, ms=5, label=name)
        error = abs(measured - loads * np.exp(-factor * loads)).max()
        rows.append([f"`{name}` throughput, G exp(-{'2' * (factor == 2)}G)", f"{error:.4f}"])
    axes.set(title="ALOHA", xlabel="Offered load G", ylabel="Throughput")
    axes.legend(frameon=False)
    return rows


def fading(axes):
    distances_m, fine_m, rows = np.arange(20, 200, 20), np.linspace(1, 190), []
    kinds = {"Rayleigh": {}, "Nakagami, m = 3": {"m": 3}, "Rician, K = 12 dB": {"k_db": 12}}
    for (label, parameters), colour in zip(kinds.items(), COLOURS, strict=True):
        channel = {
            "range_m": 100,
            "fading": {"kind": label.split(",")[0].lower(), **parameters},
            "mac": {"protocol": "aloha"},
        }
        nodes = {"positions_m": [[x, 0] for x in [0, *distances_m.tolist()]]}
        case = cases.scenario({"nodes": nodes, "traffic": {"senders": [0]}, "channel": channel})
        summary = measure(case, seconds=15).summary()
        measured = 1 - np.array(summary["received"])[1:, 0] / summary["transmitted"][0]
        exact, curve = (
            1 - theory.fading_survival(case.channel.fading, -22 * np.log10(d / 100)) for d in (distances_m, fine_m)
        )
        axes.plot(fine_m, curve, color=colour, lw=0.8)
        axes.plot(distances_m, measured, "o", color=colour, ms=5, label=label)
        rows.append([f"Outage: {label}", f"{abs(measured - exact).max():.4f}"])
    axes.set(title="Fading, with a range of 100 m", xlabel="Distance (m)", ylabel="Outage probability")
    axes.legend(frameon=False, loc="upper left")
    return rows


def dcf(all_axes):
    columns = {"delivery_ratio": "Delivery ratio", "goodput_mbps": "Goodput (Mb/s)", "delay_us": "Mean delay (µs)"}
    reference, rows = cases.ns3_rows(), []
    for place, row in enumerate(reference):
        rows.append([cases.ns3_label(row)])
        measured = cases.measure_like_ns3(row, cases.ns3_seconds(row, DCF_FRAMES))
        for axes, name, ours, digits in zip(all_axes, columns, measured, (4, 3, 0), strict=True):
            if not row[name]:
                rows[-1] += ["", ""]
                continue
            theirs, interval = float(row[name]), float(row[f"{name}_ci95"])
            rows[-1] += [f"{theirs:.{digits}f} ± {interval:.{digits}f}", f"{ours:.{digits}f}"]
            unit = 1 if name == "delivery_ratio" else theirs / 100
            axes.barh(place, 2 * interval / unit, left=-interval / unit, color="#cccccc", label="ns-3's 95% interval")
            axes.plot((ours - theirs) / unit, place, "o", color=COLOURS[0], ms=5, label="channelsim")
    for axes, title, unit in zip(all_axes, columns.values(), ("", " (%)", " (%)"), strict=True):
        axes.axvline(0, color="k", lw=0.8)
        axes.use_sticky_edges = False
        axes.locator_params("x", nbins=5)
        axes.set(title=title.split(" (")[0], xlabel=f"Difference from ns-3{unit}")
    all_axes[0].set_yticks(range(len(reference)), map(cases.ns3_label, reference))
    all_axes[0].set_ylim(len(reference) - 0.3, -0.7)
    handles, labels = all_axes[2].get_legend_handles_labels()
    all_axes[2].legend([handles[0], handles[-1]], [labels[0], labels[-1]], frameon=False, loc="center left")
    return table(["Case", *(cell for title in columns.values() for cell in (f"{title}: ns-3", "ours"))], rows)


def main():
    closed, peer = Figure((12, 3.8), layout="constrained"), Figure((12, 7), layout="constrained")
    first, second, third = closed.subplots(1, 3)
    tables = {
        "p_csma": p_csma(first),
        "closed_forms": table(["Closed form", "Largest error"], aloha(second) + fading(third)),
        "dcf": dcf(peer.subplots(1, 3, sharey=True)),
    }
    IMAGES.mkdir(exist_ok=True)
    closed.savefig(IMAGES / "validation_theory.png", dpi=110)
    peer.savefig(IMAGES / "validation_ns3.png", dpi=110)
    text = PAGE.read_text(encoding="utf-8")
    for name, content in tables.items():
        text = re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\1{content}\n\2", text)
    PAGE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
