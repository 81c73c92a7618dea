"""The algorithms, as named sets of settings, and the defaults that depend on the game."""

from typing import Any, NamedTuple


class Preset(NamedTuple):
    family: str  # which model of settings applies: value, policy, khop or scripted
    settings: dict[str, Any]


def _value(*parts: dict[str, Any], **settings: Any) -> Preset:
    return Preset("value", {key: value for part in (*parts, settings) for key, value in part.items()})


_SILENT = {"encoder": "none"}
_TARMAC = {"encoder": "attention", "send": "always"}
_QICM = {"encoder": "transformer", "send": "always", "mixer": "qmix", "mixer_input": "hidden", "prioritised": True}

ALGORITHMS = {
    "clover": _value(),
    "clover_nograph": _value(mixer_graph="none"),
    "clover_fullgraph": _value(mixer_graph="full"),
    "clover_qmix": _value(mixer="qmix"),
    "vdn": _value(_SILENT, mixer="vdn"),
    "qmix": _value(_SILENT, mixer="qmix"),
    "tarmac_vdn": _value(_TARMAC, mixer="vdn"),
    "tarmac_qmix": _value(_TARMAC, mixer="qmix"),
    "clover_iam": _value(intrinsic=True),
    "vdn_iam": _value(_SILENT, mixer="vdn", intrinsic=True),
    "qmix_iam": _value(_SILENT, mixer="qmix", intrinsic=True),
    "qicm": _value(_QICM),
    "qicm_notransformer": _value(_QICM, _SILENT),
    "qicm_truestate": _value(_QICM, mixer_input="state"),
    "qicm_uniform": _value(_QICM, prioritised=False),
    "qicm_onestep": _value(_QICM, td_lambda=0.0),
    "pg_shared": Preset("policy", {"agent_id": False}),
    "pg_id": Preset("policy", {}),
    "pg_independent": Preset("policy", _SILENT | {"shared": False, "agent_id": False}),
    "pg_ar": Preset("policy", {"autoregressive": True, "agent_id": False}),
    "khop_ac": Preset("khop", {}),
    "random": Preset("scripted", {"rule": "random"}),
    "fixed_cycle": Preset("scripted", {"rule": "fixed_cycle"}),
    "longest_queue": Preset("scripted", {"rule": "longest_queue"}),
}

DEFAULT_ALGORITHM = "clover"

_ONE_STEP: dict[str, dict[str, Any]] = {
    "any": {"worlds": 256, "eval_episodes": 256, "final_episodes": 4096},
    "value": {"steps_per_update": 32, "batch_episodes": 128, "epsilon_steps": 10_000},
    "policy": {"encoder": "none", "steps_per_update": 256, "entropy_bonus": 0.1},
}

# By game kind, then family. A preset's own settings win over these.
RECIPES: dict[str, dict[str, dict[str, Any]]] = {
    "xor": _ONE_STEP,
    "permutation": _ONE_STEP,
    "narrow_bridge": {"policy": {"encoder": "none"}},
    "traffic_grid": {"any": {"worlds": 8, "eval_episodes": 8, "final_episodes": 128}},
}

_STEPS = {"xor": 30_000, "permutation": 60_000, "traffic_grid": 60_000}


def default_steps(game_kind: str) -> int:
    return _STEPS.get(game_kind, 300_000)
