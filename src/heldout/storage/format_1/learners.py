"""The scikit-learn estimators that format 1 has for the built-ins, as today's predictors."""

from typing import Any

import numpy as np

from heldout.learners import mlp, svm
from heldout.learners.baseline import BaselineLearner
from heldout.learners.boosting import BoostingLearner
from heldout.learners.forest import BaggingLearner, ForestLearner
from heldout.learners.knn import NeighboursLearner
from heldout.learners.linear import LinearLearner
from heldout.learners.naive_bayes import NaiveBayesLearner
from heldout.learners.scikit import ScikitLearner
from heldout.model.model import Learned
from heldout.model.predictors.kernel import Kernel
from heldout.model.predictors.linear import Constant
from heldout.model.predictors.link import Link
from heldout.model.predictors.network import Network
from heldout.plain_data import is_plain

LEARNERS: dict[str, ScikitLearner] = {
    type(learner.default_estimator()).__name__: learner
    for classifies in (True, False)
    for learner in (
        LinearLearner(classifies),
        NeighboursLearner(classifies),
        ForestLearner(classifies),
        BaggingLearner(classifies),
        BoostingLearner(classifies),
        svm.SupportVectorLearner(classifies),
        mlp.NetworkLearner(classifies),
        NaiveBayesLearner(True),
        NaiveBayesLearner(True, {"alpha": 1}),
    )
}
"""By the name of the class that each fitted."""


def upgrade_learner(old: Any) -> Learned | None:
    """None for an estimator, or a setting of one, that no built-in's predictor can hold."""
    name = type(old).__name__
    if name == "TransformedTargetRegressor":
        return _in_target_units(old)
    if name in ("DummyClassifier", "DummyRegressor"):
        return _baseline(old)
    fitted, unfitted, chosen = old, old, {}
    if name == "EarlyStopped":
        fitted, unfitted, chosen = old.model_, old.model, old.best_params_
    learner = LEARNERS.get(type(fitted).__name__)
    predictor = None if learner is None else learner.convert(fitted)
    if learner is None or predictor is None:
        return None
    settings = _changed_settings(unfitted, learner) | ({"early_stopping": True} if chosen else {})
    return learner.with_settings(settings).learned(predictor, **chosen)


def _changed_settings(old: Any, learner: ScikitLearner) -> dict[str, Any]:
    stored, changed = vars(old), {}
    for name, default in learner.parameters().items():
        value = stored.get(name, default)
        if name != "random_state" and is_plain(value) and repr(value) != repr(default):
            changed[name] = value
    return {name: value for name, value in changed.items() if repr(value) != "'deprecated'"}


def _in_target_units(old: Any) -> Learned | None:
    learned, scaler = upgrade_learner(old.regressor_), old.transformer_
    is_standardised = (
        type(scaler).__name__ == "StandardScaler" and scaler.with_mean and scaler.with_std
    )
    if learned is None or not is_standardised:
        return None
    mean, scale = float(scaler.mean_[0]), float(scaler.scale_[0])
    predictor = learned.predictor
    if isinstance(predictor, Kernel):
        predictor = svm.in_target_units(predictor, mean, scale)
    elif isinstance(predictor, Network) and predictor.link is Link.NUMBER:
        predictor = mlp.in_target_units(predictor, mean, scale)
    else:
        return None
    return Learned(predictor, learned.learner, learned.settings, learned.chosen)


def _baseline(old: Any) -> Learned | None:
    if old.strategy == "mean":
        return BaselineLearner(False).learned(Constant(old.constant_.ravel(), Link.NUMBER))
    if old.strategy == "prior":
        shares = old.class_prior_
    elif old.strategy == "constant" and hasattr(old, "classes_"):
        shares = np.isin(old.classes_, old.constant).astype(float)
    else:
        return None
    return BaselineLearner(True).learned(Constant(shares, Link.PROBABILITIES))
