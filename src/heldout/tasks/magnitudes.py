"""The sizes of numbers that can be computed with.

The interval of a squared error takes the variance of its variance, which is an eighth power of the
target. Floats end near 1e308, so that is safe from 1e-30 to 1e30.
"""

import numpy as np
import pandas as pd

from heldout.errors import InputError

LARGEST, SMALLEST = 1e30, 1e-30
OUTWEIGHS = 1e15
"""Added to a weight that is so many times larger, another is lost in rounding."""
LEAST_SHARE = 1e-60
"""Of the largest weight. Smaller ones are raised to it, so that their powers are not zero."""


def check_not_huge(numbers: np.ndarray, rows: pd.Index, subject: str) -> None:
    if np.abs(numbers).max(initial=0) > LARGEST:
        row = np.abs(numbers).argmax()
        raise InputError(
            f"{subject} holds {numbers[row]:g} in row {rows[row]}, which is too large to compute "
            f"with: the limit is {LARGEST:g}. Correct that row, or use a larger unit."
        )


def check_not_tiny(numbers: np.ndarray, rows: pd.Index, subject: str) -> None:
    if 0 < np.abs(numbers).max(initial=0) < SMALLEST:
        row = np.abs(numbers).argmax()
        raise InputError(
            f"{subject} is too small to compute with: its largest value, in row {rows[row]}, is "
            f"{numbers[row]:g}, and the limit is {SMALLEST:g}. Use a smaller unit."
        )


def check_not_outweighed(weights: np.ndarray, rows: pd.Index, subject: str) -> None:
    """Refuse weights of which a few are so far above the rest that most rows count for nothing."""
    descending = -np.sort(-weights[weights > 0])
    heavier_half = descending[: len(descending) // 2 + 1]
    steps_down = np.flatnonzero(heavier_half[:-1] / OUTWEIGHS > heavier_half[1:])
    if len(steps_down):
        row = weights.argmax()
        raise InputError(
            f"{subject} holds the weight {weights[row]:g} in row {rows[row]}, while most rows have "
            f"at most {descending[steps_down[0] + 1]:g} and would count for nothing. Correct that "
            "row, or remove the others."
        )


def with_mean_of_one(weights: np.ndarray) -> np.ndarray:
    """Rescale positive weights, whose sum may be more than a float holds."""
    shares = np.ldexp(weights, -np.frexp(weights.max())[1])  # a power of two loses no digit
    shares = np.maximum(shares, LEAST_SHARE)
    return shares / shares.mean()
