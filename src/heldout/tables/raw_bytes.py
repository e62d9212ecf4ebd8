"""Searching a column's cells as one run of bytes, which is many times quicker than cell by cell."""

import numpy as np
import pyarrow as pa


def may_hold(cells: pa.LargeStringArray, characters: str) -> bool:
    """Return False only if no cell has any of these ASCII characters."""
    text = _as_bytes(cells)
    return any((text == ord(character)).any() for character in characters)


def may_hold_space(cells: pa.LargeStringArray) -> bool:
    """Return False only if no cell has white space.

    Bytes beyond ASCII are negative as signed numbers, and so count as possible spaces.
    """
    return bool(_as_bytes(cells).view(np.int8).min(initial=127) <= ord(" "))


def _as_bytes(cells: pa.LargeStringArray) -> np.ndarray:
    """Return a view of the text, which may also hold the former text of cells that are now null."""
    if not len(cells):
        return np.empty(0, np.uint8)
    _, offsets, text = cells.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    return np.frombuffer(text or b"", np.uint8)[start:end]
