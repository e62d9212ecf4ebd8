"""The plain values that a summary is made of, and their conversion to and from JSON."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")

# A number that may be undefined or unbounded: NaN in Python, and null in JSON. msgspec refuses null
# for a float, but leaves a type that it does not know, such as Real, to ``_read_number``.
if TYPE_CHECKING:
    Number: TypeAlias = float
else:
    Number = numbers.Real

Count = Annotated[int, msgspec.Meta(ge=0)]
PositiveCount = Annotated[int, msgspec.Meta(ge=1)]
Weight = Annotated[float, msgspec.Meta(ge=0)]
"""A number of rows, which weights and repeats may make fractional."""
Level = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Label = bool | int | str
"""A class, as the user spelled it."""
Setting = bool | int | float | str | None
"""The value of a model's setting. One of any other type is stored as its text."""


def as_json(value: Any) -> Any:
    """Return a copy made of JSON's own types, with None for NaN and infinity."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, msgspec.Struct):
        value = msgspec.to_builtins(value, enc_hook=as_json)
    elif is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return str(value)


def from_json(data: Any, expected: type[T]) -> T:
    """Convert JSON's own types to the expected one, or raise ``msgspec.ValidationError``."""
    return msgspec.convert(data, expected, dec_hook=_read_number)


def as_stored(value: T) -> T:
    """Return the value as it would be read back, so that a fresh run equals a loaded one."""
    return from_json(as_json(value), type(value))


def _read_number(_: type, value: Any) -> float:
    if value is None:
        return math.nan
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"Expected a number or null, got `{type(value).__name__}`")
    return float(value)
