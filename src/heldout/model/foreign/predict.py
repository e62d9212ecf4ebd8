"""Asking a user's fitted estimator: what it predicts, what it chose, and how large it is."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator

from heldout.data.column import Column, encode_column
from heldout.data.features import Features
from heldout.errors import InputError, quote
from heldout.inference.study import FitDetails
from heldout.model.foreign import private
from heldout.model.foreign.parts import Wrapper, is_ours, library_name, steps_of
from heldout.plain_data import Setting, as_setting
from heldout.tasks.target import Predicted, Target, spelling, spread_columns

PREDICT_THE_LIKELIEST = (
    ensemble.BaggingClassifier,
    ensemble.ExtraTreesClassifier,
    ensemble.HistGradientBoostingClassifier,
    ensemble.RandomForestClassifier,
    linear_model.LogisticRegression,
    naive_bayes.GaussianNB,
    neighbors.KNeighborsClassifier,
    neural_network.MLPClassifier,
)
"""Exactly these types need not be asked twice: their label follows from their probabilities."""

FITTED_NUMBERS = ("support_vectors_", "coef_", "coefs_", "theta_", "feature_log_prob_")


class Categories(msgspec.Struct, frozen=True):
    """The type of one column of training. An estimator may go by its codes."""

    position: int
    levels: list[bool | int | float | str]
    ordered: bool


def predict(estimator: Any, X: Features, target: Target) -> Predicted:
    """Predict in the classes of ``target``. One that the estimator never saw gets probability 0."""
    if is_ours(estimator) and hasattr(estimator, "_predicted"):
        return estimator._predicted(X, target)
    if target.task.predicts == ("pred",):
        numbers = np.asarray(estimator.predict(X), dtype=float)
        if not np.isfinite(numbers).all():
            raise InputError("Its predictions hold NaN or infinity.")
        return Predicted(_one_a_row(numbers, X))

    seen = target.encode(np.asarray(getattr(estimator, "classes_", target.classes)))
    if (seen < 0).any():
        unknown = quote(estimator.classes_[seen.argmin()])
        raise InputError(f"It knows the class {unknown}, which is not a class of the target.")
    proba = score = None
    if hasattr(estimator, "predict_proba"):
        proba = spread_columns(np.asarray(estimator.predict_proba(X), float), seen, target, 0)
        if not (np.abs(proba.sum(axis=1) - 1) < 1e-3).all():
            raise InputError("Its probabilities hold NaN, or do not add up to 1.")
        if type(estimator) in PREDICT_THE_LIKELIEST:
            # Ties go to the first class in the estimator's own order, as in its ``predict``.
            return Predicted(seen[proba[:, seen].argmax(axis=1)], proba)
    elif hasattr(estimator, "decision_function") and not _scores_pairs(estimator, len(seen)):
        score = np.asarray(estimator.decision_function(X), dtype=float)
        if score.ndim == 1:
            score = np.column_stack([-score, score])
        if np.isnan(score).any():
            raise InputError("Its decision scores hold NaN.")
        score = spread_columns(score, seen, target, -np.inf)
    labels = _one_a_row(np.asarray(estimator.predict(X)), X)
    pred = target.encode(labels)
    if (pred < 0).any():
        raise InputError(
            f"It predicted {quote(labels[pred.argmin()])}, which is not a class of the target."
        )
    return Predicted(pred, proba, score)


def _scores_pairs(estimator: Any, n_classes: int) -> bool:
    *_, final = unwrap(estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator)
    return n_classes > 2 and getattr(final, "decision_function_shape", None) == "ovo"


def _one_a_row(values: np.ndarray, X: Features) -> np.ndarray:
    if values.size != X.shape[0]:
        raise InputError(f"It made {values.size:,} predictions for {X.shape[0]:,} rows.")
    return values.ravel()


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


def unwrap(fitted: Any) -> Iterator[Any]:
    """Yield the estimator, then each one that it wraps, down to the one that predicts."""
    while fitted is not None:
        yield fitted
        fitted = _inside(fitted)


def details(fitted: Any) -> FitDetails:
    """Gather the settings that searches chose, and the size of the estimator that predicts."""
    settings: dict[str, Setting] = {}
    for layer in unwrap(fitted):
        if isinstance(layer, Wrapper):
            own = layer._details()
            return replace(own, settings=settings | own.settings)
        if isinstance(layer, private.BaseSearchCV):
            for path, value in layer.best_params_.items():
                settings[without_wrappers(path)] = as_setting(value)
    leaves = int(layer.get_n_leaves()) if _is_tree(layer) else None
    return FitDetails(settings, leaves=leaves, size=_size(layer) or None)


def without_wrappers(path: str) -> str:
    """Shorten the path of a parameter for display: ``model__C`` becomes ``C``."""
    return re.sub(r"^((model|regressor)__)+", "", path)


def _inside(fitted: Any) -> Any:
    if isinstance(fitted, Wrapper):
        return fitted._innermost()
    if isinstance(fitted, private.BaseSearchCV):
        return fitted.best_estimator_
    if isinstance(fitted, TransformedTargetRegressor):
        return fitted.regressor_
    return steps[-1] if (steps := steps_of(fitted)) else None


def _is_tree(fitted: Any) -> bool:
    return library_name(fitted) is not None and hasattr(fitted, "get_n_leaves")


def _size(fitted: Any) -> int:
    """Count nodes, coefficients or stored cells; 0 for a kind of model that is not known here."""
    if isinstance(fitted, FrozenEstimator):
        return _size(fitted.estimator)
    attributes = getattr(fitted, "__dict__", {})
    if library_name(fitted) is None:
        coefficients = attributes.get("coef_")
        return coefficients.size if isinstance(coefficients, np.ndarray) else 0
    if _is_tree(fitted):
        return 2 * int(fitted.get_n_leaves()) - 1
    if "estimators_" in attributes:
        members = attributes["estimators_"]
        return sum(map(_size, members.ravel() if isinstance(members, np.ndarray) else members))
    if rounds := private.boosted_trees(fitted):
        return sum(len(nodes) for trees in rounds for nodes in trees)
    for name in FITTED_NUMBERS:
        if name in attributes:
            arrays = attributes[name] if isinstance(attributes[name], list) else [attributes[name]]
            return int(sum(map(np.size, arrays)))
    rows = private.neighbour_rows(fitted)
    return 0 if rows is None else int(rows.size)
