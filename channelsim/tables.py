"""The results of `measure` and `check` as text for a terminal."""

from collections.abc import Sequence
from typing import Any

_MOST_NODES = 20


def table(rows: Sequence[Sequence[str]], numbers: bool = False) -> str:
    """Columns as wide as their cells. With `numbers`, all but the first are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    align = [str.ljust] + [str.rjust if numbers else str.ljust] * (len(widths) - 1)
    return "\n".join("  ".join(f(c, w) for f, c, w in zip(align, row, widths, strict=True)).rstrip() for row in rows)


def measurement_text(name: str, summary: dict[str, Any]) -> str:
    delay_us, outcomes, nodes = summary["delay_us"], summary["outcomes"], len(summary["offered"])
    delays = ", ".join(f"{key} {_shown(value, ',.0f', ' us')}" for key, value in delay_us.items())
    overall = [
        ("Delivery ratio", _shown(summary["delivery_ratio"], ".4f")),
        ("Goodput", f"{summary['goodput_mbps']:.4g} Mb/s"),
        ("Delay", "none" if delay_us["mean"] is None else delays),
        ("Age of information", _shown(summary["age_of_information_us"], ",.0f", " us")),
        ("Fairness (Jain)", _shown(summary["fairness"], ".3f")),
        ("Channel use", f"{summary['channel_use']:.1%} of the time"),
    ]
    pairs = max(sum(outcomes.values()), 1)
    by_outcome = [(outcome, f"{count:,}", f"{count / pairs:.1%}") for outcome, count in outcomes.items()]
    by_node = [
        (
            str(node),
            f"{summary['offered'][node]:,}",
            f"{summary['transmitted'][node]:,}",
            f"{sum(summary['received'][node]):,}",
            f"{summary['node_goodput_mbps'][node]:.4f}",
            f"{summary['node_airtime_share'][node]:.1%}",
        )
        for node in range(min(nodes, _MOST_NODES))
    ]
    parts = [
        f"{name}: {nodes:,} nodes, {summary['protocol']}, {summary['simulated_s']:g} s, seed {summary['seed']}",
        table(overall),
        table([("Outcome", "Pairs", "Share"), *by_outcome], numbers=True),
        table([("Node", "Offered", "Sent", "Received", "Goodput (Mb/s)", "Airtime"), *by_node], numbers=True),
    ]
    return "\n\n".join(parts) + (
        f"\n--json has the other {nodes - _MOST_NODES:,} nodes." if nodes > _MOST_NODES else ""
    )


def check_text(name: str, facts: dict[str, Any]) -> str:
    game, trial = facts["game"], facts["trial"]
    rows = [("Protocol", facts["protocol"]), ("Airtime", f"{facts['airtime_us']:,} us")]
    connected = "connected" if facts["connected_share"] == 1 else "not connected"
    if game:
        rows.insert(0, ("Game", ", ".join(f"{key.replace('_', ' ')} {value:,}" for key, value in game.items())))
        rows.append(("Frames per step", f"{facts['frames_per_step']:,} in {facts['step_us']:,} us"))
        connected = f"{facts['connected_share']:.0%} of starting layouts connected"
    sent, ratio = sum(trial["transmitted"]), _shown(trial["delivery_ratio"], ".3f")
    rows += [
        ("Transmit power", f"{facts['tx_power_dbm']:.1f} dBm"),
        ("Decode range", _shown(facts["decode_range_m"], ",.1f", " m")),
        ("Sense range", _shown(facts["sense_range_m"], ",.1f", " m")),
        (
            "Connectivity",
            f"{facts['nodes']:,} nodes, {_shown(facts['link_share'], '.1%')} of links in range, {connected}",
        ),
        ("Hidden pairs", _shown(facts["hidden_pair_share"], ".1%")),
        ("Trial", f"{sent:,} frames sent in {trial['simulated_s']:g} s, delivery ratio {ratio}"),
    ]
    return "\n".join([f"{name} is valid.\n", table(rows), *(f"Caution: {text}" for text in facts["cautions"])])


def _shown(value: float | None, form: str, unit: str = "") -> str:
    return "n/a" if value is None else f"{value:{form}}{unit}"
