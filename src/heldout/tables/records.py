"""Parquet and JSON Lines, which name their own columns."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.errors import InputError, describe
from heldout.tables.grid import Grid, grid_of
from heldout.tables.limits import check_size, check_width


def read_parquet(content: bytes) -> tuple[list[str], Grid]:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        check_width(file.metadata.num_columns)
        check_size(file.metadata.num_rows * file.metadata.num_columns * 4)
        table = file.read()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"It is damaged ({describe(error)}).") from error
    table = table.select(
        [j for j, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    )
    columns = [column.combine_chunks() for column in table.columns]
    return table.column_names, Grid(columns, np.arange(1, len(table) + 1))


def read_json(text: str) -> tuple[list[str], Grid]:
    """A record a line, or one list of records. A record inside another gives ``outer.inner``."""
    listed = text.lstrip().startswith("[")
    records = {}
    for number, line in enumerate(
        [text] if listed else text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1
    ):
        try:
            if line.strip():
                records[number] = json.loads(line)
        except (ValueError, RecursionError) as error:
            number = getattr(error, "lineno", 1) if listed else number
            raise InputError(
                f"Line {number:,} is not a whole JSON record. Write one record a line."
            ) from None
    if listed:
        records = dict(enumerate(records[1], 1))
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'Row {number:,} is not a record such as {{"age": 40}}.')
        records[number] = dict(_flat(record))
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    check_width(len(names))
    return names, grid_of(
        ([record.get(name) for record in records.values()] for name in names), records
    )


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
