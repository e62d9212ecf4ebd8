"""The type of each feature column, and the one numeric form that our estimators work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from heldout.dataset.features import Features, has_names
from heldout.dataset.target import other_spelling, spelling
from heldout.dataset.text import TermCounts, count_terms, holds_sentences
from heldout.errors import DECLARED_TYPES, InputError, quote, quoted, unknown

ColumnKind = Literal["number", "category", "boolean", "date", "text"]

UNSEEN = -1.0
"""The code of a category that the schema does not know."""
MICROSECONDS_A_DAY = 86_400e6

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


@dataclass(frozen=True)
class Column:
    name: str
    kind: ColumnKind
    levels: tuple[str, ...] = ()

    @property
    def categorical(self) -> bool:
        return self.kind in ("category", "boolean")

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def code_of(self, level: str) -> float:
        code = self.codes.get(level)
        return self.codes.get(other_spelling(level), UNSEEN) if code is None else code


@dataclass(frozen=True)
class Schema:
    """The columns that a model was trained on."""

    listed: tuple[Column, ...]
    named: bool
    """Whether the columns had names of their own, by which new data is then matched."""
    unlisted: int = 0
    """The width of a matrix of numbers, whose columns may be too many to list."""

    @property
    def width(self) -> int:
        return len(self.listed) or self.unlisted

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.listed or tuple(Column(name, "number") for name in self.names)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.listed] or _numbered(self.unlisted)

    @cached_property
    def text_names(self) -> list[str]:
        return [column.name for column in self.listed if column.kind == "text"]

    def take(self, positions: Sequence[int]) -> "Schema":
        """The schema of the columns at these positions."""
        return Schema(tuple(self.columns[j] for j in positions), self.named)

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
        """New rows as floats: numbers, days since 1970, or category codes.

        A missing or infinite cell becomes NaN, and an unknown category ``UNSEEN``. A text becomes
        1, and ``count_terms`` has its words.
        """
        X = self.select(X)
        if _all_numbers(X) and all(column.kind == "number" for column in self.listed):
            return _floats(X)
        matrix = np.empty(X.shape, order="F")
        for j, (_, cells) in enumerate(pd.DataFrame(X).items()):
            matrix[:, j] = _encode_column(cells, self.columns[j])
        return matrix

    def count_terms(self, X: Features, min_cells: int = 1) -> dict[str, TermCounts]:
        """The terms of each text column, if at least so many of its cells hold them."""
        if not self.text_names:
            return {}
        columns = dict(zip(self.names, pd.DataFrame(self.select(X)).items(), strict=True))
        return {name: count_terms(columns[name][1], min_cells) for name in self.text_names}

    def select(self, X: Features) -> Features:
        """The training columns of ``X``, in training order."""
        if self.named and isinstance(X, pd.DataFrame):
            given = {str(name): name for name in X.columns.tolist()}
            if list(given) == self.names:
                return X
            absent = [name for name in self.names if name not in given]
            if absent:
                raise InputError(f"The new rows lack {quoted(absent)}, which the model needs.")
            return X[[given[name] for name in self.names]]
        if X.shape[1] != self.width:
            raise InputError(
                f"X has {X.shape[1]} features, but the model is expecting "
                f"{self.width} features as input."
            )
        return X

    def to_dict(self) -> dict[str, Any]:
        """The form that a stored tree has."""
        columns = [{"name": c.name, "kind": c.kind, "levels": list(c.levels)} for c in self.columns]
        return {"named": self.named, "columns": columns}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Schema":
        columns = (Column(c["name"], c["kind"], tuple(c["levels"])) for c in stored["columns"])
        return cls(tuple(columns), stored["named"])


def learn_schema(X: Features) -> Schema:
    """The name and kind of each column, and the levels of each category."""
    named = has_names(X)
    names = [str(name) for name in X.columns.tolist()] if named else None
    if _all_numbers(X):
        return schema_of_numbers(X.shape[1], names)
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    cells = (column for _, column in frame.items())
    return Schema(tuple(map(_learn_column, names or _numbered(X.shape[1]), cells)), named)


def text_columns(X: Features) -> list[str]:
    """The names of the columns that hold sentences, found without learning the others."""
    if _all_numbers(X):
        return []
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    names = map(str, frame.columns) if has_names(X) else _numbered(X.shape[1])
    return [
        name for name, (_, cells) in zip(names, frame.items(), strict=True) if _is_text(name, cells)
    ]


def schema_of_numbers(width: int, names: Sequence[str] | None) -> Schema:
    """The schema of columns that all hold numbers, with or without names."""
    if names is None:
        return Schema((), named=False, unlisted=width)
    return Schema(tuple(Column(name, "number") for name in names), named=True)


def is_category(columns: Sequence[Column]) -> np.ndarray:
    """Which of the columns hold categories or booleans."""
    return np.array([column.categorical for column in columns], dtype=bool)


def _numbered(width: int) -> list[str]:
    return [f"x{j}" for j in range(width)]


def _all_numbers(X: Features) -> bool:
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype]
    return all(dtype.kind in "iuf" for dtype in dtypes)


def _floats(X: Features) -> np.ndarray:
    if isinstance(X, pd.DataFrame | pd.Series):
        matrix = X.to_numpy(dtype=float, na_value=np.nan)
    elif isinstance(X, np.ndarray):
        matrix = np.asarray(X, dtype=float)
    else:
        return X.astype(float)
    infinite = np.isinf(matrix)
    return np.where(infinite, np.nan, matrix) if infinite.any() else matrix


def _is_text(name: str, cells: pd.Series) -> bool:
    declared = cells.attrs.get(DECLARED_TYPES, {}).get(name)
    if declared is not None:
        return bool(declared == "text")
    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    return cells.dtype.kind in "OU" and not is_categorical and holds_sentences(cells)


def _learn_column(name: str, cells: pd.Series) -> Column:
    if _is_text(name, cells):
        return Column(name, "text")
    if isinstance(cells.dtype, pd.CategoricalDtype):
        present = cells.cat.remove_unused_categories().cat.categories.tolist()
        return Column(name, "category", tuple(dict.fromkeys(map(spelling, present))))
    held = pd.api.types.infer_dtype(cells) if cells.dtype == object else None
    if cells.dtype.kind in "iufm" or held in _NUMBERS:
        return Column(name, "number")
    if cells.dtype.kind == "M" or held in {"date", "datetime", "datetime64"}:
        return Column(name, "date")
    if cells.dtype.kind == "b" or held == "boolean":
        return Column(name, "boolean", ("False", "True"))
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {quote(name)} holds complex numbers.")
    levels = {spelling(value) for value in _factorize(cells, name)[1]}
    return Column(name, "category", tuple(sorted(levels)))


def _factorize(cells: pd.Series, name: str) -> tuple[np.ndarray, list[Any]]:
    try:
        codes, distinct = cells.array.factorize()
    except (TypeError, NotImplementedError):
        raise InputError(
            f"Column {quote(name)} holds lists or records, not single values. "
            "Spread it over several columns, or leave it out."
        ) from None
    return codes, distinct.tolist()


def _encode_column(cells: pd.Series, column: Column) -> np.ndarray:
    if column.kind == "boolean" and cells.dtype.kind in "iuf":
        cells = cells.astype(object).replace({0: False, 1: True})
    if column.kind == "text":
        return np.where(_factorize(cells, column.name)[0] < 0, np.nan, 1.0)
    if column.categorical:
        codes, distinct = _factorize(cells, column.name)
        known = [column.code_of(spelling(value)) for value in distinct]
        return np.array([*known, np.nan])[codes]
    if column.kind == "number" and cells.dtype.kind in "iufb":
        return _floats(cells)
    if column.kind == "number" and cells.dtype.kind == "m":
        return _floats(cells.dt.total_seconds())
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
    if column.kind == "number":
        return _floats(parsed)
    instants = parsed.dt.tz_localize(None).to_numpy(dtype="datetime64[us]")
    return np.where(np.isnat(instants), np.nan, instants.astype(np.int64) / MICROSECONDS_A_DAY)
