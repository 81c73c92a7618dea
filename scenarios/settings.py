"""The base of every model of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema


class Settings(BaseModel):
    """Frozen and strict: unknown keys, NaN, and text or booleans in place of numbers are refused.

    A whole float such as `1e6` fits an int, and a list fits a tuple.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        model: Any = handler.resolve_ref_schema(schema)
        model.update(_tightened(model))
        return schema


class SettingError(ValueError):
    """Raised by a model's validator to blame one of the model's keys, so that the message gives that key's line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _tightened(schema: Any) -> Any:
    """Make the scalars of a schema strict. Pydantic's own strict mode would also refuse `1e6` and lists as tuples."""
    if isinstance(schema, list):
        return [_tightened(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    kind = schema.get("type")
    if kind in ("int", "float", "bool", "str"):
        if schema.get("strict"):
            return schema
        strict: Any = {**schema, "strict": True}
        return core_schema.no_info_before_validator_function(_whole, strict) if kind == "int" else strict
    return {key: part if key in ("default", "metadata") else _tightened(part) for key, part in schema.items()}
