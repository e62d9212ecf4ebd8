"""One column of training: its kind, levels and extent, and how its cells become numbers.

A rare level could point to a person if a report named it, so such levels are pooled.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from heldout.data.features import Features
from heldout.data.reading.column_types import DECLARED_BOOLEANS
from heldout.data.reading.zones import instants, times_of, zones_of
from heldout.data.text import is_text
from heldout.errors import InputError, quote
from heldout.tasks.target import other_spelling, spelling

ColumnKind = Literal["number", "category", "boolean", "date", "text"]

UNSEEN = -1.0
"""The code of a category that the schema does not know."""
MICROSECONDS_A_DAY = 86_400e6

FEWEST_ROWS = 5
SMALLEST_SHARE = 0.05
RARE = "(rare)"
"""The level that stands for all rare ones of a column."""

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


@dataclass(frozen=True)
class Extent:
    """What training knows of a column's encoded values. The bounds are rounded, and name no row."""

    largest: float | None = None
    """The size of the largest value, which tells percentages from fractions."""
    limits: tuple[float, float] | None = None
    """A value beyond these is too far from training to predict from, and counts as a gap."""
    gap_codes: tuple[float, ...] = ()
    """The values, such as -9999, that training had for a gap."""

    def is_far(self, values: np.ndarray) -> np.ndarray:
        """Return which values lie beyond the limits, other than the codes for a gap."""
        if self.limits is None:
            return np.zeros(len(values), dtype=bool)
        lowest, highest = self.limits
        return ((values < lowest) | (values > highest)) & ~np.isin(values, self.gap_codes)

    def is_gap(self, values: np.ndarray) -> np.ndarray:
        """Return which values are far, or codes for a gap."""
        return self.is_far(values) | np.isin(values, self.gap_codes)


@dataclass(frozen=True)
class Column:
    name: str
    kind: ColumnKind
    levels: tuple[str, ...] = ()
    zones: tuple[str, ...] | None = None
    """The time zone of its dates, in which case they are encoded in UTC. With none, or with several
    offsets, each is encoded as its own clock shows it. None is for a model that knows only UTC."""
    empty: bool = False
    """Whether it had no value in training, so that it does not matter what new rows have."""
    rare: tuple[int, ...] = ()
    """A checksum of each level that is too rare to be named. If there is any, the last level is
    ``RARE``, which stands for these and for every level that training did not have."""
    extent: Extent = field(default_factory=Extent)
    unused: bool = False
    """Whether the model does without it. It still helps to recognise a training row."""

    @property
    def zone(self) -> str | None:
        """The zone whose clock gives the month, weekday and hour of an encoded date."""
        return self.zones[0] if self.zones is not None and len(self.zones) == 1 else None

    @property
    def categorical(self) -> bool:
        return self.kind in ("category", "boolean")

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def codes_by_spelling(self) -> dict[str, int]:
        """The levels, and what other programs make of them: 2.0 of 2, and TRUE or 1 of yes."""
        truths = [DECLARED_BOOLEANS.get(level.lower()) for level in self.levels]
        spellings = {other_spelling(level): code for level, code in self.codes.items()}
        if None not in truths and len(set(truths)) == len(truths):
            for word, truth in DECLARED_BOOLEANS.items():
                if truth in truths:
                    cases = word, word.title(), word.upper()
                    spellings |= dict.fromkeys(cases, truths.index(truth))
        return spellings | self.codes

    @property
    def code_of_others(self) -> float:
        """The code of a value that is none of the levels."""
        return len(self.levels) - 1 if self.rare else UNSEEN

    def code_of(self, level: str) -> float:
        return self.codes_by_spelling.get(level, self.code_of_others)

    def knows(self, level: str) -> bool:
        """Whether training had this level, be it a rare one."""
        spellings = level, other_spelling(level)
        return any(each in self.codes or _checksum(each) in self._rare for each in spellings)

    @cached_property
    def _rare(self) -> frozenset[int]:
        return frozenset(self.rare)


def learn_column(name: str, cells: pd.Series) -> Column:
    if is_text(cells):
        return Column(name, "text")
    if isinstance(cells.dtype, pd.CategoricalDtype):
        present = cells.cat.remove_unused_categories().cat.categories.tolist()
        return Column(name, "category", tuple(dict.fromkeys(map(spelling, present))))
    held = pd.api.types.infer_dtype(cells) if cells.dtype == object else None
    if cells.dtype.kind in "iufm" or held in _NUMBERS:
        return Column(name, "number")
    if holds_dates(cells):
        return Column(name, "date", zones=zones_of(cells))
    if cells.dtype.kind == "b" or held == "boolean":
        return Column(name, "boolean", ("False", "True"))
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {quote(name)} holds complex numbers.")
    levels = {spelling(value) for value in _factorize(cells, name)[1]}
    return Column(name, "category", tuple(sorted(levels)))


