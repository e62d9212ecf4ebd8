"""Checks of a stored model's arrays, so that an edited file gives a message and never a crash."""

import numpy as np

from heldout.plain_data import DamagedError

Shape = tuple[int | None, ...]
"""None stands for any length."""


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
