"""Predictions for rows that are put together from the cells of two real rows.

Importance, effects and Shapley values all ask for many such rows. The real rows are encoded once,
and the new ones are made from their codes.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.data.dataset import Dataset
from heldout.data.features import Features, take_columns
from heldout.data.input_spec import InputSpec
from heldout.data.text import TermCounts, count_terms
from heldout.model.model import Blend, Model
from heldout.tasks.target import Predicted, Target, concatenate

CELLS_AT_ONCE = 200_000

Prepare = Callable[[np.ndarray, np.ndarray, np.ndarray], Features]
"""From rows, donors and sets of columns to what a predictor takes."""


class Recombiner:
    """Rows are numbered through all the tables, which have the columns of training in order."""

    def __init__(self, model: Model, tables: Sequence[Features], target: Target) -> None:
        self.model, self.target = model, target
        self.width = tables[0].shape[1]
        self._cells_a_row = 1 if sparse.issparse(tables[0]) else self.width
        self._encoded: dict[tuple[InputSpec, bytes], tuple[Features, dict[str, TermCounts]]] = {}
        self._prepare = self._preparer(model, tables, np.arange(self.width))

    def predict(self, rows: np.ndarray, donors: np.ndarray, sets: np.ndarray) -> Predicted:
        """Predict each row with its donor's cells in a set of columns, for one set after another.

        ``sets`` has a row of booleans for each set, with one for each column.
        """
        step = max(1, CELLS_AT_ONCE // (len(rows) * self._cells_a_row))
        batches = (sets[first : first + step] for first in range(0, len(sets), step))
        prepared = (self._prepare(rows, donors, batch) for batch in batches)
        return concatenate([self.model.predict_prepared(each, self.target) for each in prepared])

    def as_they_are(self, rows: np.ndarray) -> Predicted:
        return self.predict(rows, rows, np.zeros((1, self.width), dtype=bool))

    def _preparer(self, model: Model, tables: Sequence[Features], columns: np.ndarray) -> Prepare:
        """``columns`` has the position of each of the tables' columns in the whole table."""
        if model.feature_set is not None:
            columns = columns[_positions(tables[0], model.feature_set)]
            tables = [take_columns(table, model.feature_set) for table in tables]
        if isinstance(model.predictor, Blend):
            members = [self._preparer(member, tables, columns) for member in model.parts]
            return lambda *swaps: [prepare(*swaps) for prepare in members]
        if model.schema is None:
            return partial(_swapped, _joined(tables), columns)
        schema, preparation = model.schema, model.preparation
        if schema.named:
            columns = columns[_positions(tables[0], schema.names)]
        key = schema, columns.tobytes()
        if key not in self._encoded:
            self._encoded[key] = _encode(schema, tables)
        matrix, texts = self._encoded[key]
        text_columns = {name: columns[schema.names.index(name)] for name in texts}

        def prepare(rows: np.ndarray, donors: np.ndarray, sets: np.ndarray) -> Features:
            swapped = _swapped(matrix, columns, rows, donors, sets)
            if preparation is None:
                return swapped
            sources = {name: _sources(rows, donors, sets[:, j]) for name, j in text_columns.items()}
            return preparation.transform(swapped, {n: texts[n].take(sources[n]) for n in texts})

        return prepare


def features_for(model: Model, data: Dataset) -> Features:
    """Return a dataset's table as this model takes it: typed, unless it is a user's own."""
    return data.as_given().X if model.schema is None else data.X


def used_columns(model: Model, X: Features) -> list[int]:
    """Return the positions of the columns of training that the model may read."""
    positions = columns_taken(model, X)
    if model.schema is not None:
        positions = positions[[not column.empty for column in model.schema.columns]]
    return sorted(positions.tolist())


def columns_taken(model: Model, X: Features) -> np.ndarray:
    """Return the position of each column that the model takes, in the order of its schema."""
    positions = np.arange(X.shape[1])
    if model.feature_set is not None:
        positions = positions[_positions(X, model.feature_set)]
        X = take_columns(X, model.feature_set)
    if model.schema is not None and model.schema.named:
        positions = positions[_positions(X, model.schema.names)]
    return positions


def one_each(columns: Sequence[int] | np.ndarray, width: int) -> np.ndarray:
    """Return a set for each of these columns, which holds only that column."""
    return np.asarray(columns)[:, None] == np.arange(width)


def _positions(X: Features, labels: Sequence[int | str]) -> list[int]:
    if not isinstance(X, pd.DataFrame):
        return list(map(int, labels))
    position = {str(label): j for j, label in enumerate(X.columns.tolist())}
    return [position[str(label)] for label in labels]


def _encode(
    schema: InputSpec, tables: Sequence[Features]
) -> tuple[Features, dict[str, TermCounts]]:
    """Each table is encoded by itself, since their columns may be stored in different types."""
    texts = {}
    for name in schema.text_names:
        j = schema.names.index(name)
        cells = [pd.DataFrame(schema.select(table)).iloc[:, j].astype(object) for table in tables]
        texts[name] = count_terms(pd.concat(cells))
    return _joined([schema.encode(table) for table in tables]), texts


def _joined(tables: Sequence[Features]) -> Features:
    first = tables[0]
    if len(tables) == 1:
        return first
    if not isinstance(first, pd.DataFrame):
        return np.vstack(tables)
    joined = pd.concat(tables, ignore_index=True)
    for j, dtype in enumerate(first.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):  # an estimator may go by the codes
            cells = joined.iloc[:, j].astype(object)
            levels = dtype.categories.append(pd.Index(cells.dropna().unique())).unique()
            joined.isetitem(j, pd.Categorical(cells, levels.infer_objects(), dtype.ordered))
    return joined


def _swapped(
    X: Features, columns: np.ndarray, rows: np.ndarray, donors: np.ndarray, sets: np.ndarray
) -> Features:
    sets = sets[:, columns]
    if isinstance(X, pd.DataFrame):
        cells = (
            column.take(_sources(rows, donors, is_swapped)).reset_index(drop=True)
            for (_, column), is_swapped in zip(X.items(), sets.T, strict=True)
        )
        return pd.DataFrame(dict(enumerate(cells))).set_axis(X.columns, axis=1)
    own, donated = X[rows], X[donors]
    if sparse.issparse(X):
        masks = (sparse.diags(is_swapped, dtype=X.dtype) for is_swapped in sets)
        return sparse.vstack([own - own @ mask + donated @ mask for mask in masks], "csr")
    return np.where(sets[:, None, :], donated, own).reshape(-1, X.shape[1])


def _sources(rows: np.ndarray, donors: np.ndarray, is_swapped: np.ndarray) -> np.ndarray:
    """Return the row that each cell of one column comes from, set after set."""
    return np.where(is_swapped[:, None], donors, rows).ravel()
