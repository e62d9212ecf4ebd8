"""Giving a user's estimator new rows whose categorical columns have the levels of training."""

from typing import Any

import msgspec
import numpy as np
import pandas as pd

from heldout.dataset.column import Column, encode_column
from heldout.dataset.features import Features
from heldout.tasks.target import spelling


class Categories(msgspec.Struct, frozen=True):
    """The type of one column of training. An estimator may go by its codes."""

    position: int
    levels: list[bool | int | float | str]
    ordered: bool


def categories_in(X: Features) -> list[Categories]:
    found = []
    for position, dtype in enumerate(X.dtypes if isinstance(X, pd.DataFrame) else ()):
        levels: list[Any] = dtype.categories.tolist() if dtype == "category" else []
        if levels and all(isinstance(level, int | float | str) for level in levels):
            found.append(Categories(position, levels, bool(dtype.ordered)))
    return found


def with_categories(X: Features, categories: list[Categories], *, keeps_new: bool) -> Features:
    """Restore the types. A level that training lacked comes after the others, or is a gap."""
    if not categories or not isinstance(X, pd.DataFrame):
        return X
    X = X.copy(deep=False)
    for each in (each for each in categories if each.position < X.shape[1]):
        cells = X.iloc[:, each.position]
        if cells.dtype == "category" and cells.cat.categories.tolist() == each.levels:
            continue
        known = Column("", "category", tuple(map(spelling, each.levels)))
        codes = encode_column(cells, known)
        is_new, levels = codes < 0, list(each.levels)
        if keeps_new and is_new.any():
            new_codes, new_levels = pd.factorize(cells[is_new].astype(object))
            codes[is_new] = len(levels) + new_codes
            levels += new_levels.tolist()
        codes = np.nan_to_num(codes, nan=-1).astype(int)
        X.isetitem(each.position, pd.Categorical.from_codes(codes, levels, each.ordered))
    return X
