"""An override always takes effect."""

import pytest

from scenarios.document import Document, parse_overrides
from scenarios.errors import InputError
from scenarios.scenario import load_scenario, read_scenario

FILE = """
nodes: {positions_m: [[0, 0], [10, 0]]}
traffic: {kind: periodic, period_us: 2000, senders: [0]}
channel:
  tx_power_dbm: 5
  frame_us: 340
  fading: {kind: rician, k_db: 3}
  mac: {protocol: p_csma, p: 0.2, slot_us: 20}
"""


@pytest.mark.parametrize(
    ("sets", "mac"),
    [
        (["channel.mac.p=0.5"], {"protocol": "p_csma", "p": 0.5, "slot_us": 20}),
        (["channel.mac={p: 0.5}"], {"protocol": "p_csma", "p": 0.5, "slot_us": 20}),
        (["channel.mac.protocol=p_csma"], {"protocol": "p_csma", "p": 0.2, "slot_us": 20}),
        (["channel.mac.protocol=dcf"], {"protocol": "dcf"}),
        (["channel.mac={protocol: p_csma, p: 0.5}"], {"protocol": "p_csma", "p": 0.5}),
        (["channel.mac.protocol=slotted_aloha", "channel.mac.p=0.5"], {"protocol": "slotted_aloha", "p": 0.5}),
        (["channel.mac.p=0.5", "channel.mac.protocol=slotted_aloha"], {"protocol": "slotted_aloha", "p": 0.5}),
    ],
)
def test_a_new_protocol_drops_the_old_parameters_and_keeps_the_new(load, sets, mac):
    assert load(FILE, *sets).inputs()["channel"]["mac"] == mac


def test_range_and_power_clear_each_other(load):
    assert load(FILE, "channel.range_m=10").channel.power_dbm == pytest.approx(-95 + 15 + 47.6 + 22)
    assert load_scenario("pursuit_multihop", parse_overrides(["channel.tx_power_dbm=3"])).channel.power_dbm == 3


@pytest.mark.parametrize(
    ("text", "airtime_us"),
    [("channel.bitrate_mbps=1", 756), ("channel={bitrate_mbps: 1}", 756), ("channel.header_bytes=11", 220)],
)
def test_what_gives_the_airtime_clears_frame_us(load, text, airtime_us):
    assert load(FILE, text).channel.airtime_us == airtime_us


def test_a_new_kind_drops_what_belonged_to_the_old(load):
    scenario = load(FILE, "traffic.kind=saturated", "channel.fading.kind=rayleigh", "nodes.count=5")
    assert (scenario.traffic.period_us, scenario.traffic.senders) == (None, [0])
    assert scenario.channel.fading.k_db is None
    assert scenario.nodes.size == 5
    assert load_scenario("predator_prey", parse_overrides(["game.kind=lumberjacks"])).game.agents == 5


@pytest.mark.parametrize(
    ("sets", "expected"),
    [
        (["traffic.receivers=[1]", "traffic.to=next"], ("next", None)),
        (["traffic.receivers=[1]", "traffic.to=broadcast"], ("broadcast", [1])),
    ],
)
def test_an_addressee_clears_the_receivers_of_broadcasts(load, sets, expected):
    traffic = load(FILE, *sets).traffic
    assert (traffic.to, traffic.receivers) == expected


def test_overrides_take_effect_on_saved_inputs():
    saved = Document(load_scenario("pursuit").inputs(), "config.yaml")
    scenario = read_scenario(saved, parse_overrides(["channel.range_m=30", "channel.mac.protocol=silent"]))
    assert (scenario.channel.range_m, scenario.channel.mac.parameters) == (30, {})
    assert saved.get("channel.tx_power_dbm") == 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learner.width=3", "learner settings apply only to training"),
        ("channel.frame_us.x=3", "frame_us is 340 and has no keys"),
        ("chanel.step_us=3", "--set chanel.step_us: chanel: unknown key. Did you mean channel"),
    ],
)
def test_an_override_that_cannot_apply_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(FILE, text)
