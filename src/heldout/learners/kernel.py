"""``kernel``: ridge regression on how near a row lies to each of some centres."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import linalg, optimize

from heldout.data.column import FEWEST_ROWS
from heldout.data.dataset import Dataset
from heldout.errors import check_whole
from heldout.learners.base import check_positive, with_standard_target
from heldout.learners.basis import BasisLearner, ScaledRows
from heldout.learners.penalised import (
    Solution,
    Validated,
    best_penalty,
    least_squares_path,
    validation_splits,
)
from heldout.model.model import Learned
from heldout.model.predictors.basis import Radial, nearness
from heldout.tasks.losses import HalfSquaredError

PENALTIES = (10, 3, 1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
WIDTHS = (0.1, 0.4, 1.6)
"""Of gamma times the columns' summed variance."""
CENTRES_TO_CHOOSE_ON = 200
NEIGHBOUR_ROWS = 3_000
MANY_UNITS = 50
"""Fewer groups, or distinct rows, are sites or kinds of case, and not people."""
JITTER = 1e-8
PILOT_PENALTY, PILOT_ROWS = 0.3, 5_000
ROWS_TO_WEIGH_A_COLUMN = 5
"""With fewer, the pilot follows noise, and the inner splits take that noise for skill."""


class KernelLearner(BasisLearner):
    """It fits by least squares. Under another loss, those scores are calibrated on inner splits."""

    name = "kernel"
    defaults: ClassVar[dict[str, Any]] = {
        "alpha": None,
        "gamma": None,
        "n_centres": 600,
        "weigh_columns": True,
    }

    def fit(self, data: Dataset, seed: int) -> Learned:
        settings = self.parameters()
        check_whole("n_centres", settings["n_centres"], 1)
        data, mean, scale = with_standard_target(data)
        rows = self.scaled_rows(data, seed)
        order = np.random.default_rng(seed).permutation(len(rows.values))
        stretch = np.ones(rows.values.shape[1])
        if settings["weigh_columns"] and len(order) >= ROWS_TO_WEIGH_A_COLUMN * len(stretch):
            stretch = _stretch_by_relevance(rows, order[:PILOT_ROWS])
        rows = replace(rows, values=rows.values * stretch)
        centres = _centres(rows, order, settings["n_centres"], seed)
        gamma, validated = self._choose(rows, centres[:CENTRES_TO_CHOOSE_ON])
        penalty = validated.penalty

        basis, whitening = _basis(rows.values, centres, gamma)
        [solution] = least_squares_path(
            basis, rows.data.task.outcomes, rows.data.weights, [penalty]
        )
        solution = Solution(whitening @ solution.coefficients, solution.intercepts)
        if not data.task.loss.is_quadratic:
            slope, intercepts = _calibration(validated, rows)
            solution = Solution(
                slope * solution.coefficients, slope * solution.intercepts + intercepts
            )
        chosen = {"alpha": penalty, "gamma": float(f"{gamma:.2g}")}
        linear = solution.in_units(mean, scale).predictor(data.task.loss)
        predictor = Radial(rows.scaling, stretch, centres, gamma, linear, centres_are_rows=False)
        return self.learned(predictor, **{k: v for k, v in chosen.items() if settings[k] is None})

    def _choose(self, rows: ScaledRows, centres: np.ndarray) -> tuple[float, Validated]:
        """Choose gamma and the penalty, of those that the settings leave open."""
        settings, variance = self.parameters(), rows.values.var(axis=0).sum() or 1.0
        gammas = [float(width / variance) for width in WIDTHS]
        if settings["gamma"] is not None:
            check_positive("gamma", settings["gamma"])
            gammas = [float(settings["gamma"])]
        penalties = list(PENALTIES) if settings["alpha"] is None else [settings["alpha"]]
        everything = np.arange(len(rows.values))
        # Rows that cannot be split are scored on themselves, at a penalty that is safe.
        splits = validation_splits(rows.data)
        if not splits:
            splits, penalties = [(everything, everything)], penalties[:3]
        choices = []
        for gamma in gammas:
            basis, _ = _basis(rows.values, centres, gamma)
            problem = basis, rows.data.task.outcomes, rows.data.weights
            found = best_penalty(HalfSquaredError(), *problem, penalties, splits)
            choices.append((gamma, found))
        return min(choices, key=lambda choice: choice[1].loss)


