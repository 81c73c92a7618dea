"""The `channel` section of a scenario: radios, propagation and the medium access protocol."""

import math
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from scenarios.settings import Settings

LONGEST_US = 10**9
Decibels = Annotated[float, Field(ge=-300, le=300)]
Duration = Annotated[int, Field(ge=0, le=LONGEST_US)]
PositiveDuration = Annotated[int, Field(ge=1, le=LONGEST_US)]


def require_by_kind(settings: Any, owners: dict[str, str]) -> None:
    """Each key of `owners` must be given when `settings.kind` is its owner, and only then."""
    for key, owner in owners.items():
        given = getattr(settings, key) is not None
        if settings.kind == owner and not given:
            raise ValueError(f"kind {owner} needs {key}")
        if settings.kind != owner and given:
            raise ValueError(f"{key} belongs to kind {owner}, not {settings.kind}")


class PathLoss(Settings):
    """Log-distance loss, flat inside 1 m."""

    at_1m_db: Annotated[float, Field(ge=0, le=300)] = 47.6
    exponent: Annotated[float, Field(ge=0, le=10)] = 2.2


class Fading(Settings):
    """A power gain of mean 1, drawn afresh for each frame and receiver."""

    kind: Literal["none", "rayleigh", "rician", "nakagami"] = "none"
    k_db: Annotated[float, Field(ge=-100, le=100)] | None = None
    m: Annotated[float, Field(ge=0.5, le=1e6)] | None = None

    @model_validator(mode="after")
    def _parameters_fit_kind(self) -> Self:
        require_by_kind(self, {"k_db": "rician", "m": "nakagami"})
        return self


class MacSettings(Settings):
    """A protocol's name. Every other key is one of its parameters, which the simulator checks."""

    model_config = ConfigDict(extra="allow")

    protocol: Annotated[str, Field(min_length=1)] = "p_csma"

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class ChannelSettings(Settings):
    step_us: PositiveDuration = 900
    bitrate_mbps: Annotated[float, Field(ge=1e-4, le=1e6)] = 3.0
    payload_bytes: Annotated[int, Field(ge=1, le=65_535)] = 64
    header_bytes: Annotated[int, Field(ge=0, le=65_535)] = 28
    preamble_us: Duration = 20
    frame_us: PositiveDuration | None = None
    tx_power_dbm: Decibels | None = None
    range_m: Annotated[float, Field(gt=0, le=1e9)] | None = None
    noise_dbm: Decibels = -95.0
    sinr_threshold_db: Decibels | dict[float, Decibels] = 15.0
    sense_threshold_dbm: Decibels = -78.0
    sense_delay_us: Duration = 0
    path_loss: PathLoss = PathLoss()
    shadowing_db: Annotated[float, Field(ge=0, le=50)] = 0.0
    fading: Fading = Fading()
    mac: MacSettings = MacSettings.model_validate({"protocol": "p_csma", "p": 0.3, "slot_us": 9})

    @model_validator(mode="before")
    @classmethod
    def _default_power(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("tx_power_dbm") is None and data.get("range_m") is None:
            return {**data, "tx_power_dbm": 20.0}
        return data

    @field_validator("sinr_threshold_db", mode="before")
    @classmethod
    def _numeric_bitrates(cls, value: Any) -> Any:
        """JSON and dotted overrides can only give a table's keys as text."""
        if not isinstance(value, dict):
            return value
        try:
            return {float(key) if isinstance(key, str) else key: entry for key, entry in value.items()}
        except ValueError:
            raise ValueError("expected bitrates in Mb/s as the table's keys, such as {3: 9, 6: 15}") from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tx_power_dbm is not None and self.range_m is not None:
            raise ValueError("give tx_power_dbm or range_m, not both")
        if isinstance(self.sinr_threshold_db, dict) and self.bitrate_mbps not in self.sinr_threshold_db:
            listed = ", ".join(f"{rate:g}" for rate in self.sinr_threshold_db) or "none"
            raise ValueError(f"sinr_threshold_db has no entry for bitrate_mbps {self.bitrate_mbps:g}; it has {listed}")
        return self

    @property
    def airtime_us(self) -> int:
        """How long a data frame lasts."""
        if self.frame_us is not None:
            return self.frame_us
        bits = 8 * (self.payload_bytes + self.header_bytes)
        return self.preamble_us + math.ceil(bits / Fraction(str(self.bitrate_mbps)))  # 0.1 is not a tenth as a float

    @property
    def threshold_db(self) -> float:
        """The SINR that a frame needs at this bitrate."""
        table = self.sinr_threshold_db
        return table[self.bitrate_mbps] if isinstance(table, dict) else table

    @property
    def power_dbm(self) -> float:
        """The transmit power, given outright or through `range_m`."""
        if self.range_m is None:
            assert self.tx_power_dbm is not None
            return self.tx_power_dbm
        loss_db = self.path_loss.at_1m_db + 10 * self.path_loss.exponent * math.log10(max(self.range_m, 1))
        return self.noise_dbm + self.threshold_db + loss_db
