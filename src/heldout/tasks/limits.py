"""The least and the most that a number to predict can be, as far as its values show."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.tasks.target import MAX_CODES

FEWEST_ROWS_AT_A_LIMIT, LEAST_SHARE_AT_A_LIMIT = 5, 0.01
FEWEST_ROWS_TO_SEE_A_WHOLE = 30
WHOLES = (1.0, 100.0)
"""The most that a share and a percentage can be."""


@dataclass(frozen=True)
class Limits:
    """An end that is None is open."""

    lower: float | None = None
    upper: float | None = None

    def __post_init__(self) -> None:
        if not self.ends[0] <= self.ends[1]:
            raise ValueError("The lower limit must not be above the upper one")

    @property
    def ends(self) -> tuple[float, float]:
        return (
            -np.inf if self.lower is None else self.lower,
            np.inf if self.upper is None else self.upper,
        )

    def hold(self, values: Any) -> np.ndarray:
        return np.clip(values, *self.ends)


def limits_of(values: np.ndarray, *, in_time: bool) -> Limits | None:
    """Return the limits that the values of a target show, or None if they show none.

    A quantity that never changes its sign keeps it. Any other end counts as a limit only where
    rows pile up at it, or where it is that of a share or of a scale of ratings. A series may grow
    beyond those two, so ``in_time`` they do not count.
    """
    mirrored = _upper_limit(-values, in_time=in_time)
    lower = None if mirrored is None else 0.0 - mirrored
    limits = Limits(lower, _upper_limit(values, in_time=in_time))
    return None if limits == Limits() else limits


def _upper_limit(values: np.ndarray, *, in_time: bool) -> float | None:
    distinct, counts = np.unique(values, return_counts=True)
    largest = float(distinct[-1])
    is_common = counts[-1] >= max(FEWEST_ROWS_AT_A_LIMIT, LEAST_SHARE_AT_A_LIMIT * len(values))
    if is_common and len(distinct) > 1:
        is_scale = len(distinct) <= MAX_CODES and (np.diff(distinct) == 1).all()
        if counts[-1] > 2 * counts[-4:-1].max() or (is_scale and not in_time):
            return largest
    if largest <= 0:
        return 0.0
    if not in_time and distinct[0] >= 0 and len(values) >= FEWEST_ROWS_TO_SEE_A_WHOLE:
        return next((whole for whole in WHOLES if _are_parts_of(whole, values)), None)
    return None


def _are_parts_of(whole: float, values: np.ndarray) -> bool:
    """Whether they fill the range up to the whole or crowd below it, as weights in kg would not."""
    shares = values / whole
    fill_the_range = shares.min() < 0.1 and shares.max() > 0.9
    crowd = np.count_nonzero(shares > 0.97) >= max(FEWEST_ROWS_AT_A_LIMIT, 0.01 * len(shares))
    return bool(shares.max() <= 1 and (fill_the_range or crowd))
