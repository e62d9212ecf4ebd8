"""A fitted estimator's labels, probabilities and scores, in the target's order of classes."""

from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network
from sklearn.frozen import FrozenEstimator

from heldout.dataset.features import Features
from heldout.errors import InputError, quote
from heldout.foreign.details import unwrap
from heldout.foreign.parts import is_ours
from heldout.tasks.target import Predicted, Target, spread_columns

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


def predict(estimator: Any, X: Features, target: Target) -> Predicted:
    """Predict in the classes of ``target``. One that the estimator never saw gets probability 0."""
    if is_ours(estimator) and hasattr(estimator, "_predicted"):
        return estimator._predicted(X, target)
    if target.task.predicts == ("pred",):
        return Predicted(_finite(np.asarray(estimator.predict(X), dtype=float), X, "predictions"))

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
            return Predicted(_likeliest(proba, seen), proba)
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


def _likeliest(proba: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Ties go to the first class in the estimator's own order, as they do in its ``predict``."""
    return seen[proba[:, seen].argmax(axis=1)]


def _scores_pairs(estimator: Any, n_classes: int) -> bool:
    *_, final = unwrap(estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator)
    return n_classes > 2 and getattr(final, "decision_function_shape", None) == "ovo"


def _one_a_row(values: np.ndarray, X: Features) -> np.ndarray:
    if values.size != X.shape[0]:
        raise InputError(f"It made {values.size:,} predictions for {X.shape[0]:,} rows.")
    return values.ravel()


def _finite(values: np.ndarray, X: Features, what: str) -> np.ndarray:
    if not np.isfinite(values).all():
        raise InputError(f"Its {what} hold NaN or infinity.")
    return _one_a_row(values, X)
