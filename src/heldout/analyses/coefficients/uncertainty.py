"""The intervals of linear functions of a linear model's coefficients.

They are those of the regression without its penalty, since a penalty pulls the largest effects out
of any interval around the penalised coefficient. The covariance is the usual φ·H⁻¹, with the
information H, or the sandwich of Liang and Zeger (1986) where that is larger.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from heldout.analyses.coefficients.fitted import LinearFit
from heldout.data.dataset import Dataset
from heldout.data.schemes import unit_of_row
from heldout.data.splits import unsplit
from heldout.errors import InputError
from heldout.inference.study import Study
from heldout.inference.units import Units, find_dependence
from heldout.inference.variance import Variance
from heldout.learners.penalised import penalised_path
from heldout.model.predictors.linear import Linear
from heldout.tasks.losses import Link, Loss, Objective

BEYOND_CHANCE = 1.15
"""For independent rows of equal weight, a sandwich error counts from so many times the usual."""
SINGULAR = 1e-11
WEAK_PENALTY = 1 / 2.5**2
"""For a column of variance 1: a prior on the scale of Gelman and others' (2008), which keeps the
log odds finite where a column separates the classes."""
SPARE_ROWS = 10


@dataclass(frozen=True, eq=False)
class Uncertainty:
    centres: np.ndarray
    half_widths: np.ndarray
    """NaN for a function that the rows cannot determine."""
    units: Units


def uncertainty_of(
    fit: LinearFit, rows: Dataset, terms: np.ndarray, mixing: np.ndarray, level: float
) -> Uncertainty:
    """Return that of each term in each equation.

    ``terms`` is terms by the intercept and the features, and ``mixing`` equations by outputs.
    """
    objective = rows.task.objective(rows.weights, fit.loss)
    loss, outcomes, has_intercept = objective.loss, objective.outcomes, fit.has_intercept
    if not loss.is_likelihood:
        raise InputError("the model was fitted to absolute errors")
    linear = _without_penalty(rows, objective, fit.penalty) if fit.penalty else fit.linear
    functions = np.einsum("ko,tf->ktof", mixing, terms)
    functions = functions.reshape(-1, *functions.shape[2:])
    centres = np.tensordot(functions, np.column_stack([linear.intercepts, linear.coefficients]))
    centre = rows.X.mean(axis=0) * has_intercept  # which keeps the information well conditioned
    Z = np.column_stack(
        [np.full(len(rows), float(has_intercept and loss.has_intercept)), rows.X - centre]
    )
    functions = functions * np.append(has_intercept, np.ones(len(centre)))
    functions = (functions - functions[..., :1] * np.append(0, centre)).reshape(len(functions), -1)

    at_the_fit = linear.raw(rows.X), outcomes, rows.weights
    information = loss.information(Z, *at_the_fit)
    functions = functions[:, : len(information)]  # with shared slopes, all are of the first output
    inverse, null_space = _inverse(information)
    degrees = len(rows) - float((inverse * information).sum()) / _sets_of_slopes(loss, linear)
    dispersion = loss.dispersion(*at_the_fit, max(degrees, SINGULAR))
    sensitivity = functions @ inverse
    usual = dispersion * (sensitivity * functions).sum(axis=1)

    scores = loss.scores(Z, *at_the_fit)
    dependence = find_dependence(Study(rows.target, rows.roles, unsplit(len(rows), ""), {}), 0)
    [sources] = dependence.sources
    products = sum(_products_of_scores(scores, units) for units in sources)
    small_sample = (len(rows) - 1) / max(degrees, 1)
    sandwich = small_sample * (sensitivity @ products * sensitivity).sum(axis=1)
    is_plain = not dependence.units.clustered and rows.roles.weights is None
    variance = np.where(sandwich > usual * (BEYOND_CHANCE**2 if is_plain else 1), sandwich, usual)
    if is_plain and loss.keeps_usual_errors:
        variance = usual

    t_degrees = degrees if loss.is_quadratic else np.inf
    if dependence.units.clustered:
        t_degrees = min(t_degrees, *(units.count - 1 for units in sources))
    quantile = Variance(0, t_degrees).quantile(level) if t_degrees >= 1 else np.nan
    is_determined = _lies_outside(null_space, functions, information)
    half_widths = np.where(is_determined, quantile * np.sqrt(np.maximum(variance, 0)), np.nan)
    return Uncertainty(centres, half_widths, dependence.units)


def _without_penalty(rows: Dataset, objective: Objective, penalty: float) -> Linear:
    """Fit the rows again, with next to no penalty. Raises ``InputError`` if they are too few."""
    target, (n_rows, n_features) = rows.target, rows.X.shape
    n_distinct = unit_of_row(target, rows.roles).max() + 1 if rows.roles.of_copies else n_rows
    most = min(n_distinct - SPARE_ROWS, n_distinct * 2 // 3)
    loss = objective.loss
    if len(sizes := np.bincount(target.task.strata)) > 1:
        most = min(most, n_rows - sizes.max())
    if loss.link is Link.SOFTMAX:
        most //= max(1, len(sizes) - 1)
    if n_features > most:
        raise InputError(
            "they come from a fit with no penalty, and the rows are too few for its "
            f"{n_features:,} features. The penalty pulls the coefficients toward 0, so they "
            "understate the effects"
        )
    variances, weak = rows.X.var(axis=0), 1e-8 if loss.is_quadratic else WEAK_PENALTY
    scales = np.sqrt(np.where(variances > 0, np.minimum(penalty, weak * variances), 1))
    [solution] = penalised_path(loss, rows.X / scales, objective.outcomes, rows.weights, [1.0])
    return replace(solution, coefficients=solution.coefficients / scales[:, None]).predictor(loss)


def _sets_of_slopes(loss: Loss, linear: Linear) -> int:
    return 1 if loss.shares_slopes else len(linear.intercepts)


def _scales(matrix: np.ndarray) -> np.ndarray:
    diagonal = matrix.diagonal()
    return 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))


def _inverse(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a generalised inverse, and the null space once the diagonal is scaled to 1."""
    scales = _scales(matrix)
    values, vectors = linalg.eigh(scales[:, None] * matrix * scales)
    is_null = values < SINGULAR * values.max()
    kept = scales[:, None] * vectors[:, ~is_null]
    return kept / values[~is_null] @ kept.T, vectors[:, is_null]


def _lies_outside(null_space: np.ndarray, functions: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    scaled = functions * _scales(matrix)
    return np.linalg.norm(scaled @ null_space, axis=1) <= 1e-4 * np.linalg.norm(scaled, axis=1)


def _products_of_scores(scores: np.ndarray, units: Units) -> np.ndarray:
    if units.clustered:
        scores = np.column_stack([np.bincount(units.of_row, score) for score in scores.T])
    return scores.T @ scores * units.count / max(1, units.count - 1)
