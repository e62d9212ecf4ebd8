"""The four ways to prune that go by held-out rows: each chooses among a sequence of nested trees.

See Breiman and others (1984, chapter 3).

A sequence is given by an ``order`` over the nodes and by ascending ``steps``: the tree at a step
has the splits whose order is below it. The losses of all its trees then follow from one pass over
the held-out rows.
"""

from typing import Any, NamedTuple

import numpy as np

from heldout.tree.kernels import walk
from heldout.tree.pruning.context import Context, Pruned, Validation, by_risk
from heldout.tree.structure import Tree, best_first_order

PATIENCE = 20
"""Growth ends after this many splits with no new best, or as many as led to the best if more."""


class _Losses(NamedTuple):
    """The held-out loss at each step."""

    mean: np.ndarray
    standard_error: np.ndarray


def prune_by_cost_complexity(context: Context) -> Pruned:
    """Cut the tree at the penalty that has the least held-out loss."""
    tree = context.full
    validations = context.cross_validate()
    if not validations:
        return Pruned(tree)
    strength = by_risk(tree)
    cp = np.unique(np.append(strength, 0))[::-1]
    differs_from_previous = np.append(True, cp[1:] < cp[:-1] * (1 - 1e-9))
    cp = cp[differs_from_previous]
    # Each tree is the best for a range of penalties, and is tried at the middle of that range.
    penalties = np.append(np.inf, np.sqrt(cp[1:] * cp[:-1]))

    # The trees grow as the penalty falls, and a sequence must ascend: so both are negated.
    steps = -penalties
    orders = [-by_risk(validation.tree) for validation in validations]
    losses = _held_out_losses(context, validations, orders, steps)
    return _cut_at_best(tree, -strength, steps, losses, context.rule, cp=cp)


def prune_by_depth(context: Context) -> Pruned:
    """Cut the tree at the depth that has the least held-out loss."""
    tree = context.full
    validations = context.cross_validate()
    if not validations:
        return Pruned(tree)
    depths = np.arange(tree.shape.depth.max() + 1)
    orders = [validation.tree.shape.depth for validation in validations]
    losses = _held_out_losses(context, validations, orders, depths)
    return _cut_at_best(tree, tree.shape.depth, depths, losses, context.rule, depth=depths)


def prune_by_early_stopping(context: Context) -> Pruned:
    """Keep the splits up to the least held-out loss, and refill the leaves with all rows."""
    validation = context.hold_out()
    if validation is None:
        return Pruned(context.full)
    order = best_first_order(validation.tree, context.growth.criterion)
    steps = np.arange(np.isfinite(order).sum() + 1)
    losses = _held_out_losses(context, [validation], [order], steps)

    reached = _before_patience_ends(losses.mean)
    steps = steps[reached]
    losses = _Losses(losses.mean[reached], losses.standard_error[reached])
    best = _cut_at_best(validation.tree, order, steps, losses, context.rule, splits=steps)
    return Pruned(context.grower.refill(best.tree), best.table, validation.tree)


def prune_by_reduced_error(context: Context) -> Pruned:
    """Cut the splits that do not lower the held-out loss, and refill the leaves with all rows.

    From the bottom up, a node whose children are all leaves becomes a leaf unless that adds loss.
    So a split stays exactly if it, or one below it, helps.
    """
    validation = context.hold_out()
    if validation is None:
        return Pruned(context.full)
    tree = validation.tree
    helps = validation.loss_changes[:, :1] < -1e-12 * abs(validation.root_loss[0])
    n_helping = walk.sum_up(helps.astype(np.float64), tree.shape.parent)[:, 0]
    return Pruned(context.grower.refill(tree.cut(n_helping == 0)), cut_from=tree)


def _before_patience_ends(loss: np.ndarray) -> np.ndarray:
    """Return which steps are reached."""
    steps = np.arange(len(loss))
    is_new_best = np.append(True, loss[1:] < np.minimum.accumulate(loss)[:-1] * (1 - 1e-12))
    best_step = np.maximum.accumulate(np.where(is_new_best, steps, 0))
    return np.logical_and.accumulate(steps - best_step <= np.maximum(PATIENCE, best_step))


def _totals_at_steps(order: np.ndarray, amounts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return for each step the sum of the amounts of the nodes whose order is below it."""
    ranked = np.argsort(order, kind="stable")
    running = np.concatenate([np.zeros((1, *amounts.shape[1:])), amounts[ranked].cumsum(axis=0)])
    return running[np.searchsorted(order[ranked], steps)]


def _held_out_losses(
    context: Context, validations: list[Validation], orders: list[np.ndarray], steps: np.ndarray
) -> _Losses:
    """Return the mean loss at each step, and its standard error.

    A row counts once in the standard error, however often it was held out. Rows of one group are
    alike, so with groups the standard error is at least that between the folds.
    """
    sums = np.array(
        [
            validation.root_loss + _totals_at_steps(order, validation.loss_changes, steps)
            for validation, order in zip(validations, orders, strict=True)
        ]
    )
    weights = np.array([validation.weight for validation in validations])
    times_held_out = np.bincount(np.concatenate([validation.rows for validation in validations]))
    n_rows = np.count_nonzero(times_held_out)
    mean, mean_square = sums.sum(axis=0).T / weights.sum()
    variance = np.maximum(mean_square - mean**2, 0) / n_rows
    if context.data.roles.groups is not None and len(validations) > 1:
        folds_per_repeat = len(validations) * n_rows / times_held_out.sum()
        fold_means = sums[..., 0] / weights[:, None]
        variance = np.maximum(variance, fold_means.var(axis=0, ddof=1) / folds_per_repeat)
    return _Losses(mean, np.sqrt(variance))


def _cut_at_best(
    tree: Tree, order: np.ndarray, steps: np.ndarray, losses: _Losses, rule: str, **first: Any
) -> Pruned:
    """Cut at the first step, and so to the smallest tree, that is as good as the best.

    The table is ``pruning_table_``, with a row for each step. ``first`` is its first column.
    """
    best = int(np.argmin(losses.mean))
    slack = losses.standard_error[best] if rule == "one_se" else 0
    rounding = 1e-12 * np.abs(losses.mean).max()
    chosen = int(np.argmax(losses.mean <= losses.mean[best] + slack + rounding))

    leaves_added = _totals_at_steps(order, tree.shape.leaves_added, steps)
    risk = tree.risk[0] - _totals_at_steps(order, tree.decrease(tree.risk), steps)
    table = first | {
        "leaves": leaves_added.astype(int) + 1,
        "train_error": np.maximum(risk, tree.least_risk) / tree.weight[0],
        "held_out_error": losses.mean,
        "standard_error": losses.standard_error,
        "chosen": np.arange(len(steps)) == chosen,
    }
    return Pruned(tree.cut(order >= steps[chosen]), table)
