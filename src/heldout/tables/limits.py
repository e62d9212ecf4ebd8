"""The largest tables that are read."""

import psutil

from heldout.errors import InputError

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 1_000_000
MEMORY_PER_BYTE = 4
"""At the peak of reading, a file is held as bytes, as text, and as cells."""


def max_bytes() -> int:
    """Return the size of the largest file that this machine has the memory to read."""
    return int(psutil.virtual_memory().total // MEMORY_PER_BYTE)


def check_size(n_bytes: int) -> None:
    """Refuse content that is too large for this machine's memory."""
    if n_bytes > max_bytes():
        raise InputError(
            f"It holds more than {max_bytes() / 1e9:.1f} GB, and reading takes {MEMORY_PER_BYTE} "
            "times that in memory, which is all that this machine has. Use a sample of its rows."
        )


def check_width(n_columns: int) -> None:
    """Refuse a table that has too many columns."""
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"It has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. In Python, pass an "
            "array or a sparse matrix instead."
        )
