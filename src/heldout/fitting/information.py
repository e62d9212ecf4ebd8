"""Information criteria: choosing among models by their likelihood, with no resampling."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.utils import check_array

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.errors import InputError
from heldout.learners.foreign import learner_of
from heldout.learners.preparation.training import Training
from heldout.learners.shared.logistic import ExactLogistic
from heldout.learners.shared.ridge import Spectrum
from heldout.model.foreign.fit import as_given, fit
from heldout.model.foreign.logistic import has_lasso, penalty_of
from heldout.model.foreign.parts import Wrapper, is_ours, nested, steps_of
from heldout.model.foreign.predict import predict, unwrap
from heldout.model.predictors.estimators import Foreign, SingleTree
from heldout.tasks.losses import information_of_classes
from heldout.tasks.metrics.means import LOG_LOSS, MSE
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import Target
from heldout.tree.estimators import DecisionTree
from heldout.tree.pruning.by_statistics import description_length

if TYPE_CHECKING:
    from heldout.fitting.procedure import Procedure

CRITERIA = ("aic", "aicc", "bic", "mdl")
WITH_LIKELIHOOD = (LinearRegression, Ridge, LogisticRegression)


@dataclass(frozen=True)
class InformationCriteria:
    """Lower is better.

    As in R, the likelihood has all its constants, and the error variance of a regression counts as
    a parameter.
    """

    log_likelihood: float
    n_parameters: float
    aic: float
    aicc: float
    bic: float


def check_scorable(candidate: Procedure, criterion: str) -> None:
    """Refuse a candidate whose last step has no such criterion."""
    last = _estimator_of(candidate, None)
    while steps_of(last) or (is_ours(last) and hasattr(last, "_only_prepares")):
        last = last.model if is_ours(last) else last[-1]
    if getattr(last, "leaves", None) == "linear":
        raise InputError("A tree with linear leaves has no such criterion. Judge it by its score.")
    if isinstance(last, DecisionTree) and criterion != "mdl":
        raise InputError(
            "A tree's leaves understate how much it has searched, so AIC and BIC do not hold for "
            'it. Use its description length: Tuned(tree, grid, rule="mdl"), or pruning="mdl".'
        )
    if not isinstance(last, DecisionTree) and type(last) not in WITH_LIKELIHOOD:
        subject = "This model" if last is None else type(last).__name__
        raise InputError(
            f"{subject} has no likelihood with a known number of parameters. That takes "
            "LinearRegression, Ridge or LogisticRegression; judge others by cross-validation."
        )


def criteria_of(candidate: Procedure, data: Dataset) -> InformationCriteria:
    """Fit a linear candidate on all rows, and give its criteria."""
    return _criteria(*_fit_last_step(candidate, data), data)


def criterion_of(candidate: Procedure, data: Dataset, criterion: str) -> float:
    """Fit a candidate on all rows, and give one criterion.

    ``mdl`` is in bits. For a likelihood it is Rissanen's (1978) two-part code, half the BIC.
    """
    last, X = _fit_last_step(candidate, data)
    if isinstance(last, DecisionTree):
        return description_length(last.tree_)
    criteria = _criteria(last, X, data)
    return criteria.bic / (2 * np.log(2)) if criterion == "mdl" else getattr(criteria, criterion)


def _fit_last_step(candidate: Procedure, data: Dataset) -> tuple[Any, Features]:
    """Return the fitted estimator that predicts, and all rows as it takes them."""
    estimator = _estimator_of(candidate, data.target)
    # The criteria assume the optimum, and scikit-learn's default solver stops well short of it.
    for part in nested(estimator):
        if type(part) is LogisticRegression and _uses_lbfgs(part):
            part.set_params(solver="newton-cholesky", tol=1e-10, max_iter=max(100, part.max_iter))
    model = replace(candidate, learner=learner_of(estimator)).fit(Training.of_all(data), 0)
    X = model.prepare_rows(data, np.arange(len(data)))
    if isinstance(model.predictor, SingleTree):
        return model.predictor.estimator, X
    assert isinstance(model.predictor, Foreign)
    X = as_given(X, model.predictor.names)
    for layer in unwrap(model.predictor.estimator):
        if isinstance(layer, Wrapper):
            X = layer._prepare(X)
        elif len(steps_of(layer)) > 1:
            X = layer[:-1].transform(X)
    return layer, X


def _uses_lbfgs(logistic: Any) -> bool:
    return logistic.solver == "lbfgs" or (logistic.solver == "auto" and not has_lasso(logistic))


def _criteria(estimator: Any, rows: Features, data: Dataset) -> InformationCriteria:
    X = check_array(rows, dtype=float)
    if not _is_penalised(estimator):
        # Units then change nothing but whether the solver copes, and with wild ones it does not.
        if estimator.fit_intercept:
            X = X - X.mean(axis=0)
        X = X / np.where(X.any(axis=0), np.abs(X).max(axis=0), 1)
    fitted = fit(clone(estimator), replace(data, X=X))
    cases = Cases(data.target, predict(fitted, X, data.target), data.weights)
    n = float(data.weights.sum())
    if data.task.loss.is_quadratic:
        k = _effective_slopes(fitted, X, data.weights) + fitted.fit_intercept + 1
        log_likelihood = float(-n / 2 * (np.log(2 * np.pi * max(MSE.value(cases), 1e-300)) + 1))
    else:
        k = _logistic_parameters(fitted, X, data.weights)
        log_likelihood = float(-n * LOG_LOSS.value(cases))
    aic = 2 * k - 2 * log_likelihood
    aicc = aic + 2 * k * (k + 1) / (n - k - 1) if n > k + 1 else np.inf
    bic = float(k * np.log(n) - 2 * log_likelihood)
    return InformationCriteria(log_likelihood, k, aic, aicc, bic)


def _is_penalised(estimator: Any) -> bool:
    if isinstance(estimator, LogisticRegression):
        return bool(penalty_of(estimator))
    return bool(getattr(estimator, "alpha", 0))


def _effective_slopes(fitted: Any, X: np.ndarray, weights: np.ndarray) -> float:
    """The trace of the hat matrix. It is taken by QR, which the units of a column do not harm."""
    if not _is_penalised(fitted):
        return float(len(Spectrum.of(X, weights, fitted.fit_intercept).squares))
    centre = np.average(X, axis=0, weights=weights) if fitted.fit_intercept else 0
    design = (X - centre) * np.sqrt(weights)[:, None]
    if design.shape[1] > len(design):  # the transpose has the same trace, and is less work
        design = design.T
    Q, _ = np.linalg.qr(np.vstack([design, np.sqrt(fitted.alpha) * np.eye(design.shape[1])]))
    return float((Q[: len(design)] ** 2).sum())


def _logistic_parameters(fitted: Any, X: np.ndarray, weights: np.ndarray) -> float:
    """Count the effective parameters.

    With a ridge penalty P and the information H, they are the trace of (H + P)⁻¹ H (Gray, 1992).
    """
    free_classes, intercepts = len(fitted.classes_) - 1, int(fitted.fit_intercept)
    if not _is_penalised(fitted):
        rank = len(Spectrum.of(X, weights, fitted.fit_intercept).squares)
        return float(free_classes * (rank + intercepts))
    if has_lasso(fitted):
        return float(np.count_nonzero(fitted.coef_) + free_classes * intercepts)

    outputs = range(len(fitted.coef_))
    proba = fitted.predict_proba(X)[:, -len(outputs) :]
    design = np.column_stack([X, np.ones(len(X))]) if intercepts else X

    information = information_of_classes(design, proba, weights)
    is_slope = np.arange(design.shape[1]) < X.shape[1]
    penalised = information + np.diag(np.tile(is_slope, len(outputs)) * penalty_of(fitted))
    units = np.sqrt(np.outer(np.diag(penalised), np.diag(penalised)))
    inverse = np.linalg.pinv(penalised / units, hermitian=True)
    return float(np.trace(inverse @ (information / units)))


def _estimator_of(candidate: Procedure, target: Target | None) -> Any:
    estimator = candidate.learner.shared_form(0, target)
    is_built_in = isinstance(estimator, ExactLogistic)
    return LogisticRegression(**estimator.get_params()) if is_built_in else estimator
