"""``RuleClassifier``: from a tree to a list of rules, after C4.5rules (Quinlan, 1993)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import betaincinv
from sklearn.base import ClassifierMixin

from heldout.data.dataset import Dataset
from heldout.data.features import as_one_row
from heldout.tasks.target import Target
from heldout.tree import text
from heldout.tree.base import TreeEstimator
from heldout.tree.conditions import (
    Conditions,
    RuleList,
    all_hold,
    conjunction,
    first_to_hold,
    merge_by_column,
    paths,
)
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.structure import ClassTree, class_weights, cost_weights


class RuleClassifier(ClassifierMixin, TreeEstimator):
    """An ordered list of rules, with a default class.

    Each path of a tree becomes a rule, which then loses the conditions that it can do without.
    The rules are ordered by their estimated error, and those that add nothing are dropped. The
    first rule that a row satisfies decides it.

    The parameters are those of ``TreeClassifier``, for the tree that the rules come from.
    ``confidence`` also says how hard each rule is pruned.

    Examples
    --------
    >>> X, y = [[k] for k in range(20)], ["low"] * 8 + ["high"] * 12
    >>> print(RuleClassifier().fit(X, y).export_text())
    if x0 <= 7.5: low (8 rows, 100% right)
    else: high (12 rows, 100% right)
    """

    def __init__(
        self,
        *,
        criterion: str = "gain_ratio",
        splits: str = "binary",
        pruning: str = "pessimistic",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        confidence: float = 0.25,
        costs: Any = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.splits = splits
        self.pruning = pruning
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.confidence = confidence
        self.costs = costs
        self.random_state = random_state

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class shares among the training rows that each row's rule decided."""
        rule_of_row = self.apply(X)
        return self.tree_.proba[rule_of_row]

    def export_text(self) -> str:
        """Return the rules as lines of text."""
        return text.rules_text(*self._fitted())

    def explain(self, row: Any) -> str:
        """Return the rule that decides one row."""
        number = int(self.apply(as_one_row(row))[0])
        conditions = self.tree_.conditions[number]
        if conditions:
            reason = f"rule {number + 1}: {conjunction(conditions, self.schema_)}"
        else:
            reason = "no rule applies"
        return f"{reason}\nso: {text.outcome_text(self.tree_, number)}"

    def _keep(self, pruned: Pruned, context: Context) -> None:
        super()._keep(pruned, context)
        assert isinstance(pruned.tree, ClassTree)
        self.tree_ = _induce_rules(pruned.tree, context.grower.data, self.confidence)


@dataclass(frozen=True, eq=False)
class _Rule:
    conditions: Conditions
    label: int
    rows: np.ndarray
    """The training rows that satisfy the conditions."""


def _induce_rules(tree: ClassTree, data: Dataset, confidence: float) -> RuleList:
    """Make a rule of each leaf, simplify and order the rules, and drop those that add nothing."""
    X, target, weights = np.asfortranarray(data.X), data.target, data.weights
    y, by_cost = target.values, cost_weights(data)

    distinct = {}
    for node, path in paths(tree):
        if path and not tree.shape.is_split[node]:
            label = int(tree.predictions[node])
            conditions = _generalise(path, X, by_cost, y != label, confidence)
            key = (frozenset(conditions), label)
            if key not in distinct:
                rows = np.flatnonzero(all_hold(conditions, X) & (weights > 0))
                distinct[key] = _Rule(conditions, label, rows)

    rules = _in_order(list(distinct.values()), y, by_cost, confidence)
    default = _default_class(rules, target, weights)
    rules = _without_useless(rules, default, loss=tree.costs[y] * weights[:, None])

    # Each rule then predicts the best class for the rows that it decides, if there are any.
    in_order = [*(rule.conditions for rule in rules), ()]
    labels = np.array([*(rule.label for rule in rules), default], np.intp)
    value = class_weights(first_to_hold(in_order, X), len(in_order), target, weights)
    predictions = np.where(value.any(axis=1), target.decide(value.round(12)), labels)
    return RuleList(in_order, predictions, value, tree.target)


