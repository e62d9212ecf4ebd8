"""Bringing new numbers into the unit that their column had in training."""

import pandas as pd

from heldout.data.reading.reading import Notation, unit_of
from heldout.errors import InputError, quote

MANY_VALUES = 10
"""So many distinct values show the size of a column."""
OUTGROWTH = 3
"""New values may be so many times the largest of training, and still be in its scale."""
LIKE_A_CODE = 999
"""A value of this size says nothing of the scale of the others."""


def in_unit_of_training(
    cells: pd.Series, written: str | None, trained: str | None, largest: float | None
) -> pd.Series:
    """Return numbers as training would have held them, or raise ``InputError``.

    ``written`` and ``trained`` are their notations here and in training, and ``largest`` the size
    of training's largest value. A CSV's 20% is read as 20, and a workbook's as 0.2.
    """
    if not cells.count():
        return cells
    unit, trained_unit = _unit(written), _unit(trained)
    if unit and trained_unit and unit != trained_unit:
        raise InputError(
            f"Column {quote(cells.name)} was in {trained_unit} in training, and here is in {unit}. "
            "Write it as it was in training."
        )
    here, then = _hundred_percent(written), _hundred_percent(trained)
    if here == then:
        return cells
    factor = then / here if here and then else _factor(cells, here, then, largest)
    return cells if factor == 1 else (cells * factor).round(14)


def sizes_in_other_scale(trained: str | None, largest: float | None) -> tuple[float, float] | None:
    """Return the sizes, above one and up to the other, at which plain numbers may be rescaled."""
    then = _hundred_percent(trained)
    if then is None:
        return None
    most = OUTGROWTH * (then if largest is None else largest)
    return (0.0, min(1.0, most / 100)) if then == 100 else (max(1.0, most), float(LIKE_A_CODE))


def _unit(notation: str | None) -> str | None:
    return "%" if notation == Notation.PERCENT_FORMAT else unit_of(notation)


def _hundred_percent(notation: str | None) -> float | None:
    """Return the number that 100% is read as, or None if the notation is no percentage."""
    if _unit(notation) != "%":
        return None
    return 1 if notation == Notation.PERCENT_FORMAT else 100


def _factor(
    cells: pd.Series, here: float | None, then: float | None, largest: float | None
) -> float:
    """Return the factor where one side has plain numbers, which are percentages or fractions.

    Their size beside the other side's must agree with custom, by which fractions end at 1.
    """
    size = float(cells.abs().where(cells.abs() < LIKE_A_CODE, 0).max())
    largest = then if largest is None else largest
    if size == 0 or (largest is None and here == 1):
        return 1
    if largest is not None:
        as_fraction, as_percent = ((then or plain) / (here or plain) for plain in (1, 100))
        by_custom = as_fraction if (largest if here else size) <= 1 else as_percent
        smaller, larger = sorted((as_fraction, as_percent))
        by_size = larger if size * larger <= OUTGROWTH * largest else smaller
        are_many = cells.nunique() >= MANY_VALUES
        if here == 100:  # training's 1.5 may be 1.5% or 150%
            is_clear = by_size == by_custom and (are_many or not 1 < largest <= 10)
        elif by_size == 1 or (by_custom == 1 and not here and not are_many):
            return 1
        else:
            is_clear = by_size == by_custom and (are_many or bool(here))
        if is_clear:
            return by_size
    if here:
        raise InputError(
            f"Column {quote(cells.name)} is in % here. In training it had plain numbers, which may "
            "be percentages or fractions of 1. Write it as it was in training."
        )
    raise InputError(
        f"Column {quote(cells.name)} was in % in training. Here it has plain numbers, which may be "
        "percentages or fractions of 1. Write it with the sign %."
    )
