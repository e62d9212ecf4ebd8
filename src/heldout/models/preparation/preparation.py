"""All steps of a preparation, in their order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.dataset.columns import Schema
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features
from heldout.errors import InputError, check_choice, check_share, check_whole, unknown
from heldout.models.preparation.cleaning import Cleaner
from heldout.models.preparation.resampling import RESAMPLERS, rebalance
from heldout.models.preparation.scaling import SCALERS, Fences, Scaler, sparse_scaler
from heldout.models.preparation.selection import (
    REDUCERS,
    SELECTORS,
    Subset,
    reduce_features,
    select_features,
)


@dataclass(frozen=True)
class Steps:
    """The settings of ``Prepared``, which explains them."""

    columns: Any
    impute: str
    min_frequency: int
    max_categories: int
    outliers: str | None
    scale: str | None
    select: int | float | None
    select_by: str
    reduce: int | float | None
    reduce_by: str
    resample: str | None
    random_state: Any

    def __post_init__(self) -> None:
        check_choice("impute", self.impute, ("median", "mean"))
        check_whole("min_frequency", self.min_frequency, 1)
        check_whole("max_categories", self.max_categories, 2)
        check_choice("outliers", self.outliers, (None, "clip", "remove"))
        check_choice("scale", self.scale, (None, *SCALERS))
        check_choice("select_by", self.select_by, SELECTORS)
        check_choice("reduce_by", self.reduce_by, REDUCERS)
        check_choice("resample", self.resample, (None, *RESAMPLERS))
        for name, amount in (("select", self.select), ("reduce", self.reduce)):
            if isinstance(amount, float):
                check_share(f"{name}, as a share,", amount)
            elif amount is not None:
                check_whole(name, amount, 1)


@dataclass
class Preparation:
    """Fitted steps. They work on rows that a schema has encoded."""

    transformers: list[Any]
    names: np.ndarray
    selected: list[str] | None = None

    def transform(self, matrix: Features) -> Features:
        for transformer in self.transformers:
            matrix = transformer.transform(matrix)
        return matrix

    def frame(self, matrix: np.ndarray) -> Features:
        distinct = len(set(self.names)) == len(self.names)
        return pd.DataFrame(matrix, columns=self.names, copy=False) if distinct else matrix

    def _add(self, transformer: Any, data: Dataset) -> Dataset:
        self.transformers.append(transformer)
        return replace(data, X=transformer.transform(data.X))


def column_positions(wanted: Any, names: list[str]) -> np.ndarray:
    if wanted is None:
        return np.arange(len(names))
    if isinstance(wanted, str) or not len(wanted):
        raise InputError(f"columns must be a list of at least one column, not {wanted!r}.")
    place = {name: j for j, name in enumerate(names)}
    place |= {str(j): j for j in range(len(names)) if str(j) not in place}
    for name in wanted:
        if str(name) not in place:
            raise unknown("column", name, names)
    return np.array(list(dict.fromkeys(place[str(name)] for name in wanted)))


def prepare(steps: Steps, schema: Schema, data: Dataset, seed: int) -> tuple[Preparation, Dataset]:
    """Fit the steps, and give the training rows as the model should see them."""
    fitted, columns = Preparation([], np.array(schema.names, dtype=object)), schema.columns
    if steps.columns is not None:
        used = column_positions(steps.columns, schema.names)
        data = fitted._add(Subset(used), data)
        fitted.names, columns = fitted.names[used], tuple(columns[j] for j in used)

    if sparse.issparse(data.X):
        if steps.outliers is not None or not np.isfinite(data.X.data).all():
            raise InputError("Outliers and missing cells are not treated in a sparse matrix.")
        if steps.scale is not None:
            data = fitted._add(sparse_scaler(steps.scale, data.X), data)
    else:
        cleaner = Cleaner(steps.impute, steps.min_frequency, steps.max_categories)
        data = replace(data, X=cleaner.fit_transform(data, columns, seed))
        fitted.transformers.append(cleaner)
        fitted.names = cleaner.names
        if steps.outliers == "clip":
            data = fitted._add(Fences.learn(data.X, cleaner.continuous), data)
        elif steps.outliers == "remove":
            data = data.take(Fences.learn(data.X, cleaner.continuous).inliers(data.X, data.target))
        if steps.scale is not None:
            data = fitted._add(Scaler.learn(steps.scale, data.X, cleaner.continuous), data)

    if steps.select is not None:
        subset = select_features(data, steps.select, steps.select_by, seed)
        data, fitted.names = fitted._add(subset, data), fitted.names[subset.columns]
        fitted.selected = fitted.names.tolist()
    if steps.reduce is not None and len(fitted.names) > 1:
        reducer, fitted.names = reduce_features(
            data.X, fitted.names, steps.reduce, steps.reduce_by, seed
        )
        data = fitted._add(reducer, data)
    return fitted, data if steps.resample is None else rebalance(data, steps.resample, seed)
