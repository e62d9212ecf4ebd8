"""Cells as text, before anything is known of headers or types."""

import datetime
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Grid:
    columns: list[pa.Array]
    rows: np.ndarray
    """The number of each row in the file."""
    uneven: Mapping[int, int] = field(default_factory=dict)
    """The rows with too few or too many cells, and how many they have."""
    stored: frozenset[int] = frozenset()
    """The columns in which the file itself stored numbers, so that a point is a decimal point."""
    decimal: str | None = "."
    """What 1.234 and 1,234 mean if nothing else in the file tells."""


def each_column(work: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
    """Like ``map``, on as many threads as Arrow has: its kernels run side by side."""
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return list(threads.map(work, *columns))


def grid_of(columns: Iterable[Iterable[Any]], rows: Iterable[int]) -> Grid:
    """From the values that a workbook or JSON stores."""
    values = [list(column) for column in columns]
    stored = frozenset(j for j, column in enumerate(values) if float in set(map(type, column)))
    texts = [pa.array(map(_written, column), pa.large_string()) for column in values]
    return Grid(texts, np.fromiter(rows, int), stored=stored)


def _written(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    return "" if value is None else str(value)
