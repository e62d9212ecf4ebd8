"""Named sets of columns, which compete as models do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from heldout.data.features import Features, as_features, has_mixed_names, take_columns
from heldout.data.input_spec import learn_schema
from heldout.errors import InputError
from heldout.fitting.procedure import Procedure
from heldout.learners.foreign import ForeignLearner


class OnlyColumns(TransformerMixin, BaseEstimator):
    """Keeps some columns: by their labels for a frame, and by their positions otherwise."""

    def __init__(self, columns: list[Any]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Features:
        return take_columns(as_features(X), self.columns)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def on_feature_set(estimator: Any, columns: Sequence[Any] | None) -> Any:
    """Put the estimator behind a step that keeps these columns, if there are any."""
    if columns is None:
        return estimator
    return Pipeline([("columns", OnlyColumns(list(columns))), ("model", estimator)])


def with_text_names(procedure: Procedure, X: Features) -> Procedure:
    """Give scikit-learn's estimators the columns under names that are all text, if it must be."""
    if procedure.takes_encoded_rows or not has_mixed_names(X):
        return procedure
    assert isinstance(procedure.learner, ForeignLearner)
    if not type(procedure.learner.estimator).__module__.startswith("sklearn."):
        return procedure
    return replace(procedure, feature_set=tuple(map(str, procedure.feature_set or X.columns)))


def name_on_set(model: str, label: str | None) -> str:
    return model if label is None else f"{model}[{label}]"


def crossed(
    procedures: dict[str, Procedure], sets: Mapping[str, Sequence[Any]], X: Features
) -> dict[str, Procedure]:
    """Give each procedure each set, under the name ``model[set]``."""
    if not isinstance(sets, Mapping) or not sets:
        raise InputError(
            f"feature_sets must be a dict from a name to a list of columns, not {sets!r}."
        )
    schema, on_sets = learn_schema(X[:1]), {}
    for label, wanted in sets.items():
        columns: list[Any] = schema.positions(wanted)
        if isinstance(X, pd.DataFrame):
            labels = X.columns[columns].tolist()
            columns = [each if type(each) is int else str(each) for each in labels]
        for name, procedure in procedures.items():
            on_sets[name_on_set(name, label)] = replace(procedure, feature_set=tuple(columns))
    return on_sets
