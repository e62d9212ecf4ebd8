"""Information criteria: choosing among models by their likelihood, with no resampling."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.base import clone, is_classifier
from sklearn.utils import check_array

from heldout.dataset.dataset import Dataset, read_dataset
from heldout.dataset.features import Features
from heldout.errors import InputError
from heldout.fitting.details import unwrap
from heldout.fitting.estimators import fresh, nested
from heldout.fitting.fit import fit
from heldout.fitting.predict import predict
from heldout.metrics.means import LOG_LOSS, MSE
from heldout.metrics.measure import Cases
from heldout.models.prepared import Prepared
from heldout.models.shared.linear import Spectrum
from heldout.tree.estimators import DecisionTree
from heldout.tree.pruning.mdl import description_length

CRITERIA = ("aic", "aicc", "bic", "mdl")
WITH_LIKELIHOOD = (
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.LogisticRegression,
)


@dataclass(frozen=True)
class InformationCriteria:
    """Lower is better. As in R, the likelihood has all its constants, and the error variance of
    a regression counts as a parameter."""

    log_likelihood: float
    n_parameters: float
    aic: float
    aicc: float
    bic: float


def information_criteria(model: Any, X: Any, y: Any) -> InformationCriteria:
    """Fit a linear, ridge or logistic model to all rows, and give its AIC, AICc and BIC.

    The model may stand at the end of a pipeline or inside ``Prepared``; a step there that looks at
    the target, such as feature selection, is not paid for. A penalised model counts its effective
    number of parameters.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> information_criteria(LinearRegression(), [[0], [1], [2], [3]], [1, 3, 2, 6]).n_parameters
    3.0
    """
    check_scorable(model, "aic")
    task = "classification" if is_classifier(model) else "regression"
    data = read_dataset(X, y, task=task)[0]
    return _criteria(fit(_converging(model), data), data)


def check_scorable(model: Any, criterion: str) -> None:
    while hasattr(model, "steps") or isinstance(model, Prepared):
        model = model.model if isinstance(model, Prepared) else model.steps[-1][1]
    if isinstance(model, DecisionTree) and criterion != "mdl":
        raise InputError(
            "A tree's leaves understate how much it has searched, so AIC and BIC do not hold for "
            'it. Use its description length: Tuned(tree, grid, rule="mdl"), or pruning="mdl".'
        )
    if not isinstance(model, DecisionTree) and type(model) not in WITH_LIKELIHOOD:
        raise InputError(
            f"{type(model).__name__} has no likelihood with a known number of "
            "parameters. That takes "
            "LinearRegression, Ridge or LogisticRegression; judge others by cross-validation."
        )


def criterion_of(model: Any, data: Dataset, criterion: str) -> float:
    """``mdl`` is in bits: for a likelihood, Rissanen's (1978) two-part code, which is half the
    BIC."""
    fitted = fit(_converging(model), data)
    *_, final = unwrap(fitted)
    if isinstance(final, DecisionTree):
        return description_length(final.tree_)
    criteria = _criteria(fitted, data)
    return criteria.bic / (2 * np.log(2)) if criterion == "mdl" else getattr(criteria, criterion)


def _converging(model: Any) -> Any:
    """The criteria assume the optimum, and scikit-learn's default solver stops well short of it."""
    model = fresh(model, 0)
    for part in nested(model):
        if type(part) is linear_model.LogisticRegression and part.solver == "lbfgs":
            part.set_params(solver="newton-cholesky", tol=1e-10, max_iter=max(100, part.max_iter))
    return model


def _criteria(fitted: Any, data: Dataset) -> InformationCriteria:
    final, X = _final_step(fitted, data.X)
    if not _penalised(final):
        # Units then change nothing but whether the solver copes, and with wild ones it does not.
        X = X - X.mean(axis=0) * final.fit_intercept
        X = X / np.where(X.any(axis=0), np.abs(X).max(axis=0), 1)
    final = fit(clone(final), replace(data, X=X))
    cases, n = Cases(data.target, predict(final, X, data.target), data.weights), data.weights.sum()
    if data.target.classes is None:
        slopes = (
            Spectrum.of(X, data.weights, final.fit_intercept)
            .shrinkage([getattr(final, "alpha", 0)])
            .sum()
        )
        k = float(slopes + final.fit_intercept + 1)
        log_likelihood = -n / 2 * (np.log(2 * np.pi * max(MSE.value(cases), 1e-300)) + 1)
    else:
        k, log_likelihood = _logistic_parameters(final, X, data.weights), -n * LOG_LOSS.value(cases)
    aic = 2 * k - 2 * log_likelihood
    aicc = aic + 2 * k * (k + 1) / (n - k - 1) if n > k + 1 else np.inf
    return InformationCriteria(
        *map(float, (log_likelihood, k, aic, aicc, k * np.log(n) - 2 * log_likelihood))
    )


def _penalised(model: Any) -> bool:
    if hasattr(model, "C"):
        return bool(np.isfinite(model.C) and model.penalty is not None)
    return bool(getattr(model, "alpha", 0))


def _final_step(fitted: Any, X: Features) -> tuple[Any, np.ndarray]:
    for layer in unwrap(fitted):
        if isinstance(layer, Prepared):
            X = layer._prepare(X)
        elif hasattr(layer, "steps") and len(layer) > 1:
            X = layer[:-1].transform(X)
    return layer, check_array(X, dtype=float)


def _logistic_parameters(model: Any, X: np.ndarray, weights: np.ndarray) -> float:
    """With a ridge penalty P and information H, the trace of (H + P)⁻¹ H (Gray, 1992)."""
    rows = len(model.coef_)
    free = len(model.classes_) - 1
    if not _penalised(model):
        return float(
            free * (len(Spectrum.of(X, weights, model.fit_intercept).squares) + model.fit_intercept)
        )
    if model.l1_ratio or model.penalty in ("l1", "elasticnet"):
        return float(np.count_nonzero(model.coef_) + free * model.fit_intercept)
    proba = model.predict_proba(X)[:, -rows:]
    design = np.column_stack([X, np.ones(len(X))]) if model.fit_intercept else X
    information = np.block(
        [
            [
                design.T * (weights * proba[:, a] * ((a == b) - proba[:, b])) @ design
                for b in range(rows)
            ]
            for a in range(rows)
        ]
    )
    penalty = np.diag(np.tile(np.arange(design.shape[1]) < X.shape[1], rows) / model.C)
    units = np.sqrt(np.outer(*[np.diag(information + penalty)] * 2))
    inverse = np.linalg.pinv((information + penalty) / units, hermitian=True)
    return float(np.trace(inverse @ (information / units)))
