"""A column's cells as one run of bytes, which is many times quicker to search than cell by cell."""

import numpy as np
import pyarrow as pa


def octets(cells: pa.LargeStringArray) -> np.ndarray:
    """A view, which may also hold the former text of cells that are now null."""
    if not len(cells):
        return np.empty(0, np.uint8)
    _, ends, text = cells.buffers()
    first, last = np.frombuffer(ends, np.int64)[[cells.offset, cells.offset + len(cells)]]
    return np.frombuffer(text or b"", np.uint8)[first:last]


def may_hold(cells: pa.LargeStringArray, characters: str) -> bool:
    """False only if no cell has any of these ASCII characters."""
    return any((octets(cells) == ord(each)).any() for each in characters)


def may_hold_space(cells: pa.LargeStringArray) -> bool:
    """Bytes beyond ASCII are negative here, and so count as well."""
    return bool(octets(cells).view(np.int8).min(initial=127) <= ord(" "))