def holds_dates(cells: pd.Series) -> bool:
    if cells.dtype == object:
        return pd.api.types.infer_dtype(cells) in {"date", "datetime", "datetime64"}
    return cells.dtype.kind == "M" or str(cells.dtype) in ("period[D]", "period[M]")


def encode_column(cells: pd.Series, column: Column) -> np.ndarray:
    if column.kind == "text":
        return np.where(_factorize(cells, column.name)[0] < 0, np.nan, 1.0)
    if column.categorical:
        codes, distinct = _factorize(cells, column.name)
        known = [column.code_of(spelling(value)) for value in distinct]
        return np.array([*known, np.nan])[codes]
    if column.kind == "number" and cells.dtype.kind in "iufb":
        return finite_floats(cells)
    if column.kind == "number" and cells.dtype.kind == "m":
        return finite_floats(cells.dt.total_seconds())
    if column.kind == "date" and holds_dates(cells):
        return _days(cells, column)
    if column.kind == "number":
        parsed = pd.to_numeric(cells.astype(object), errors="coerce")
    else:
        parsed = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    unreadable = (parsed.isna() & cells.notna()).to_numpy()
    if unreadable.any():
        row = int(unreadable.argmax())
        raise InputError(
            f"Column {quote(column.name)} held {column.kind}s in training, but row "
            f"{cells.index[row]} holds {quote(cells.iloc[row])}. Correct it, or leave it empty."
        )
    return finite_floats(parsed) if column.kind == "number" else _days(parsed, column)


def finite_floats(X: Features) -> np.ndarray:
    """Return numbers as floats, with NaN for infinity."""
    if isinstance(X, pd.DataFrame | pd.Series):
        matrix = X.to_numpy(dtype=float, na_value=np.nan)
    elif isinstance(X, np.ndarray):
        matrix = np.asarray(X, dtype=float)
    else:
        return X.astype(float)
    infinite = np.isinf(matrix)
    return np.where(infinite, np.nan, matrix) if infinite.any() else matrix


def _days(dates: pd.Series, column: Column) -> np.ndarray:
    times = times_of(dates)
    if column.zones is None:
        moments = instants(times)
    else:
        moments = times["clock"] if column.zone is None else instants(times, column.zone)
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / MICROSECONDS_A_DAY)


def _factorize(cells: pd.Series, name: str) -> tuple[np.ndarray, list[Any]]:
    try:
        codes, distinct = cells.array.factorize()
    except (TypeError, NotImplementedError):
        raise InputError(
            f"Column {quote(name)} holds lists or records, not single values. "
            "Spread it over several columns, or leave it out."
        ) from None
    return codes, distinct.tolist()


def is_category(columns: Sequence[Column]) -> np.ndarray:
    """Which of the columns hold categories or booleans."""
    return np.array([column.categorical for column in columns], dtype=bool)


def with_rare_levels_pooled(column: Column, cells: pd.Series, groups: np.ndarray | None) -> Column:
    """Return a column of categories with one level, ``RARE``, in place of its rare ones."""
    if column.kind != "category":
        return column
    codes = np.nan_to_num(encode_column(cells, column), nan=-1).astype(int)
    is_rare = are_rare(codes, len(column.levels), groups)
    if not is_rare.any():
        return column
    levels = np.array(column.levels, dtype=object)
    named = [level for level in levels[~is_rare] if level != RARE]
    checksums = sorted(map(_checksum, levels[is_rare]))
    return replace(column, levels=(*named, RARE), rare=tuple(checksums))


def are_rare(codes: np.ndarray, n_values: int, groups: np.ndarray | None = None) -> np.ndarray:
    """Return for each value whether under five rows hold it, and under a twentieth of all rows.

    ``codes`` numbers each row's value from 0, with -1 for a gap. The rows of one group count as
    one, since a value that only one patient has names that patient, however many visits there are.
    The share lets a table of a dozen rows keep its levels.
    """
    n_units = len(codes)
    if groups is not None:
        _, groups = np.unique(groups, return_inverse=True)
        n_units = int(groups.max(initial=0)) + 1
        codes = np.unique(codes.astype(np.int64) * n_units + groups) // n_units
    counts = np.bincount(codes[codes >= 0], minlength=n_values)
    return counts < fewest_to_name(n_units)


def fewest_to_name(n_rows: int) -> float:
    """Return how many of so many rows must hold a value before it is named."""
    return min(FEWEST_ROWS, SMALLEST_SHARE * n_rows)


def _checksum(level: str) -> int:
    """Return 16 bits, which tell most new levels from a rare one, and cannot give its text back."""
    return zlib.crc32(level.encode(errors="replace")) & 0xFFFF
