"""The largest tables that are read."""

import proclimits
import psutil

from heldout.errors import InputError

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 1_000_000
MEMORY_PER_BYTE = 4
"""At the peak of reading, a file is held as bytes, as text, and as cells."""
BYTES_PER_CELL = 8
SMALL_BYTES = 100_000_000
MAX_GROWTH = 500
"""A file may unpack to ``SMALL_BYTES``, or else to this many times its own size."""
SMALL_CELLS = 10_000_000
MAX_CELLS_PER_VALUE = 50
"""A table may have ``SMALL_CELLS``, or else this many for each value that the file holds."""


def usable_memory() -> int:
    """Return the bytes that the machine, the container and ``ulimit`` allow this process."""
    limits = [psutil.virtual_memory().total]
    if (container := proclimits.get_memory_budget()) is not None:
        limits.append(container.limit)
    if psutil.LINUX:
        process = psutil.Process()
        mapped = process.memory_info()
        # These count address space, of which the loaded libraries have taken much already.
        for resource, used in ((psutil.RLIMIT_AS, mapped.vms), (psutil.RLIMIT_DATA, mapped.data)):
            limit, _ = process.rlimit(resource)
            if limit != psutil.RLIM_INFINITY:
                limits.append(max(limit - used, 0))
    return int(min(limits))


def max_bytes() -> int:
    """Return the size of the largest file that this process has the memory to read."""
    return usable_memory() // MEMORY_PER_BYTE


def max_unpacked_bytes(packed_bytes: int) -> int:
    """Return the most that so many bytes of a file may unpack to, whatever the memory."""
    return max(SMALL_BYTES, MAX_GROWTH * packed_bytes)


def check_size(n_bytes: int) -> None:
    """Refuse content that is too large for the memory that this process may use."""
    if n_bytes > (limit := max_bytes()):
        raise InputError(
            f"It holds more than {limit / 1e6:,.0f} MB, and reading takes {MEMORY_PER_BYTE} times "
            "that in memory, which is all that this process may use. Use a sample of its rows."
        )


def check_growth(n_bytes: int, packed_bytes: int, advice: str) -> None:
    """Refuse content that is out of all proportion to the file, or too large for the memory."""
    if n_bytes > max_unpacked_bytes(packed_bytes):
        raise InputError(
            f"It unpacks to over {MAX_GROWTH} times its size, and would take more than "
            f"{SMALL_BYTES / 1e6:,.0f} MB of memory. {advice}"
        )
    check_size(n_bytes)


def is_mostly_empty(n_cells: int, n_values: int) -> bool:
    """Whether a table is large only by the cells that its file leaves out."""
    return n_cells > max(SMALL_CELLS, MAX_CELLS_PER_VALUE * n_values)


def check_shape(n_rows: int, n_columns: int, n_values: int, advice: str) -> None:
    """Refuse a table whose cells, once those that the file leaves out are added, are too many."""
    if is_mostly_empty(n_rows * n_columns, n_values):
        raise InputError(
            f"Its {n_values:,} values are spread over {n_rows:,} rows and {n_columns:,} columns, "
            f"which would take too much memory as a table. {advice}"
        )
    check_width(n_columns)
    check_size(n_rows * n_columns * BYTES_PER_CELL)


def check_width(n_columns: int) -> None:
    """Refuse a table that has too many columns."""
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"It has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. In Python, pass an "
            "array or a sparse matrix instead."
        )
