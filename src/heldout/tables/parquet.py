"""Parquet files."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.errors import InputError, describe
from heldout.tables.grid import Grid
from heldout.tables.limits import check_size, check_width

PANDAS_INDEX = "__index_level_"


def read_parquet(content: bytes) -> tuple[list[str], Grid]:
    """Return the names and the columns, without an unnamed index that pandas saved."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        check_width(file.metadata.num_columns)
        check_size(file.metadata.num_rows * file.metadata.num_columns * 4)
        table = file.read()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"It is damaged ({describe(error)}).") from error
    kept = [j for j, name in enumerate(table.column_names) if not name.startswith(PANDAS_INDEX)]
    table = table.select(kept)
    columns = [column.combine_chunks() for column in table.columns]
    return table.column_names, Grid(columns, np.arange(1, len(table) + 1))
