"""Choosing from a nested sequence of trees by their held-out loss.

A sequence is given by an ``order`` over nodes: tree t has the splits whose order is below t.
Losses of all its trees then follow from one pass over the held-out rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heldout.tree.pruning.context import Trial
from heldout.tree.structure import Tree


def totals_along(order: np.ndarray, amounts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each step, the sum of the amounts of the nodes whose order is below it."""
    ranked = np.argsort(order, kind="stable")
    running = np.concatenate([np.zeros((1, *amounts.shape[1:])), amounts[ranked].cumsum(axis=0)])
    return running[np.searchsorted(order[ranked], steps)]


def held_out_losses(
    trials: Sequence[Trial], orders: Sequence[np.ndarray], steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean loss at each step, and its standard error, to which a repeat adds no rows.

    Rows of one group are alike, so with groups the error is at least that between the folds.
    """
    sums = np.array(
        [
            trial.at_root + totals_along(order, trial.changes, steps)
            for trial, order in zip(trials, orders, strict=True)
        ]
    )
    weights = np.array([trial.weight for trial in trials])
    times_tested = np.bincount(np.concatenate([trial.rows for trial in trials]))
    rows = np.count_nonzero(times_tested)
    mean, square = sums.sum(axis=0).T / weights.sum()
    variance = np.maximum(square - mean**2, 0) / rows
    if trials[0].grouped and len(trials) > 1:
        folds = len(trials) * rows / times_tested.sum()
        between = (sums[..., 0] / weights[:, None]).var(axis=0, ddof=1) / folds
        variance = np.maximum(variance, between)
    return mean, np.sqrt(variance)


def choose(loss: np.ndarray, error: np.ndarray, rule: str) -> int:
    """The first, and so the smallest, tree that is as good as the best."""
    best = int(np.argmin(loss))
    slack = error[best] if rule == "one_se" else 0
    return int(np.argmax(loss <= loss[best] + slack + 1e-12 * np.abs(loss).max()))


def describe(
    tree: Tree,
    order: np.ndarray,
    steps: np.ndarray,
    held_out: tuple[np.ndarray, np.ndarray],
    chosen: int,
) -> dict[str, Any]:
    shape = tree.shape
    added = totals_along(order, np.maximum(shape.n_children - 1, 0), steps)
    risk = tree.risk[0] - totals_along(order, tree.saving(tree.risk), steps)
    return {
        "leaves": added.astype(int) + 1,
        "train_error": np.maximum(risk, tree.least_risk) / tree.weight[0],
        "held_out_error": held_out[0],
        "standard_error": held_out[1],
        "chosen": np.arange(len(steps)) == chosen,
    }
