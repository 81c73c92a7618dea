"""The largest inputs that are accepted. Each stands well above real use, and below what exhausts memory."""

from scenarios.errors import InputError

MAX_NODES = 4096  # also agents
MAX_WORLDS = 4096
MAX_GRID_SIZE = 256
MAX_MOVES = 4096
MAX_STEP_LIMIT = 100_000
MAX_BATCH_VALUES = 50_000_000  # numbers in one step of all worlds
MAX_BATCH_CELLS = 20_000_000  # grid cells in all worlds

MAX_FILE_BYTES = 2 * 1024**2
MAX_NESTING = 32
MAX_VALUES = 300_000  # in one file, with aliases expanded


def batch_values(agents: int, observation_size: int, state_size: int, has_sight: bool) -> int:
    """The numbers in one step of one world."""
    per_pair = 1 + observation_size * has_sight
    return agents * (observation_size + state_size + agents * per_pair)


def check_batch(worlds: int, agents: int, observation_size: int, state_size: int, has_sight: bool) -> None:
    """Refuse a number of worlds that is too large, outright or for this game."""
    if worlds > MAX_WORLDS:
        raise InputError(f"{worlds:,} worlds: the limit is {MAX_WORLDS:,}")
    values = worlds * batch_values(agents, observation_size, state_size, has_sight)
    if values > MAX_BATCH_VALUES:
        many, advice = (f" in {worlds:,} worlds", "fewer worlds or ") if worlds > 1 else ("", "")
        raise InputError(
            f"one step of {agents:,} agents{many} holds {values:,} numbers, and the limit is {MAX_BATCH_VALUES:,}: "
            f"use {advice}a smaller game"
        )


def check_cells(worlds: int, cells: int) -> None:
    if worlds * cells > MAX_BATCH_CELLS:
        raise InputError(
            f"{worlds:,} worlds of {cells:,} cells are more than the limit of {MAX_BATCH_CELLS:,} cells in all: "
            "use fewer worlds or a smaller grid"
        )
