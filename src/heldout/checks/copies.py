"""Copies of a row count as one: they stay on one side of each split, and add no certainty."""

from dataclasses import replace

import numpy as np

from heldout.checks.survey import Survey
from heldout.dataset.dataset import Dataset

FEW_COPIES = 0.02
"""A share of the rows. Fewer change neither a score nor its interval."""
FEWEST_DISTINCT_ROWS = 10


def with_copies_together(data: Dataset, least_share: float = FEW_COPIES) -> Dataset:
    """Return the data with each set of copies as a group, if that share of its rows have a copy.

    Declared groups or times already say which rows belong together.
    """
    if data.roles.groups is not None or data.roles.order is not None:
        return data
    survey = Survey(data)
    if not survey.has_equal_rows:
        return data
    sizes = np.bincount(survey.copies)
    share = sizes[sizes > 1].sum() / len(data)
    if share == 0 or share < least_share or len(sizes) < FEWEST_DISTINCT_ROWS:
        return data
    return data if survey.copies_are_chance else as_sets_of_copies(data, survey.copies)


def as_sets_of_copies(data: Dataset, copies: np.ndarray) -> Dataset:
    return replace(data, roles=replace(data.roles, groups=copies, of_copies=True))
