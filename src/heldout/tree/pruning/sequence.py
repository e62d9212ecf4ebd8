"""Choosing from a nested sequence of trees by their held-out loss.

A sequence is given by an ``order`` over the nodes and by ascending ``steps``: the tree at a step
has the splits whose order is below it. The losses of all its trees then follow from one pass over
the held-out rows.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from heldout.tree.pruning.context import Validation
from heldout.tree.structure import Tree


class Losses(NamedTuple):
    """The held-out loss at each step."""

    mean: np.ndarray
    standard_error: np.ndarray


def totals_at_steps(order: np.ndarray, amounts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return for each step the sum of the amounts of the nodes whose order is below it."""
    ranked = np.argsort(order, kind="stable")
    running = np.concatenate([np.zeros((1, *amounts.shape[1:])), amounts[ranked].cumsum(axis=0)])
    return running[np.searchsorted(order[ranked], steps)]


def held_out_losses(
    validations: Sequence[Validation], orders: Sequence[np.ndarray], steps: np.ndarray
) -> Losses:
    """Return the mean loss at each step, and its standard error.

    A row counts once in the standard error, however often it was held out. Rows of one group are
    alike, so with groups the standard error is at least that between the folds.
    """
    sums = np.array(
        [
            validation.root_loss + totals_at_steps(order, validation.loss_changes, steps)
            for validation, order in zip(validations, orders, strict=True)
        ]
    )
    weights = np.array([validation.weight for validation in validations])
    times_held_out = np.bincount(np.concatenate([validation.rows for validation in validations]))
    n_rows = np.count_nonzero(times_held_out)
    mean, mean_square = sums.sum(axis=0).T / weights.sum()
    variance = np.maximum(mean_square - mean**2, 0) / n_rows
    if validations[0].grouped and len(validations) > 1:
        folds_per_repeat = len(validations) * n_rows / times_held_out.sum()
        fold_means = sums[..., 0] / weights[:, None]
        variance = np.maximum(variance, fold_means.var(axis=0, ddof=1) / folds_per_repeat)
    return Losses(mean, np.sqrt(variance))


def choose(losses: Losses, rule: str) -> int:
    """Return the first step, and so the smallest tree, that is as good as the best."""
    best = int(np.argmin(losses.mean))
    slack = losses.standard_error[best] if rule == "one_se" else 0
    rounding = 1e-12 * np.abs(losses.mean).max()
    return int(np.argmax(losses.mean <= losses.mean[best] + slack + rounding))


def table(
    tree: Tree, order: np.ndarray, steps: np.ndarray, losses: Losses, chosen: int
) -> dict[str, Any]:
    """Return the columns of ``pruning_table_``, which has a row for each step."""
    leaves_added = totals_at_steps(order, tree.shape.leaves_added, steps)
    risk = tree.risk[0] - totals_at_steps(order, tree.decrease(tree.risk), steps)
    return {
        "leaves": leaves_added.astype(int) + 1,
        "train_error": np.maximum(risk, tree.least_risk) / tree.weight[0],
        "held_out_error": losses.mean,
        "standard_error": losses.standard_error,
        "chosen": np.arange(len(steps)) == chosen,
    }
