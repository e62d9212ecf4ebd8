"""Named sets of columns, which compete as models do."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from heldout.dataset.columns import learn_schema
from heldout.dataset.features import Features, as_features
from heldout.errors import InputError, quoted
from heldout.models.preparation.preparation import column_positions


class OnlyColumns(TransformerMixin, BaseEstimator):
    """``columns`` are names for a frame, and positions otherwise."""

    def __init__(self, columns: list[Any]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fitted_ = True
        return self

    def transform(self, X: Any) -> Features:
        X = as_features(X)
        if not isinstance(X, pd.DataFrame):
            return X[:, self.columns]
        if absent := [name for name in self.columns if name not in X.columns]:
            raise InputError(f"The new rows lack {quoted(absent)}, which the model needs.")
        return X[self.columns]


def crossed(
    models: dict[str, Any], sets: Mapping[str, Sequence[Any]], X: Features
) -> dict[str, Any]:
    """Each model on each set, named ``model[set]``."""
    if not isinstance(sets, Mapping) or not sets:
        raise InputError(
            f"feature_sets must be a dict from a name to a list of columns, not {sets!r}."
        )
    names, candidates = learn_schema(X[:1]).names, {}
    for label, wanted in sets.items():
        positions = column_positions(wanted, names)
        columns = (X.columns[positions] if isinstance(X, pd.DataFrame) else positions).tolist()
        for name, model in models.items():
            candidates[f"{name}[{label}]"] = Pipeline(
                [("columns", OnlyColumns(columns)), ("model", model)]
            )
    return candidates
