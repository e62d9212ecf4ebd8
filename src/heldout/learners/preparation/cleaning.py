"""Learning how to turn typed columns with gaps into a complete matrix of named numbers."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from heldout.data.column import Column, is_category
from heldout.data.dataset import Dataset
from heldout.learners.preparation.from_the_target import encode_by_target
from heldout.model.cleaning import (
    Cleaning,
    OneHot,
    dates_among,
    slots,
    with_date_columns,
    with_date_parts,
)

FEW_LEVELS = 8
"""A category with more also gets the mean target of each, so that one cut can part many levels."""


@dataclass(frozen=True, eq=False)
class Cleaned:
    """A learned cleaning, and what it makes of the training rows."""

    step: Cleaning
    matrix: np.ndarray
    names: list[str]
    continuous: np.ndarray
    """Which columns of the matrix are not just 0 and 1."""


def learn_cleaning(
    data: Dataset, impute: str, min_frequency: int, max_categories: int, seed: int
) -> Cleaned:
    """Learn the cleaning of encoded rows. Only target means depend on the seed."""
    assert data.schema is not None
    dates, zones = dates_among(data.schema.columns)
    columns = with_date_columns(data.schema.columns)
    values = with_date_parts(data.X, dates, zones)
    categorical = is_category(columns)
    numbers = np.flatnonzero(~categorical)
    flagged = numbers[np.isnan(values[:, numbers]).any(axis=0)]

    one_hot, many_valued = [], []
    flag_names = [f"{columns[j].name} is missing" for j in flagged]
    for j in np.flatnonzero(categorical).tolist():
        n_levels = len(columns[j].levels)
        counts = np.bincount(slots(values[:, j], n_levels), minlength=n_levels + 2)
        if np.count_nonzero(counts[:n_levels] >= min_frequency) > max_categories:
            many_valued.append(j)
        else:
            encoding, names = _one_hot(j, columns[j], counts, min_frequency)
            one_hot.append(encoding)
            flag_names += names
    by_target = encode_by_target(many_valued, columns, replace(data, X=values), seed)
    number_names = [columns[j].name for j in numbers]
    number_names += [name for each in by_target for name in each.names]

    all_names = number_names + flag_names
    step = Cleaning(
        dates=dates,
        zones=zones,
        numbers=numbers,
        fills=_fills(values[:, numbers], impute),
        flagged=flagged,
        target_means=[each.means for each in by_target],
        one_hot=one_hot,
        kept=np.arange(len(all_names)),
    )
    assembled = step.assemble(values, [each.training_values for each in by_target])
    step = structs.replace(step, kept=_informative(assembled))
    kept_names = [all_names[j] for j in step.kept]
    return Cleaned(step, step.keep(assembled), kept_names, step.kept < len(number_names))


def _one_hot(
    source: int, column: Column, counts: np.ndarray, min_frequency: int
) -> tuple[OneHot, list[str]]:
    """Give each frequent level a column. Rare ones share one, which also serves unseen levels."""
    frequent = counts >= min_frequency
    n_levels = len(column.levels)
    names = [f"{column.name} = {column.levels[k]}" for k in np.flatnonzero(frequent[:n_levels])]
    if frequent[n_levels]:
        names.append(f"{column.name} is missing")
    output_of_others = -1
    if counts[~frequent].any():
        output_of_others = len(names)
        names.append(f"{column.name} is rare")
    output_of_slot = np.where(frequent, np.cumsum(frequent) - 1, output_of_others)
    return OneHot(source, output_of_slot, len(names)), names


def _fills(numbers: np.ndarray, impute: str) -> np.ndarray:
    """Each column's mean or median. An empty column gets 0, and is then dropped as constant."""
    present = np.maximum(1, (~np.isnan(numbers)).sum(axis=0))
    if impute == "mean":
        return np.nansum(numbers, axis=0) / present
    ordered, each = np.sort(numbers, axis=0), np.arange(numbers.shape[1])
    return np.nan_to_num(ordered[(present - 1) // 2, each] / 2 + ordered[present // 2, each] / 2)


def _informative(matrix: np.ndarray) -> np.ndarray:
    """Find the columns that are neither constant nor an earlier column in other units.

    Such twins have the same standardised projection on any direction, which finds them without
    comparing every pair. One column is kept regardless, so that the model has an input.
    """
    extent = np.ptp(matrix, axis=0)
    varying = np.flatnonzero(extent > 0)
    if len(varying) < 2:
        return varying if len(varying) else np.arange(min(1, matrix.shape[1]))
    centred = matrix - matrix.mean(axis=0)
    centred /= np.where(extent > 0, extent, 1)  # so that no square overflows or vanishes
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    direction = np.random.default_rng(0).standard_normal(len(matrix))
    with np.errstate(all="ignore"):
        projections = np.abs(direction @ centred)[varying] / lengths[varying]

    keep = np.ones(len(varying), dtype=bool)
    first_alike = _first_equal(projections)
    for place in np.flatnonzero(first_alike != np.arange(len(varying))):
        later, earlier = varying[place], varying[first_alike[place]]
        product = abs(centred[:, later] @ centred[:, earlier])
        are_twins = product > (1 - 1e-12) * lengths[later] * lengths[earlier]
        keep[place] = not are_twins
    return varying[keep]


def _first_equal(values: np.ndarray) -> np.ndarray:
    """For each value, the position of the first that equals it but for rounding."""
    order = np.argsort(values)
    equals_the_last = np.diff(values[order], prepend=-1) < 1e-11
    run = np.empty(len(values), dtype=int)
    run[order] = np.cumsum(~equals_the_last)
    _, first_of_run, run = np.unique(run, return_index=True, return_inverse=True)
    return first_of_run[run]


@dataclass(frozen=True, eq=False)
class Derived:
    """The step that appends the columns, or None if there are none; and the training rows."""

    step: Cleaning | None
    matrix: np.ndarray
    is_category: np.ndarray


def derive_columns(data: Dataset, seed: int) -> Derived:
    """Append to encoded rows the parts of each date, and target means."""
    assert data.schema is not None
    dates, zones = dates_among(data.schema.columns)
    columns = with_date_columns(data.schema.columns)
    values = with_date_parts(data.X, dates, zones)
    categorical = is_category(columns)
    many_valued = [
        j
        for j in np.flatnonzero(categorical).tolist()
        if len(columns[j].levels) > FEW_LEVELS and len(np.unique(values[:, j])) > FEW_LEVELS
    ]
    by_target = encode_by_target(many_valued, columns, replace(data, X=values), seed)
    if not (len(dates) or by_target):
        return Derived(None, values, categorical)
    matrix = np.hstack([values, *(each.training_values for each in by_target)])
    step = Cleaning(
        dates=dates,
        zones=zones,
        numbers=np.arange(len(columns)),
        fills=None,
        flagged=np.zeros(0, dtype=int),
        target_means=[each.means for each in by_target],
        one_hot=[],
        kept=np.arange(matrix.shape[1]),
    )
    return Derived(step, matrix, np.pad(categorical, (0, matrix.shape[1] - len(columns))))
