"""The columns of training together, and the one numeric form that our estimators work on.

An exported model cannot tidy a text as the reader does. So it must also know the texts that are no
known spelling but might become one, and give no number for them.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from heldout.data.cells import named_columns
from heldout.data.column import Column, Extent, encode_column, finite_floats, learn_column
from heldout.data.features import (
    Features,
    as_frame,
    column_names,
    dtype_kinds,
    has_names,
    is_shuffled_range,
    numbered,
    take_columns,
)
from heldout.data.reading.names import INVISIBLE
from heldout.data.reading.reading import Reading
from heldout.data.reading.text_column import spellings_of_missing
from heldout.data.text import TermCounts, count_terms, is_text
from heldout.errors import InputError, unknown

LAST_CHARACTER = 0x2FA1D
"""No later one changes in Unicode's composed form, or is white space."""


class OrdinaryRow(dict[str, Any]):
    """One row's cells by name, each a usual number or the spelling of a known level."""


@dataclass(frozen=True)
class InputSpec:
    """The columns that a model was trained on."""

    listed: tuple[Column, ...]
    named: bool
    """Whether the columns had names of their own, by which new data is then matched."""
    unlisted: int = 0
    """The width of a matrix of numbers, whose columns may be too many to list."""
    reading: Reading = field(default_factory=Reading, hash=False)
    """How the text of the training rows was read, in the columns with a role too."""

    @property
    def width(self) -> int:
        return len(self.listed) or self.unlisted

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.listed or tuple(Column(name, "number") for name in self.names)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.listed] or numbered(self.unlisted)

    @cached_property
    def text_names(self) -> list[str]:
        return [column.name for column in self.listed if column.kind == "text"]

    @cached_property
    def in_use(self) -> "InputSpec":
        """The same, but with the unused columns as empty ones, which new rows need not have."""
        if not any(column.unused for column in self.listed):
            return self
        columns = (replace(column, empty=column.empty or column.unused) for column in self.listed)
        return replace(self, listed=tuple(columns))

    def described(self, reading: Reading, extents: Mapping[str, Extent]) -> "InputSpec":
        """Return it with how its text was read, and how far the values of its columns reach."""
        if not extents:
            return replace(self, reading=reading)
        columns = (
            replace(each, extent=extents.get(each.name, each.extent))
            if each.kind in ("number", "date")
            else each
            for each in self.columns
        )
        return InputSpec(tuple(columns), self.named, reading=reading)

    def take(self, positions: Sequence[int]) -> "InputSpec":
        """The schema of the columns at these positions."""
        return replace(self, listed=tuple(self.columns[j] for j in positions), unlisted=0)

    def positions(self, wanted: Any) -> list[int]:
        """Where the columns are that a user has listed, by name or by position."""
        if isinstance(wanted, str) or not hasattr(wanted, "__len__") or not len(wanted):
            raise InputError(f"columns must be a list of at least one column, not {wanted!r}.")
        position = {str(j): j for j in range(self.width)}
        position |= {name: j for j, name in enumerate(self.names)}
        for name in wanted:
            if str(name) not in position:
                raise unknown("column", name, self.names)
        return list(dict.fromkeys(position[str(name)] for name in wanted))

    def encode(self, X: Features) -> np.ndarray:
        """Typed rows as floats: numbers, days since 1970, or category codes.

        A missing, infinite or far cell becomes NaN, and an unknown category its column's
        ``code_of_others``. A text becomes 1, and ``count_terms`` has its words.
        """
        if isinstance(X, OrdinaryRow):
            return np.array([[_code(column, X.get(column.name)) for column in self.columns]], float)
        X = self.select(X)
        if _all_numbers(X) and all(column.kind == "number" for column in self.listed):
            return self._without_far_values(finite_floats(X))
        matrix = np.empty(X.shape, order="F")
        for j, (_, cells) in enumerate(pd.DataFrame(X).items()):
            matrix[:, j] = encode_column(cells, self.columns[j])
        return self._without_far_values(matrix)

    def _without_far_values(self, matrix: Features) -> Features:
        """Return the matrix itself if it has none, and otherwise a copy with gaps for them."""
        if not isinstance(matrix, np.ndarray) or not len(matrix) or not self.listed:
            return matrix
        lowest, highest = self._usual_values
        suspects = np.flatnonzero(((matrix < lowest) | (matrix > highest)).any(axis=0))
        if len(suspects):
            matrix = matrix.copy(order="K")
        for j in suspects:
            matrix[self.listed[j].extent.is_gap(matrix[:, j]), j] = np.nan
        return matrix

    @cached_property
    def _usual_values(self) -> np.ndarray:
        """For each column, two bounds between which no value is far or a code for a gap."""
        anything, nothing = (-np.inf, np.inf), (np.inf, -np.inf)
        extents = (column.extent for column in self.listed)
        return np.array(
            [nothing if each.gap_codes else each.limits or anything for each in extents]
        ).T

    def count_terms(self, X: Features, min_cells: int = 1) -> dict[str, TermCounts]:
        """The terms of each text column, if at least so many of its cells hold them."""
        if not self.text_names:
            return {}
        columns = dict(zip(self.names, pd.DataFrame(self.select(X)).items(), strict=True))
        return {name: count_terms(columns[name][1], min_cells) for name in self.text_names}

    def select(self, X: Features) -> Features:
        """The training columns of ``X``, in training order."""
        if self.named and isinstance(X, pd.DataFrame):
            if [str(name) for name in X.columns.tolist()] == self.names:
                return X
            unused = [column.name for column in self.listed if column.empty]
            return take_columns(X, self.names, optional=unused)
        if X.shape[1] != self.width:
            raise InputError(
                f"X has {X.shape[1]} features, but the model is expecting "
                f"{self.width} features as input."
            )
        if isinstance(X, pd.DataFrame) and is_shuffled_range(X.columns):
            return X.sort_index(axis=1)  # the numbers that pandas gives are names too
        return X

    def to_dict(self) -> dict[str, Any]:
        """The form that a stored tree has."""
        stored = {"named": self.named, "columns": list(map(_column_as_dict, self.columns))}
        if self.reading != Reading():
            stored["reading"] = _as_json(self.reading)
        return stored

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "InputSpec":
        columns = msgspec.convert(stored["columns"], tuple[Column, ...])
        return cls(
            columns, stored["named"], reading=msgspec.convert(stored.get("reading", {}), Reading)
        )


