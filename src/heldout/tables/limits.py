"""The largest tables that are read."""

import psutil

from heldout.errors import InputError

MAX_COLUMNS, MAX_CELL_BYTES = 100_000, 1_000_000
MEMORY_A_BYTE = 4
"""At the peak of reading, a file is held as bytes, as text, and as cells."""


def most_bytes() -> int:
    return int(psutil.virtual_memory().total // MEMORY_A_BYTE)


def check_size(size: int) -> None:
    if size > most_bytes():
        raise InputError(
            f"It holds more than {most_bytes() / 1e9:.1f} GB, and reading takes {MEMORY_A_BYTE} "
            "times that in memory, which is all that this machine has. Use a sample of its rows."
        )


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"It has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. In Python, pass an "
            "array or a sparse matrix instead."
        )