def _centres(rows: ScaledRows, order: np.ndarray, n_centres: int, seed: int) -> np.ndarray:
    """Return points among the rows that are none of them, so that the model can be passed on.

    Each is a mean of a row and its nearest others. The weights are random, so that rows with the
    same neighbours give different centres.
    """
    candidates = rows.values[_one_row_each(rows, order[:NEIGHBOUR_ROWS])]
    n_mixed = min(FEWEST_ROWS, len(candidates))
    around = rows.values[order[:n_centres]]
    distances = (candidates**2).sum(axis=1) - 2 * around @ candidates.T
    nearest = np.argpartition(distances, n_mixed - 1, axis=1)[:, :n_mixed]
    weights = np.random.default_rng(seed).uniform(1, 3, nearest.shape)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("ck,ckj->cj", weights, candidates[nearest])


def _one_row_each(rows: ScaledRows, among: np.ndarray) -> np.ndarray:
    """Return one row of each group, or else of each set of copies, where those are many."""
    groups = rows.data.roles.groups
    copies = rows.values[among] @ np.sqrt(np.arange(rows.values.shape[1]) + np.pi)
    for keys in (copies,) if groups is None else (groups[among], copies):
        _, first = np.unique(keys, return_index=True)
        if len(first) >= MANY_UNITS:
            return among[np.sort(first)]
    return among


def _stretch_by_relevance(rows: ScaledRows, sample: np.ndarray) -> np.ndarray:
    """Return a factor for each column, so that distances count most in those that matter.

    A pilot fit gives each column's mean squared slope, as in one diagonal step of a recursive
    feature machine (Radhakrishnan and others, 2024). Its fourth root did better than its square
    root, which trusts the pilot more.
    """
    values = rows.values[sample]
    centres, gamma = values[:CENTRES_TO_CHOOSE_ON], WIDTHS[1] / (values.var(axis=0).sum() or 1.0)
    basis, whitening = _basis(values, centres, gamma)
    problem = basis, rows.data.task.outcomes[sample], rows.data.weights[sample]
    [pilot] = least_squares_path(*problem, [PILOT_PENALTY])
    near, squared_slopes = nearness(values, centres, gamma), np.zeros(values.shape[1])
    for of_centres in (whitening @ pilot.coefficients).T:
        slopes = near @ (of_centres[:, None] * centres) - (near @ of_centres)[:, None] * values
        squared_slopes += rows.data.weights[sample] @ slopes**2
    if not squared_slopes.any():
        return np.ones(values.shape[1])
    return (squared_slopes / squared_slopes.mean()) ** 0.25


def _basis(values: np.ndarray, centres: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """Return Nyström's basis, and the matrix that makes it of the rows' nearness to the centres.

    Ridge regression on it is kernel ridge regression, if the centres are all the rows.
    """
    among_centres = nearness(centres, centres, gamma)
    np.fill_diagonal(among_centres, 1 + JITTER)
    factor = linalg.cholesky(among_centres, lower=True, check_finite=False)
    inverse, _ = linalg.lapack.dtrtri(factor, lower=True)
    near = nearness(values, centres, gamma)
    return linalg.blas.dtrmm(1.0, inverse, near.T, lower=True, overwrite_b=True).T, inverse.T


def _calibration(validated: Validated, rows: ScaledRows) -> tuple[float, np.ndarray]:
    """Fit one slope, and an intercept for each output, that turn scores into raw outputs."""
    scores, weights = validated.raw, rows.data.weights[validated.rows]
    loss = rows.data.task.loss
    outcomes = loss.softened(rows.data.task.outcomes[validated.rows])

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = loss.total_and_gradient(point[0] * scores + point[1:], outcomes, weights)
        return total, np.append((gradient * scores).sum(), gradient.sum(axis=0))

    start = np.append(4.0, np.full(scores.shape[1], -2.0))
    bounds = [(0, None)] + [(None, None)] * scores.shape[1]
    point, _, _ = optimize.fmin_l_bfgs_b(loss_and_gradient, start, bounds=bounds)
    return float(point[0]), point[1:]