def learn_schema(X: Features) -> InputSpec:
    """The name and kind of each column of a typed table, and the levels of each category."""
    if not isinstance(X, pd.DataFrame) and _all_numbers(X):
        return schema_of_numbers(X.shape[1], None)
    names, frame = column_names(X), as_frame(X)
    if _all_numbers(X):
        schema = schema_of_numbers(len(names), names if has_names(X) else None)
    else:
        cells = (column for _, column in frame.items())
        schema = InputSpec(tuple(map(learn_column, names, cells)), has_names(X))
    empty = empty_columns(frame)
    if not empty:
        return schema
    columns = (replace(column, empty=j in empty) for j, column in enumerate(schema.columns))
    return InputSpec(tuple(columns), schema.named)


def empty_columns(frame: pd.DataFrame, rows: np.ndarray | None = None) -> set[int]:
    """The positions of the columns that have no value in these rows, or in any."""
    rows = np.arange(len(frame)) if rows is None else rows
    if not len(rows):
        return set()
    candidates = np.flatnonzero(frame.iloc[rows[:20]].isna().to_numpy().all(axis=0))
    return {j for j in candidates.tolist() if frame.iloc[:, j].isna().to_numpy()[rows].all()}


def text_columns(X: Features) -> list[str]:
    """The names of the columns that hold sentences, found without learning the others."""
    if _all_numbers(X):
        return []
    return [name for name, cells in named_columns(X).items() if is_text(cells)]


def schema_of_numbers(width: int, names: Sequence[str] | None) -> InputSpec:
    """The schema of columns that all hold numbers, with or without names."""
    if names is None:
        return InputSpec((), named=False, unlisted=width)
    return InputSpec(tuple(Column(name, "number") for name in names), named=True)


def _code(column: Column, cell: Any) -> float:
    if cell is None:
        return np.nan
    return column.code_of(cell) if column.categorical else cell


def _column_as_dict(column: Column) -> dict[str, Any]:
    plain = _as_json(Column(column.name, column.kind))
    return {
        key: value
        for key, value in _as_json(column).items()
        if key in ("name", "kind", "levels") or value != plain[key]
    }


def _as_json(value: Column | Reading) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(value))


def _all_numbers(X: Features) -> bool:
    return dtype_kinds(X) <= set("iuf")


def known_spellings(column: Column, spec: InputSpec) -> dict[str, float]:
    """Return the code of each text that is known, which is NaN for a gap."""
    gaps = spellings_of_missing(spec.reading.missing, spec.reading.not_missing)
    return dict.fromkeys(sorted(gaps), np.nan) | column.codes_by_spelling


def is_trimmed(column: Column) -> bool:
    """Whether spaces around a cell can be removed, since no level has any."""
    return all(level == level.strip(" ") for level in column.levels)


def untidy_characters(column: Column, spec: InputSpec) -> list[int]:
    """Return the code points that the reader removes, or may compose into a known spelling."""
    letters = set("".join(known_spellings(column, spec)))
    parts = {part for letter in letters for part in unicodedata.normalize("NFD", letter)[1:]}
    variants = {
        character
        for character, composed in _changed_characters().items()
        if character.isspace() or letters.issuperset(composed)
    }
    return sorted({*INVISIBLE, *map(ord, parts | variants)})


def untidy_patterns(column: Column) -> list[str]:
    """Return other marks of such a text, as patterns of SQL's ``LIKE``."""
    patterns = ["'%"] if is_trimmed(column) else ["'%", " %", "% "]
    if any(re.fullmatch(r"-?[\d.]+", level) for level in column.levels):
        patterns += ["%._%0", "%e+%"]  # as a database may write a number; 2.0 is known for 2
    return patterns


@cache
def _changed_characters() -> dict[str, str]:
    every = (chr(point) for point in range(LAST_CHARACTER + 1) if point != ord(" "))
    composed = ((each, unicodedata.normalize("NFC", each)) for each in every)
    return {each: form for each, form in composed if form != each or each.isspace()}