def _error_limit(rows: np.ndarray, errors: np.ndarray, confidence: float) -> np.ndarray:
    """Return Clopper and Pearson's upper limit of the error rate."""
    return betaincinv(errors + 1, np.maximum(rows - errors, 1e-9), 1 - confidence)


def _generalise(
    path: Conditions, X: np.ndarray, weights: np.ndarray, wrong: np.ndarray, confidence: float
) -> Conditions:
    """Drop conditions, the least useful first, while that does not raise the error limit."""
    fails = ~np.array([condition.holds(X) for condition in path])
    n_failed = fails.sum(axis=0, dtype=np.int32)
    kept = list(range(len(path)))
    while len(kept) > 1:
        # Dropping one condition can let in only the rows that fail no other.
        near = np.flatnonzero(n_failed <= 1)
        weight_and_error = np.column_stack([weights[near], weights[near] * wrong[near]])
        with_all = weight_and_error[n_failed[near] == 0].sum(axis=0)
        without_each = with_all + fails[:, near][kept] @ weight_and_error
        limits = _error_limit(without_each[:, 0], without_each[:, 1], confidence).round(12)
        if limits.min() > _error_limit(with_all[0], with_all[1], confidence) + 1e-12:
            break
        dropped = kept.pop(int(limits.argmin()))
        n_failed -= fails[dropped]
    return merge_by_column(path[i] for i in kept)


def _in_order(
    rules: list[_Rule], y: np.ndarray, weights: np.ndarray, confidence: float
) -> list[_Rule]:
    """Order the rules: next comes the one with the lowest error limit on the undecided rows.

    A rule that is wrong for half of those rows or more is left out.
    """
    if not rules:
        return []
    rows = np.concatenate([rule.rows for rule in rules])
    numbers = np.repeat(np.arange(len(rules)), [len(rule.rows) for rule in rules])
    wrong = y[rows] != np.array([rule.label for rule in rules])[numbers]
    rows_by_rules = (len(y), len(rules))
    weight_table = sparse.csr_array((weights[rows], (rows, numbers)), shape=rows_by_rules)
    error_table = sparse.csr_array((weights[rows] * wrong, (rows, numbers)), shape=rows_by_rules)

    covered = weight_table.sum(axis=0)
    errors = error_table.sum(axis=0)
    limits = _error_limit(covered, errors, confidence)
    undecided = np.ones(len(y), bool)
    ordered = []
    while (useful := covered - 2 * errors > 1e-9).any():
        best = int(np.where(useful, limits.round(12), np.inf).argmin())
        rule = rules[best]
        ordered.append(rule)
        decided = rule.rows[undecided[rule.rows]]
        undecided[decided] = False

        lost_weight = weight_table[decided].sum(axis=0)
        covered = covered - lost_weight
        covered[best] = 0
        errors = np.maximum(errors - error_table[decided].sum(axis=0), 0)
        changed = lost_weight > 0
        limits[changed] = _error_limit(covered[changed], errors[changed], confidence)
    return ordered


def _default_class(rules: list[_Rule], target: Target, weights: np.ndarray) -> int:
    """Return the best class for the rows that no rule covers or, if there are none, for all."""
    uncovered = weights.copy()
    for rule in rules:
        uncovered[rule.rows] = 0
    return int(target.decide(target.shares(uncovered if uncovered.any() else weights)))


def _without_useless(rules: list[_Rule], default: int, loss: np.ndarray) -> list[_Rule]:
    """From the last rule up, drop each whose rows the rules after it decide at least as well.

    ``loss[row, label]`` is the cost of predicting that label for that row.
    """
    last_first = list(enumerate(rules))[::-1]
    first_rule = np.full(len(loss), -1)
    for number, rule in last_first:
        first_rule[rule.rows] = number
    later_label = np.full(len(loss), default)
    kept = []
    for number, rule in last_first:
        own = rule.rows[first_rule[rule.rows] == number]
        if loss[own, rule.label].sum() < loss[own, later_label[own]].sum() - 1e-9:
            later_label[rule.rows] = rule.label
            kept.append(rule)
    return kept[::-1]
