"""How much a file may hold. Each limit is checked before the memory is taken."""

from data_contracts.errors import DataError

MOST_BYTES = 8 * 10**9
MOST_COLUMNS = 10_000
MOST_CHANNELS = 1024
MOST_VALUES = 10**9
MOST_LOADED_BYTES = 4 * 10**9  # of a format that is read whole
MOST_HISTORY_VALUES = 10**8  # held at once: 500 tags at 10 minutes for nearly four years
MOST_YEARS = 30
YEARS = (1950, 2100)
FEW_ROWS = 5
MOST_EXPANSION = 100  # measurements are noisy, and compress far less than this
ANY_EXPANSION_BYTES = 2**28


def is_few(rows: int, total: int, share: float = 0.1) -> bool:
    """Whether so many odd rows are mishaps, and say nothing about the file."""
    return rows <= max(FEW_ROWS, share * total)


def check(count: int, most: int, what: str, remedy: str = "split it") -> None:
    if count > most:
        raise DataError(f"it holds {count:,} {what}, and the limit is {most:,}; {remedy}")


def check_unpacked(unpacked: int, packed: int, most: int = MOST_LOADED_BYTES) -> None:
    """Both are sizes in bytes."""
    allowed = min(most, max(ANY_EXPANSION_BYTES, MOST_EXPANSION * packed))
    if unpacked > allowed:
        raise DataError(
            f"it unpacks to more than {allowed // 10**6:,} MB, the limit for a file of its size "
            "and format; split it"
        )
