"""Typed values as JSON and arrays, which is how summaries, models and finished jobs are stored.

A value is a dataclass or a msgspec ``Struct``. Whatever in it JSON cannot hold is attached beside
the JSON, which refers to it by its number. A value is plain if all its attachments are arrays.
"""

import io
import json
import math
import numbers
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeAlias, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")

UNREADABLE_ARCHIVE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    MemoryError,
    RuntimeError,
    ValueError,
)
"""What ``zipfile`` and ``numpy.load`` raise for a cut or edited file."""

Shape = tuple[int | None, ...]
"""None stands for any length."""
FORMAT = 3
"""Of all that is stored. ``run/upgrade.py`` reads the earlier ones."""

Count = Annotated[int, msgspec.Meta(ge=0)]
PositiveCount = Annotated[int, msgspec.Meta(ge=1)]
Weight = Annotated[float, msgspec.Meta(ge=0)]
"""A number of rows, which weights and repeats may make fractional."""
Level = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Label = bool | int | str
"""A class, as the user spelled it."""
Setting = bool | int | float | str | None
"""The value of a model's setting. One of any other type is stored as its text."""

# A number that may be undefined or unbounded: NaN in Python, and null in JSON. msgspec refuses null
# for a float, but leaves a type that it does not know, such as Real, to ``_read_number``.
if TYPE_CHECKING:
    Number: TypeAlias = float
else:
    Number = numbers.Real


class DamagedError(ValueError):
    """Stored data is not what it claims to be. The message says where."""


class AnyValue:
    """A field of no fixed type, such as a user's settings. Tuples and infinities survive in it."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def to_json(self, attachments: list[Any]) -> Any:
        return _tagged(self.value, attachments)

    @classmethod
    def from_json(cls, stored: Any, attachments: list[Any]) -> Self:
        return cls(_untagged(stored, attachments))


@dataclass(frozen=True)
class Packed:
    text: str
    attachments: list[Any]

    @property
    def is_plain(self) -> bool:
        return all(map(_is_plain_array, self.attachments))


def pack(value: Any) -> Packed:
    attachments: list[Any] = []

    def encode(part: Any) -> Any:
        if isinstance(part, AnyValue):
            return part.to_json(attachments)
        if isinstance(part, np.generic):
            return part.item()
        if isinstance(part, np.ndarray):
            return _attach(part, attachments)
        raise NotImplementedError

    # JSON has no infinity or NaN. Spelled as text, msgspec reads them back into a float field.
    lenient = json.dumps(msgspec.to_builtins(value, enc_hook=encode))
    return Packed(json.dumps(json.loads(lenient, parse_constant=str)), attachments)


def unpack(packed: Packed, kind: type[T]) -> T:
    """The value, once every field has been found and is of its declared type."""

    def decode(field_type: type, stored: Any) -> Any:
        if issubclass(field_type, AnyValue):
            return field_type.from_json(stored, packed.attachments)
        return _attachment(stored, packed.attachments)

    try:
        return msgspec.convert(json.loads(packed.text), kind, strict=False, dec_hook=decode)
    except (ValueError, RecursionError) as error:
        raise DamagedError(str(error)) from error


def is_plain(value: Any) -> bool:
    """Whether a value of no fixed type can be stored as JSON and arrays."""
    return pack(AnyValue(value)).is_plain


def arrays_as_bytes(arrays: list[np.ndarray]) -> bytes:
    """An ``.npz`` file of the arrays in their order."""
    buffer = io.BytesIO()
    np.savez(buffer, *arrays, allow_pickle=False)
    return buffer.getvalue()


def arrays_from_bytes(content: bytes) -> list[np.ndarray]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = [f"arr_{number}.npy" for number in range(len(archive.namelist()))]
            return [np.load(io.BytesIO(archive.read(name)), allow_pickle=False) for name in names]
    except UNREADABLE_ARCHIVE as error:
        raise DamagedError(f"its arrays cannot be read: {error}") from error


def _is_plain_array(value: Any) -> bool:
    return type(value) is np.ndarray and not value.dtype.hasobject


def _attach(value: Any, attachments: list[Any]) -> int:
    attachments.append(value)
    return len(attachments) - 1


def _attachment(number: Any, attachments: list[Any]) -> Any:
    if type(number) is not int or not 0 <= number < len(attachments):
        raise ValueError(f"there is no array number {number!r}")
    return attachments[number]


def _tagged(value: Any, attachments: list[Any]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is float and not np.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is list:
        return [_tagged(item, attachments) for item in value]
    if type(value) is tuple:
        return {"tuple": _tagged(list(value), attachments)}
    if type(value) is range:
        return {"range": [value.start, value.stop, value.step]}
    if type(value) is dict:
        return {"dict": _tagged([list(pair) for pair in value.items()], attachments)}
    return {"attached": _attach(value, attachments)}


def _untagged(stored: Any, attachments: list[Any]) -> Any:
    match stored:
        case list():
            return [_untagged(item, attachments) for item in stored]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(_untagged(items, attachments))
        case {"range": limits}:
            return range(*limits)
        case {"dict": pairs}:
            return dict(_untagged(pairs, attachments))
        case {"attached": number}:
            return _attachment(number, attachments)
        case dict():
            raise ValueError("a setting is of an unknown kind")
    return stored


def require(condition: bool | np.bool_, rule: str) -> None:
    if not condition:
        raise DamagedError(rule)


def require_numbers(name: str, array: np.ndarray, shape: Shape) -> None:
    """Refuse anything but an array of doubles of this shape, with no NaN."""
    _require_shape(name, array, shape)
    require(array.dtype == np.float64, f"{name} must hold doubles")
    require(not np.isnan(array).any(), f"{name} must hold no NaN")


def require_indices(name: str, array: np.ndarray, shape: Shape, end: int, start: int = 0) -> None:
    """Refuse anything but an array of this shape, of whole numbers in ``range(start, end)``."""
    _require_shape(name, array, shape)
    require(array.dtype in (np.int32, np.int64), f"{name} must hold whole numbers")
    inside = (array >= start) & (array < end)
    require(inside.all(), f"{name} must lie between {start} and {end - 1}")


def _require_shape(name: str, array: np.ndarray, shape: Shape) -> None:
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has the wrong shape, {array.shape}")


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


def as_setting(value: Any) -> Setting:
    """A setting in the form in which it is shown and written as JSON."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    return value if value is None or isinstance(value, bool | int | float | str) else str(value)
