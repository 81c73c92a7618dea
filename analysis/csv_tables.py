"""CSV tables whose text stays text, in a spreadsheet and when read back."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from marl.storage import write_whole
from scenarios.errors import InputError

# A spreadsheet runs a cell that starts like a formula, unless a quote comes first. A negative number is harmless.
NEEDS_QUOTE = re.compile(r"(?!-[\d.]+(e[-+]?\d+)?\Z)[-=+@\t\r']")


def write_table(path: Path, table: pd.DataFrame, digits: int | None = None) -> None:
    quoted = table.assign(**{name: table[name].map(_quoted) for name in table.select_dtypes(exclude="number")})
    write_whole(path, quoted.to_csv(index=False, lineterminator="\n", float_format=f"%.{digits}g" if digits else None))


def read_table(path: Path, text_columns: Collection[str]) -> pd.DataFrame:
    """Read back what `write_table` wrote. Columns that are not named as text hold numbers, and NaN where blank."""
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        return table.apply(lambda cells: cells.str.removeprefix("'") if cells.name in text_columns else _numbers(cells))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _quoted(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and NEEDS_QUOTE.match(cell) else cell


def _numbers(cells: pd.Series) -> pd.Series:
    """Exactly the numbers that were written, which pandas' own parser does not promise."""
    return cells.astype("int64") if cells.str.isdigit().all() else cells.mask(cells == "", "nan").astype(float)
