"""A run's transmissions as CSV, written as they happen."""

from typing import TextIO

from channelsim.ledger import Entry

COLUMNS = "sender,start_us,end_us,kind,to,created_us,delivered"


class TraceWriter:
    """An observer for `measure`. `to` is empty for a broadcast, and `delivered` counts the receivers newly reached."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        file.write(COLUMNS + "\n")

    def __call__(self, entries: list[Entry]) -> None:
        self._file.writelines(
            f"{sender},{start},{end},{'data' if is_data else 'control'},{'' if to is None else to},"
            f"{created},{got.bit_count()}\n"
            for start, sender, end, created, is_data, got, _, to, _, _ in entries
        )
