"""From a tree to an ordered list of rules, after C4.5rules (Quinlan, 1993, chapter 5)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import betaincinv

from heldout.dataset.target import Target
from heldout.tree.conditions import Condition, merged, paths
from heldout.tree.structure import Tree, cost_factors


@dataclass(frozen=True, eq=False)
class RuleList:
    """The first rule that a row satisfies decides. The last has no conditions."""

    conditions: list[tuple[Condition, ...]]
    predictions: np.ndarray
    value: np.ndarray
    """Rules by the class weights of the training rows that each decides."""
    target: Target

    @property
    def proba(self) -> np.ndarray:
        """A default rule that decided no training row is simply sure of its class."""
        value = np.where(
            self.value.sum(axis=1, keepdims=True) > 0,
            self.value,
            np.eye(self.value.shape[1])[self.predictions],
        )
        return value / value.sum(axis=1, keepdims=True)

    def descend(self, X: np.ndarray) -> np.ndarray:
        """The rule that decides each row."""
        X, at = np.asfortranarray(X), np.empty(len(X), np.intp)
        for number in reversed(range(len(self.conditions))):
            at[_covered(self.conditions[number], X)] = number
        return at


def rules_of(
    tree: Tree, X: np.ndarray, target: Target, weights: np.ndarray, confidence: float
) -> RuleList:
    X, y = np.asfortranarray(X), target.values
    steered = weights * cost_factors(target)[y]
    steered *= weights.sum() / steered.sum()
    found: dict[tuple[frozenset[Condition], int], tuple[tuple[Condition, ...], np.ndarray]] = {}
    for node, path in paths(tree):
        if path and not tree.shape.is_split[node]:
            label = int(tree.predictions[node])
            conditions = _generalise(path, X, steered, y != label, confidence)
            rows = np.flatnonzero(_covered(conditions, X) & (weights > 0))
            found.setdefault((frozenset(conditions), label), (conditions, rows))
    labels = np.array([label for _, label in found], np.intp)
    rules, cover = (
        [conditions for conditions, _ in found.values()],
        [rows for _, rows in found.values()],
    )

    order = _order(cover, labels, y, steered, confidence)
    undecided = np.ones(len(y), bool)
    for rule in order:
        undecided[cover[rule]] = False
    left = weights * undecided
    default = int(target.decide(target.shares(left if left.any() else weights)))
    order = _without_idle(order, cover, labels, default, tree.costs[y] * weights[:, None])

    k, said = target.n_classes, np.append(labels[order], default)
    listed = RuleList([*(rules[rule] for rule in order), ()], said, np.empty(0), tree.target)
    value = np.bincount(listed.descend(X) * k + y, weights, len(said) * k).reshape(-1, k)
    said = np.where(value.any(axis=1), target.decide(value.round(12)), said)
    return replace(listed, predictions=said, value=value)


def _covered(conditions: tuple[Condition, ...], X: np.ndarray) -> np.ndarray:
    covered = np.ones(len(X), bool)
    for condition in conditions:
        covered &= condition.holds(X)
    return covered


def _error_limit(rows: np.ndarray, errors: np.ndarray, confidence: float) -> np.ndarray:
    """Clopper and Pearson's upper limit of the error rate."""
    return betaincinv(errors + 1, np.maximum(rows - errors, 1e-9), 1 - confidence)


def _generalise(
    path: tuple[Condition, ...],
    X: np.ndarray,
    weights: np.ndarray,
    wrong: np.ndarray,
    confidence: float,
) -> tuple[Condition, ...]:
    """Drop conditions, the least useful first, while that does not raise the error limit."""
    fails = ~np.array([condition.holds(X) for condition in path])
    failed, kept = fails.sum(axis=0, dtype=np.int32), list(range(len(path)))
    while len(kept) > 1:
        near = np.flatnonzero(failed <= 1)
        amounts = np.column_stack([weights[near], weights[near] * wrong[near]])
        now = amounts[failed[near] == 0].sum(axis=0)
        without = now + fails[:, near][kept] @ amounts
        limits = _error_limit(without[:, 0], without[:, 1], confidence).round(12)
        if limits.min() > _error_limit(now[0], now[1], confidence) + 1e-12:
            break
        failed -= fails[kept.pop(int(limits.argmin()))]
    return merged(path[i] for i in kept)


def _order(
    cover: list[np.ndarray],
    labels: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    confidence: float,
) -> list[int]:
    """Next comes the rule with the lowest error limit on the rows that are still undecided."""
    if not cover:
        return []
    rows, rule = (
        np.concatenate(cover),
        np.repeat(np.arange(len(cover)), [len(each) for each in cover]),
    )
    tables = [
        sparse.csr_array((amount, (rows, rule)), shape=(len(y), len(cover)))
        for amount in (weights[rows], weights[rows] * (y[rows] != labels[rule]))
    ]
    covered, errors = (table.sum(axis=0) for table in tables)
    limits, undecided, order = _error_limit(covered, errors, confidence), np.ones(len(y), bool), []
    while (useful := covered - 2 * errors > 1e-9).any():
        order.append(int(np.where(useful, limits.round(12), np.inf).argmin()))
        decided = cover[order[-1]][undecided[cover[order[-1]]]]
        undecided[decided] = False
        lost = [table[decided].sum(axis=0) for table in tables]
        covered, errors, touched = covered - lost[0], np.maximum(errors - lost[1], 0), lost[0] > 0
        covered[order[-1]] = 0
        limits[touched] = _error_limit(covered[touched], errors[touched], confidence)
    return order


def _without_idle(
    order: list[int], cover: list[np.ndarray], labels: np.ndarray, default: int, loss: np.ndarray
) -> list[int]:
    """From the last rule up, drop each whose rows the rules after it decide at least as well."""
    first = np.full(len(loss), -1)
    for rule in reversed(order):
        first[cover[rule]] = rule
    said, kept = np.full(len(loss), default), []
    for rule in reversed(order):
        own = cover[rule][first[cover[rule]] == rule]
        if loss[own, labels[rule]].sum() < loss[own, said[own]].sum() - 1e-9:
            said[cover[rule]] = labels[rule]
            kept.append(rule)
    return kept[::-1]
