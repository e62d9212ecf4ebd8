"""A linear model under any loss, at each of some ridge penalties; and the choice among those.

It minimises the weighted sum of the rows' losses plus half the penalty times the squared
coefficients. The intercepts are not penalised. The penalty is chosen on inner splits, which honour
groups and time.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, optimize

from heldout.data.dataset import Dataset
from heldout.data.schemes import Holdout
from heldout.data.splits import Pair
from heldout.data.splitting import inner_splits, without_few_groups
from heldout.learners.base import one_split_suffices
from heldout.model.predictors.linear import Linear
from heldout.tasks.losses import Link, Loss, Objective

ROWS_AT_ONCE = 20_000
UNVALIDATED_PENALTY = 10
EVALUATION_IN_COLUMNS = 10
"""A loss and its gradient take about as long as the cross-products of so many columns."""
TOLERANCE = 1e-6
"""Of the gradient in whitened terms, in which a unit is about one standard error."""
ROUGH_TOLERANCE = 0.02
"""Enough to tell the penalties apart."""


@dataclass(frozen=True, eq=False)
class Solution:
    coefficients: np.ndarray
    """Columns by outputs, or by one where the outputs share them."""
    intercepts: np.ndarray

    def raw(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coefficients + self.intercepts

    def predictor(self, loss: Loss) -> Linear:
        """Slopes that the outputs share are listed for each."""
        by_output = np.broadcast_to(
            self.coefficients, (len(self.coefficients), len(self.intercepts))
        )
        return Linear(np.ascontiguousarray(by_output.T), self.intercepts, loss.link)

    def in_units(self, centre: float, spread: float) -> "Solution":
        """Undo ``Objective.standardised``."""
        return Solution(self.coefficients * spread, self.intercepts * spread + centre)


def penalised_path(
    loss: Loss,
    X: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    penalties: Iterable[float],
    tolerance: float = TOLERANCE,
) -> Iterator[Solution]:
    """Yield the solution at each penalty. Each starts from the last, so the largest comes first."""
    if loss.is_quadratic:
        yield from least_squares_path(X, outcomes, weights, penalties)
        return
    start = loss.start(outcomes, weights)
    if loss.link is Link.SOFTMAX:  # which a common shift leaves as it is
        start -= start.mean()
    solution = Solution(np.zeros((X.shape[1], 1 if loss.shares_slopes else len(start))), start)
    spent = np.inf
    for penalty in penalties:
        # The curvature only guides the search, so it is found anew once that has cost as much.
        if spent * EVALUATION_IN_COLUMNS * len(start) > X.shape[1]:
            of_rows = loss.curvature(solution.raw(X), outcomes, weights) + 1e-6 * weights
            curvature, spent = (of_rows.sum(), *_cross_products(X, of_rows)), 0
        problem = loss, X, outcomes, weights, penalty
        solution, evaluations = _minimise(*problem, solution, curvature, tolerance)
        spent += evaluations
        yield solution


def least_squares_path(
    X: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, penalties: Iterable[float]
) -> Iterator[Solution]:
    """Yield the solution at each penalty, all from one matrix of cross-products."""
    mean_outcome = weights @ outcomes / weights.sum()
    centre, products = _cross_products(X, weights)
    with_outcomes = X.T @ (weights[:, None] * (outcomes - mean_outcome))
    for penalty in penalties:
        factor = _cholesky(products, penalty)
        coefficients = linalg.cho_solve((factor, True), with_outcomes, check_finite=False)
        yield Solution(coefficients, mean_outcome - centre @ coefficients)


def _minimise(
    loss: Loss,
    X: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    start: Solution,
    curvature: tuple[float, np.ndarray, np.ndarray],
    tolerance: float,
) -> tuple[Solution, int]:
    """Minimise by L-BFGS, in terms that make the curvature at the start about the identity.

    Its first step is then Newton's, and how the columns are scaled or correlated does not matter.
    Also return how often the loss was evaluated.
    """
    total_curvature, centre, products = curvature
    whitening, _ = linalg.lapack.dtrtri(_cholesky(products, penalty), lower=True)
    of_intercept, n_outputs = total_curvature**-0.5, len(start.intercepts)

    def solution_at(point: np.ndarray) -> Solution:
        change = whitening.T @ point[n_outputs:].reshape(start.coefficients.shape)
        intercepts = start.intercepts + of_intercept * point[:n_outputs] - centre @ change
        return Solution(start.coefficients + change, intercepts)

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        solution = solution_at(point)
        total, gradient = loss.total_and_gradient(solution.raw(X), outcomes, weights)
        by_intercept = gradient.sum(axis=0)
        if loss.shares_slopes:
            gradient = gradient.sum(axis=1, keepdims=True)
        by_coefficient = X.T @ gradient - centre[:, None] * gradient.sum(axis=0)
        by_coefficient += penalty * solution.coefficients
        total += penalty / 2 * (solution.coefficients**2).sum()
        return total, np.append(of_intercept * by_intercept, whitening @ by_coefficient)

    origin = np.zeros(n_outputs + start.coefficients.size)
    point, _, effort = optimize.fmin_l_bfgs_b(
        loss_and_gradient, origin, pgtol=tolerance, factr=10, maxiter=2_000
    )
    best = solution_at(point)
    level = loss.level(best.raw(X), outcomes, weights)
    return replace(best, intercepts=best.intercepts + level), effort["funcalls"]


def _cross_products(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted means of the columns, and their cross-products around those."""
    centre, products = weights @ X / weights.sum(), np.zeros((X.shape[1],) * 2)
    for first in range(0, len(X), ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        centred = X[rows] - centre
        centred *= np.sqrt(weights[rows, None])
        products += centred.T @ centred
    return centre, products


def _cholesky(products: np.ndarray, penalty: float) -> np.ndarray:
    """Factor the penalised cross-products. A penalty that rounding would lose is raised."""
    penalised = products.copy()
    np.fill_diagonal(penalised, products.diagonal() * (1 + 1e-12) + penalty)
    return linalg.cholesky(penalised, lower=True, overwrite_a=True, check_finite=False)


@dataclass(frozen=True, eq=False)
class Validated:
    """A penalty, with its loss and its raw outputs on the held-out rows."""

    penalty: float
    loss: float
    rows: np.ndarray
    raw: np.ndarray


def validation_splits(data: Dataset, folds: int = 3) -> list[Pair]:
    """Return some folds, one split of many rows, or none where the rows cannot be split.

    They do not follow the run's seed, so that the penalty does not either.
    """
    scheme = Holdout(0.2) if one_split_suffices(data) else folds
    return list(inner_splits(scheme, without_few_groups(data), seed=0) or ())


def best_penalty(
    loss: Loss,
    X: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    penalties: Sequence[float],
    splits: Sequence[Pair],
    path: Callable[..., Iterator[Solution]] = penalised_path,
) -> Validated:
    """Go from the largest penalty down, until the held-out loss is clearly past its least."""
    rows = np.concatenate([test for _, test in splits])
    paths = [
        path(loss, X[train], outcomes[train], weights[train], penalties, ROUGH_TOLERANCE)
        for train, _ in splits
    ]
    held_out = [X[test] for _, test in splits]
    tried: list[Validated] = []
    for penalty, *solutions in zip(penalties, *paths, strict=True):
        raw = np.vstack([each.raw(part) for each, part in zip(solutions, held_out, strict=True)])
        total, _ = loss.total_and_gradient(raw, outcomes[rows], weights[rows])
        tried.append(Validated(penalty, total, rows, raw))
        if len(tried) > 2 and tried[-3].loss < tried[-2].loss < total:
            break
    return min(tried, key=lambda each: each.loss)


def fit_penalised(
    objective: Objective,
    X: np.ndarray,
    penalty: float | None,
    penalties: Sequence[float],
    make_splits: Callable[[], list[Pair]],
) -> tuple[Solution, float]:
    """Fit at a penalty, or for None at the best of some on held-out rows. Also return which."""
    standard, centre, spread = objective.standardised()
    problem = standard.loss, X, standard.outcomes, standard.weights
    if penalty is None:
        splits = make_splits()
        penalty = (
            best_penalty(*problem, penalties, splits).penalty if splits else UNVALIDATED_PENALTY
        )
    [solution] = penalised_path(*problem, [penalty])
    return solution.in_units(centre, spread), penalty
