"""``lasso``: a linear model under any loss, with a penalty that sets coefficients to 0.

It minimises the mean loss plus ``alpha`` times the absolute coefficients (Tibshirani, 1996), so
``alpha`` is that of scikit-learn's ``Lasso``.
"""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
from msgspec import structs
from scipy import optimize, sparse

from heldout.data.dataset import Dataset
from heldout.data.features import numbered
from heldout.learners.base import OwnLearner, Traits, check_positive
from heldout.learners.penalised import (
    ROUGH_TOLERANCE,
    TOLERANCE,
    Solution,
    best_penalty,
    validation_splits,
)
from heldout.model.model import Learned
from heldout.tasks.losses import Loss

STEPS, LEAST_SHARE, LEAST_SHARE_IF_WIDE = 25, 1e-3, 1e-2
"""The path runs from the penalty that keeps nothing down to such a share of it."""


class LassoLearner(OwnLearner):
    """With ``alpha`` at None, it chooses that penalty on inner splits."""

    name = "lasso"
    complexity = "alpha"
    follows_loss = True
    takes_terms = True
    defaults: ClassVar[dict[str, Any]] = {"alpha": None, "loss": None}

    @property
    def traits(self) -> Traits:
        return Traits(restrains_itself=self.parameters()["alpha"] is None)

    def fit(self, data: Dataset, seed: int) -> Learned:
        settings, X = self.parameters(), data.X
        objective, centre, spread = data.task.objective(
            data.weights, settings["loss"]
        ).standardised()
        problem = objective.loss, X, objective.outcomes, objective.weights
        unit = spread if objective.loss.is_quadratic else 1
        least = LEAST_SHARE if X.shape[0] > X.shape[1] else LEAST_SHARE_IF_WIDE
        path = largest_penalty(*problem) * np.geomspace(1, least, STEPS)
        if settings["alpha"] is not None:
            check_positive("alpha", settings["alpha"])
            alpha = settings["alpha"] / unit
        elif splits := validation_splits(data, 5):
            alpha = best_penalty(*problem, path.tolist(), splits, lasso_path).penalty
        else:
            alpha = path[STEPS // 2]
        [solution] = lasso_path(*problem, [alpha])
        chosen = {} if settings["alpha"] else {"alpha": float(f"{alpha * unit:.3g}")}
        learned = self.learned(
            solution.in_units(centre, spread).predictor(objective.loss), **chosen
        )
        names = data.schema.names if data.schema else numbered(X.shape[1])
        return structs.replace(
            learned, kept=[names[j] for j in np.flatnonzero(solution.coefficients.any(axis=1))]
        )


def largest_penalty(loss: Loss, X: Any, outcomes: np.ndarray, weights: np.ndarray) -> float:
    """Return about the least penalty at which no coefficient is left."""
    raw = np.tile(loss.start(outcomes, weights), (X.shape[0], 1))
    _, gradient = loss.total_and_gradient(raw, outcomes, weights)
    gradient = gradient - np.outer(weights, gradient.sum(axis=0)) / weights.sum()
    gradient = gradient.sum(axis=1) if loss.shares_slopes else gradient
    return float(np.abs(X.T @ gradient).max(initial=0) / weights.sum()) * 1.001 or 1.0


def lasso_path(
    loss: Loss,
    X: Any,
    outcomes: np.ndarray,
    weights: np.ndarray,
    penalties: Iterable[float],
    tolerance: float = TOLERANCE,
) -> Iterator[Solution]:
    """Yield the solution at each penalty. Each starts from the last, so the largest comes first.

    A coefficient is a positive part less a negative one, and a bounded L-BFGS holds either at 0.
    Only the columns whose slope outweighs the penalty take part, until no other's does.
    """
    total, intercepts = weights.sum(), loss.start(outcomes, weights)
    centres = np.asarray(X.T @ weights).ravel() / total
    X = sparse.csc_array(X) if sparse.issparse(X) else X
    coefficients = np.zeros((X.shape[1], 1 if loss.shares_slopes else len(intercepts)))

    def slopes(
        part: Any, centre: np.ndarray, at: np.ndarray, levels: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the mean loss, and its gradients by the centred intercepts and the slopes."""
        value, gradient = loss.total_and_gradient(
            part @ at + (levels - centre @ at), outcomes, weights
        )
        shared = gradient.sum(axis=1, keepdims=True) if loss.shares_slopes else gradient
        by_coefficient = part.T @ shared - np.outer(centre, shared.sum(axis=0))
        return value / total, gradient.sum(axis=0) / total, by_coefficient / total

    def minimise(active: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        part, start, n_levels = X[:, active], coefficients[active], len(intercepts)

        def split(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            above, below = point[n_levels:].reshape(2, *start.shape)
            return above - below, point[:n_levels]

        def penalised(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, by_level, gradient = slopes(part, centres[active], *split(point))
            gradients = by_level, (penalty + gradient).ravel(), (penalty - gradient).ravel()
            return value + penalty * point[n_levels:].sum(), np.concatenate(gradients)

        point = np.concatenate(
            [intercepts, start.clip(min=0).ravel(), (-start).clip(min=0).ravel()]
        )
        bounds = [(None, None)] * n_levels + [(0, None)] * (2 * start.size)
        pgtol = tolerance / np.sqrt(total) / (5 if tolerance >= ROUGH_TOLERANCE else 1)
        return split(
            optimize.fmin_l_bfgs_b(
                penalised, point, bounds=bounds, pgtol=pgtol, factr=10, maxiter=3_000
            )[0]
        )

    for penalty in penalties:
        active, is_solved = coefficients.any(axis=1), False
        while True:
            is_steep = np.abs(slopes(X, centres, coefficients, intercepts)[2]).max(axis=1) > penalty
            if is_solved and not (is_steep & ~active).any():
                break
            active, is_solved = active | is_steep, True
            coefficients[active], intercepts = minimise(np.flatnonzero(active), penalty)
        found = Solution(coefficients.copy(), intercepts - centres @ coefficients)
        yield Solution(
            found.coefficients, found.intercepts + loss.level(found.raw(X), outcomes, weights)
        )
