"""study.json: what a study folder's tables mean, and the version of their format."""

from pathlib import Path
from typing import Literal, Self

import msgspec

from marl.storage import write_whole
from scenarios.errors import InputError

FORMAT = 1
MANIFEST = "study.json"


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: str
    title: str
    task: Literal["measure", "train", "evaluate"]
    keys: list[str]  # the swept settings, in the study file's order
    score: str
    target: float | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} is not a study folder: it has no {MANIFEST}")
        try:
            content = path.read_bytes()
            if (found := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
                raise InputError(f"{folder} has format {found}, and this version reads up to {FORMAT}: upgrade it")
            return msgspec.json.decode(content, type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"{path} does not describe a study: {error}") from error

    def write(self, folder: Path) -> None:
        write_whole(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(self)) + b"\n")


class _Versioned(msgspec.Struct):
    format: int
