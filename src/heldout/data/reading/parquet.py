"""Reads Parquet files."""

import json
import uuid
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.data.reading.content import (
    FEWER_ROWS,
    MAX_CELL_BYTES,
    check_growth,
    check_width,
    max_bytes,
    max_unpacked_bytes,
)
from heldout.data.reading.grid import Grid
from heldout.errors import InputError, describe, quote

_PANDAS_INDEX = "__index_level_"
_BYTES_PER_NUMBER = 4


def read_parquet(content: bytes) -> tuple[list[str], Grid]:
    """Return the names and the columns, without an unnamed index that pandas saved."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        check_width(file.metadata.num_columns)
        _check_unpacked_size(file, len(content))
        table = file.read()
    except MemoryError:
        raise  # Arrow's is an ArrowException too, but says nothing of the file
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"It is damaged ({describe(error)}).") from error
    kept = [j for j, name in enumerate(table.column_names) if not name.startswith(_PANDAS_INDEX)]
    table = table.select(kept)
    uuids = {column.path for column in file.schema if column.logical_type.type == "UUID"}
    columns = [
        _as_plain(column.combine_chunks(), field, is_uuid=field.name in uuids)
        for column, field in zip(table.columns, table.schema, strict=True)
    ]
    return table.column_names, Grid(columns, np.arange(1, len(table) + 1))


def _check_unpacked_size(file: pq.ParquetFile, file_bytes: int) -> None:
    """Refuse a file that unpacks to too much, before it is held in memory.

    A repeated text is stored once, so the metadata gives no size for it. Text is measured by
    reading it in batches, each small enough for the longest cells that the metadata allows.
    """
    stored_bytes, longest_row = 0, 0
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        row_bytes = 0
        for chunk in map(group.column, range(group.num_columns)):
            stored_bytes += max(chunk.total_uncompressed_size, chunk.num_values * _BYTES_PER_NUMBER)
            if chunk.physical_type.endswith("BYTE_ARRAY"):
                row_bytes += min(chunk.total_uncompressed_size, MAX_CELL_BYTES)
        longest_row = max(longest_row, row_bytes)
    check_growth(stored_bytes, file_bytes, FEWER_ROWS)

    limit = min(max_unpacked_bytes(file_bytes), max_bytes())
    if longest_row * file.metadata.num_rows <= limit:
        return
    names = [
        field.name
        for field in file.schema_arrow
        if not pa.types.is_primitive(field.type) and not pa.types.is_dictionary(field.type)
    ]
    text_bytes = 0
    for batch in file.iter_batches(max(1, limit // longest_row), columns=names):
        text_bytes += batch.nbytes
        if text_bytes > limit:
            sizes = [column.nbytes for column in batch.columns]
            largest = batch.schema.names[int(np.argmax(sizes))]
            check_growth(text_bytes, file_bytes, f"Save it without the column {quote(largest)}.")


def _as_plain(cells: pa.Array, field: pa.Field, is_uuid: bool) -> pa.Array:
    """Return periods as their first moments, intervals as categories, and fixed bytes as text."""
    # Arrow gives an extension type only once a library has registered it, and else its metadata.
    metadata = field.metadata or {}
    extension = metadata.get(b"ARROW:extension:name", b"").decode()
    parameters = metadata.get(b"ARROW:extension:metadata", b"")
    if isinstance(cells.type, pa.ExtensionType):
        parameters = cells.type.__arrow_ext_serialize__()
    if isinstance(cells.type, pa.BaseExtensionType):
        extension, cells = cells.type.extension_name, cells.storage

    if extension == "pandas.period":
        ordinals = np.asarray(cells.fill_null(pd.NaT.value))
        periods = pd.PeriodIndex.from_ordinals(ordinals, freq=json.loads(parameters)["freq"])
        return pa.array(periods.to_timestamp())
    if extension == "pandas.interval":
        return _intervals_as_categories(cells, json.loads(parameters)["closed"])
    if pa.types.is_fixed_size_binary(cells.type):
        return _bytes_as_text(cells.to_pylist(), is_uuid or extension == "arrow.uuid")
    return cells


def _intervals_as_categories(cells: pa.StructArray, closed: str) -> pa.Array:
    """Return intervals in rising order, and spelled as pandas writes them to CSV."""
    left, right = (ends.to_pandas() for ends in cells.drop_null().flatten())
    codes, distinct = pd.IntervalIndex.from_arrays(left, right, closed).factorize(sort=True)
    by_row = np.full(len(cells), -1)
    by_row[np.asarray(cells.is_valid())] = codes
    levels = pa.array(map(str, distinct), pa.large_string())
    return pa.DictionaryArray.from_arrays(by_row, levels, mask=by_row < 0)


def _bytes_as_text(values: list[Any], is_uuid: bool) -> pa.Array:
    """Spell a UUID as usual, ASCII as itself, and other bytes in hexadecimal after ``\\x``."""
    joined = b"".join(filter(None, values))
    if is_uuid:
        texts = [value and str(uuid.UUID(bytes=value)) for value in values]
    elif joined.isascii() and joined.decode().isprintable():
        texts = values
    else:
        texts = [value and f"\\x{value.hex()}" for value in values]
    return pa.array(texts, pa.large_string())
