"""Against exact results, closed forms and ns-3. Short runs, so each allowance includes their noise."""

import math

import numpy as np
import pytest
from scipy import stats

from analysis.theory import predict
from benchmarks.reference import cases
from channelsim import measure


@pytest.mark.parametrize("row", cases.rows("pcsma_exact.csv"), ids=lambda row: f"{row['edges']}/{row['frame_slots']}")
def test_p_csma_has_the_exact_throughput(row):
    exact = [float(share) for share in row["throughput"].split()]
    assert cases.p_csma_throughput(row, 0.35 * int(row["frame_slots"])) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("row", cases.ns3_rows(), ids=cases.ns3_label)
def test_dcf_agrees_with_ns3(row):
    frames = 60_000 if row["mode"] == "saturated" and int(row["nodes"]) >= 20 else 20_000
    ratio, goodput, delay = cases.measure_like_ns3(row, cases.ns3_seconds(row, frames))
    assert abs(ratio - float(row["delivery_ratio"])) <= 0.01 + float(row["delivery_ratio_ci95"])
    assert abs(goodput - float(row["goodput_mbps"])) <= 0.02 * float(row["goodput_mbps"]) + float(
        row["goodput_mbps_ci95"]
    )
    if row["delay_us"]:
        assert abs(delay - float(row["delay_us"])) <= 0.05 * float(row["delay_us"]) + float(row["delay_us_ci95"])


@pytest.mark.parametrize(("protocol", "vulnerable_frames"), [("aloha", 2), ("slotted_aloha", 1)])
@pytest.mark.parametrize("load", [0.5, 1.5])
def test_aloha_throughput(build, protocol, vulnerable_frames, load):
    scenario = build(60, {"kind": "poisson", "rate_hz": load * 1e6 / 500 / 60}, protocol=protocol, frame_us=500)
    summary = measure(scenario, seconds=8 / load).summary()
    throughput = summary["goodput_mbps"] / (8 * 64 / 500)
    assert throughput == pytest.approx(load * math.exp(-vulnerable_frames * load), abs=0.012)
    assert summary["delivery_ratio"] == pytest.approx(predict(scenario)["delivery_ratio"], abs=0.012)


@pytest.mark.parametrize(
    ("fading", "survival"),
    [
        ({"kind": "rayleigh"}, lambda x: np.exp(-x)),
        ({"kind": "nakagami", "m": 2}, lambda x: np.exp(-2 * x) * (1 + 2 * x)),
        ({"kind": "rician", "k_db": 10}, lambda x: stats.rice.sf(np.sqrt(22 * x), math.sqrt(20))),
    ],
)
def test_fading_outage(build, fading, survival):
    distances_m = np.array([30, 70, 100, 130])
    scenario = build([0, *distances_m.tolist()], {"senders": [0]}, protocol="aloha", range_m=100, fading=fading)
    summary = measure(scenario, seconds=4).summary()
    expected = survival((distances_m / 100) ** 2.2)
    assert np.array(summary["received"])[1:, 0] / summary["transmitted"][0] == pytest.approx(expected, abs=0.012)
    assert predict(scenario) == pytest.approx({"delivery_ratio": expected.mean()})


AT_ONE_POINT = {"kind": "permutation", "agents": 4}


@pytest.mark.parametrize(
    "settings",
    [
        {"nodes": 3, "mac": {"p": [0.1, 0.3, 0.5]}},
        {"nodes": 5, "protocol": "slotted_aloha", "mac": {"p": 0.2}},
        {"nodes": 5, "protocol": "dcf"},
        {"nodes": 5, "protocol": "dcf", "traffic": {"to": "next"}},
        {"game": AT_ONE_POINT},
        {"game": AT_ONE_POINT, "mac": {"p": 0.03}},
        {"game": AT_ONE_POINT, "protocol": "tdma"},
        {"game": AT_ONE_POINT, "protocol": "slotted_aloha"},
    ],
)
def test_closed_forms_match_measurements(build, settings):
    scenario = build(**settings)
    predicted, summary = predict(scenario), measure(scenario, seconds=2).summary()
    assert predicted["delivery_ratio"] == pytest.approx(summary["delivery_ratio"], abs=0.02)
    assert predicted["goodput_mbps"] == pytest.approx(summary["goodput_mbps"], rel=0.05)


@pytest.mark.parametrize(
    "settings",
    [
        {"nodes": [0, 1, 100]},  # capture
        {"nodes": [0, 150, 300]},  # hidden ends
        {"nodes": 3, "fading": {"kind": "rayleigh"}},
        {"nodes": 3, "protocol": "p_csma_window"},
        {"game": {"kind": "predator_prey"}},
    ],
)
def test_nothing_is_predicted_where_no_closed_form_holds(build, settings):
    assert predict(build(**settings)) == {}
