"""The algorithms, as named sets of settings."""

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
