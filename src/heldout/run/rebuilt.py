"""Stand-ins for the values that skops would lose or change, from which loading builds them again.

skops cannot write pandas' types. It empties a deque, makes a number of an ``IntEnum``, and writes
the keys of a dict as text, so that ``False`` comes back as ``True``.
"""

import copy
import io
import pickle
from collections import deque
from collections.abc import Callable
from enum import Enum
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy import stats

Recipe = tuple[Any, ...]
"""A kind of value, which is a key of ``BUILDERS``, and then the parts to build it from."""
DISTRIBUTIONS = (stats.rv_continuous, stats.rv_discrete)


class Rebuilt:
    """skops stores it as the call ``Rebuilt(kind, *parts)``, which returns the value itself."""

    recipe: Recipe

    def __new__(cls, kind: str, *parts: Any) -> Any:
        return BUILDERS[kind](*parts)

    def __reduce__(self) -> tuple[type, Recipe]:
        return Rebuilt, self.recipe


def with_stand_ins(value: Any) -> Any:
    """A deep copy with a ``Rebuilt`` in the place of each such value, wherever it is held.

    Only pickle reaches into every object, so it makes the copy. Its bytes never leave this call.
    """
    code: list[Any] = []  # classes and functions, which pickle would look up by their names

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | Recipe | None:
            if isinstance(part, type | FunctionType):
                code.append(part)
                return len(code) - 1
            return _recipe(part)

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int | Recipe) -> Any:
            if isinstance(key, int):
                return code[key]
            stand_in = object.__new__(Rebuilt)
            stand_in.recipe = key
            return stand_in

    buffer = io.BytesIO()
    Writer(buffer).dump(value)
    buffer.seek(0)
    return Reader(buffer).load()


def _recipe(value: Any) -> Recipe | None:
    """None for a value that skops stores as it is. Raises ``TypeError`` if it cannot be stored."""
    kind, package = type(value), type(value).__module__.partition(".")[0]
    if isinstance(value, dict) and not _has_plain_keys(value):
        empty = copy.copy(value)
        empty.clear()
        return "dict", empty, list(value.items())
    if isinstance(value, Enum):
        return "member", kind, value.value
    if isinstance(value, deque) and kind is deque:
        return "deque", list(value), value.maxlen
    if isinstance(value, stats.distributions.rv_frozen):
        is_stock = type(getattr(stats, value.dist.name, None)) is type(value.dist)
        return ("distribution", value.dist.name, value.args, value.kwds) if is_stock else None
    if package == "pandas":
        return _recipe_of_pandas(value)
    comes_back_as_base = isinstance(value, int | float | str | deque)
    if package == "pyarrow" or (comes_back_as_base and package not in ("builtins", "numpy")):
        raise TypeError(f"a {kind.__name__} cannot be stored")
    return None


def _has_plain_keys(mapping: dict[Any, Any]) -> bool:
    is_text = all(isinstance(key, str) for key in mapping)
    return is_text or all(type(key) is int or isinstance(key, np.integer) for key in mapping)


def _recipe_of_pandas(value: Any) -> Recipe:
    if value is pd.NA or value is pd.NaT:
        return "gap", str(value)
    match value:
        case pd.DataFrame():
            return "frame", [_cells(each) for _, each in value.items()], value.index, value.columns
        case pd.Series():
            return "series", _cells(value), value.index, value.name
        case pd.MultiIndex():
            return "levels", list(value.levels), list(value.codes), list(value.names)
        case pd.Index():
            return "index", _cells(value), value.name, getattr(value, "freqstr", None)
        case pd.Categorical():
            return "categorical", value.codes, value.dtype
        case pd.CategoricalDtype():
            return "categories", value.categories, value.ordered
        case ExtensionArray():
            return "array", list(value), value.dtype
        case pd.api.extensions.ExtensionDtype():
            return "dtype", str(value)
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
        case pd.Timestamp():
            return "time", value.to_datetime64(), None if value.tz is None else str(value.tz)
        case pd.Timedelta():
            return "duration", value.to_timedelta64()
    raise TypeError(f"a {type(value).__name__} of pandas cannot be stored")


def _cells(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _dict(empty: dict[Any, Any], items: list[tuple[Any, Any]]) -> dict[Any, Any]:
    for key, value in items:
        empty[key] = value
    return empty


def _member(kind: type, value: Any) -> Enum:
    if not issubclass(kind, Enum):
        raise TypeError(f"{kind.__name__} is no enumeration")
    return kind(value)


def _distribution(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    family = getattr(stats, name)
    if not isinstance(family, DISTRIBUTIONS):
        raise TypeError(f"{name} is no distribution")
    return family(*args, **keywords)


def _frame(cells: list[Any], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    by_position = {j: _series(each, index, None) for j, each in enumerate(cells)}
    return pd.DataFrame(by_position, index=index).set_axis(columns, axis=1)


def _series(cells: Any, index: pd.Index, name: Any) -> pd.Series:
    return pd.Series(cells, index, dtype=cells.dtype, name=name)


def _index(cells: Any, name: Any, frequency: str | None) -> pd.Index:
    if frequency is not None:
        kind = pd.DatetimeIndex if cells.dtype.kind == "M" else pd.TimedeltaIndex
        return kind(cells, freq=frequency, name=name)
    return pd.Index(cells, dtype=cells.dtype, name=name, tupleize_cols=False)


def _time(instant: np.datetime64, zone: str | None) -> pd.Timestamp:
    return (
        pd.Timestamp(instant) if zone is None else pd.Timestamp(instant, tz="UTC").tz_convert(zone)
    )


BUILDERS: dict[str, Callable[..., Any]] = {
    "dict": _dict,
    "member": _member,
    "deque": deque,
    "distribution": _distribution,
    "gap": lambda text: pd.NaT if text == "NaT" else pd.NA,
    "frame": _frame,
    "series": _series,
    "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": _index,
    "categorical": lambda codes, dtype: pd.Categorical.from_codes(codes, dtype=dtype),
    "categories": pd.CategoricalDtype,
    "array": pd.array,
    "dtype": pd.api.types.pandas_dtype,
    "interval": pd.Interval,
    "time": _time,
    "duration": pd.Timedelta,
}
"""Their keys and their parts are in the stored format."""
