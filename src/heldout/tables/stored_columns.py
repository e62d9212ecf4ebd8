"""The columns that a statistics package stores, made like those that any other file gives."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.tables.grid import Grid
from heldout.tables.names import tidy


def stored_table(
    frame: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]], missing: Collection[str]
) -> tuple[list[str], Grid]:
    """Return the names and the grid of a frame.

    ``labels`` has the value labels by column. ``missing`` may spell a code or its label.
    """
    columns, labels_by_position = [], {}
    for position, (name, values) in enumerate(frame.items()):
        cells = _as_shown(pa.chunked_array(pa.array(values, from_pandas=True)).combine_chunks())
        label_of = {code: tidy(text) for code, text in labels.get(name, {}).items() if tidy(text)}
        codes = [code_as_text(code) for code, label in label_of.items() if label in missing]
        columns.append(without(cells, [*missing, *codes]))
        if label_of and not pa.types.is_temporal(cells.type):
            labels_by_position[position] = label_of
    rows = np.arange(1, len(frame) + 1)
    return list(map(str, frame.columns)), Grid(columns, rows, labels=labels_by_position)


def without(cells: pa.Array, spellings: Collection[str]) -> pa.Array:
    """Return the cells with null for those that are written as one of these."""
    if not spellings:
        return cells
    text = cells.cast(pa.large_string())
    is_missing = pc.is_in(text, pa.array(map(str.strip, spellings), pa.large_string()))
    return cells.take(pa.array(np.arange(len(cells)), mask=np.asarray(is_missing)))


def categories(codes: pa.Array, levels: Sequence[str]) -> pa.DictionaryArray:
    """Return the level at each code, as categories in the order of ``levels``."""
    merged, distinct = pd.factorize(np.array(levels, object))
    dictionary = pa.array(distinct, pa.large_string())
    return pa.DictionaryArray.from_arrays(pa.array(merged, pa.int32()).take(codes), dictionary)


def code_as_text(code: Any) -> str:
    """Return a code as a user types it, which for 9.0 is 9."""
    return code if isinstance(code, str) else np.format_float_positional(code, trim="-")


def durations(seconds: pd.Series) -> pd.Series:
    """Return seconds as durations in microseconds, whose range holds any span of dates."""
    return pd.Series(np.round(seconds.to_numpy(float) * 1e6).astype("timedelta64[us]"))


def _as_shown(cells: pa.Array) -> pa.Array:
    """Return whole numbers as integers, and the 5.1 of a 32-bit float as 5.1 and not 5.0999999."""
    if not pa.types.is_floating(cells.type):
        return cells
    numbers = np.asarray(cells.drop_null())
    if len(numbers) and ((np.floor(numbers) == numbers) & (np.abs(numbers) < 2**63)).all():
        return cells.cast(pa.int64(), safe=False)
    if pa.types.is_float32(cells.type):
        return cells.cast(pa.large_string()).cast(pa.float64())
    return cells
