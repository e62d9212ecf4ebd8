"""Trees in ONNX. Its own operators for them compute in single precision, so these walk by hand."""

from dataclasses import dataclass, field

import numpy as np

from heldout.export.onnx.graph import BOOLEAN, DOUBLE, FLOAT, INTEGER, Value
from heldout.model.predictors.ensemble import Ensemble
from heldout.model.predictors.symmetric import SymmetricTrees
from heldout.tree.conditions import Condition, RuleList, branches
from heldout.tree.structure import Tree


def ensemble_sums(ensemble: Ensemble, X: Value) -> Value:
    """Follow ``Ensemble.predict``, up to its link."""
    n_outputs, leaf_width = len(ensemble.start), ensemble.leaves.shape[1]
    trees = ensemble.roots, ensemble.columns, ensemble.thresholds, ensemble.children

    def of_batch(rows: Value) -> Value:
        values = _leaves_reached(rows, *trees).picks(ensemble.leaves)
        if leaf_width == n_outputs:
            return values.sum(1, keep=False)
        outputs = (ensemble.first_outputs[:, None] + np.arange(leaf_width)).ravel()
        return values.then("Flatten") @ np.eye(n_outputs)[outputs]

    X = X.to(FLOAT).to(DOUBLE) if ensemble.single_precision else X
    sums = X.graph.in_batches(X, n_outputs, of_batch) + ensemble.start
    return sums / float(len(ensemble.roots)) if ensemble.averaged else sums


def symmetric_sums(trees: SymmetricTrees, X: Value) -> Value:
    """Follow ``SymmetricTrees.predict``, up to its link. ``X`` has the derived columns."""
    n_trees, n_leaves, n_outputs = trees.leaves.shape

    def of_batch(rows: Value) -> Value:
        leaf = rows.graph.constant(n_leaves * np.arange(n_trees))
        for level, columns in enumerate(trees.columns.T):
            values = rows.columns(columns)
            is_inside = (values >= trees.lowest[:, level]) & (values <= trees.highest[:, level])
            passes = is_inside | (values.then("IsNaN") & (trees.takes_gaps[:, level] == 1))
            leaf = passes.to(INTEGER) * 2**level + leaf
        return leaf.picks(trees.leaves.reshape(-1, n_outputs)).sum(1, keep=False)

    return X.graph.in_batches(X, n_outputs, of_batch) + trees.start


def node_reached(model: Tree | RuleList, X: Value) -> Value:
    """Follow ``descend``: return the node or the rule that decides each row."""
    splits = _BinarySplits()
    root = splits.add_tree(model) if isinstance(model, Tree) else splits.add_rules(model)
    parts = splits.columns, splits.thresholds, splits.children
    gaps_lowest = X.then("IsNaN").where(-np.inf, X)
    return _leaves_reached(gaps_lowest, np.array([root]), *map(np.array, parts)).columns(0)


def _leaves_reached(
    X: Value, roots: np.ndarray, columns: np.ndarray, thresholds: np.ndarray, children: np.ndarray
) -> Value:
    """Return rows by trees. The arrays are as in ``Ensemble``. All rows take each step together."""
    graph = X.graph
    start = graph.apply("Expand", roots[None], X.columns([0]).then("Shape"))
    if not len(columns):
        return -1 - start

    def step(nodes: Value) -> Value:
        split = nodes.then("Max", 0)
        is_left = X.then("GatherElements", split.picks(columns), axis=1) <= split.picks(thresholds)
        child = (split * 2 + is_left.then("Not").to(INTEGER)).picks(children.ravel())
        return (nodes < 0).where(nodes, child)

    def any_is_at_a_split(nodes: Value) -> Value:
        return (nodes.then("ReduceMax", keepdims=0) >= 0).to(BOOLEAN)

    return -1 - graph.repeat_while(start, any_is_at_a_split, step)


@dataclass
class _BinarySplits:
    """A tree or a rule list as splits of one number each, in which a gap is minus infinity.

    As in ``Ensemble``, ``-1 - k`` names the end at node or rule ``k``. Splits may share a child.
    """

    columns: list[int] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)
    children: list[tuple[int, int]] = field(default_factory=list)

    def add_tree(self, tree: Tree) -> int:
        entry = -1 - np.arange(len(tree))
        for node in np.flatnonzero(tree.shape.is_split)[::-1]:
            ways = [(each, entry[child]) for child, each in branches(tree, node, exact=True)]
            entry[node] = self._choose(ways, otherwise=-1 - node)
        return int(entry[0])

    def add_rules(self, rules: RuleList) -> int:
        later_rules = -len(rules.conditions)
        for rule in reversed(range(len(rules.conditions) - 1)):
            entry = -1 - rule
            for condition in rules.conditions[rule]:
                entry = self._choose([(condition, entry)], otherwise=later_rules)
            later_rules = entry
        return later_rules

    def _choose(self, ways: list[tuple[Condition, int]], otherwise: int) -> int:
        """Add splits that lead to where the condition that holds does. All are of one column."""
        column, ends = ways[0][0].column, {-np.inf, np.inf}
        for condition, _ in ways:
            ends |= {condition.low, condition.high}
            ends |= {float(code - step) for code in condition.levels or () for step in (0, 1)}
        uppers = np.array(sorted(ends))
        # Each end stands for the values up to it from the one before.
        probes = np.where(uppers == -np.inf, np.nan, uppers.clip(max=np.finfo(float).max))
        targets = np.full(len(uppers), otherwise)
        for condition, target in ways:
            targets[
                condition.holds(np.broadcast_to(probes[:, None], (len(probes), column + 1)))
            ] = target
        return self._bisect(column, uppers, targets)

    def _bisect(self, column: int, uppers: np.ndarray, targets: np.ndarray) -> int:
        if np.ptp(targets) == 0:
            return int(targets[0])
        half = len(uppers) // 2
        left = self._bisect(column, uppers[:half], targets[:half])
        right = self._bisect(column, uppers[half:], targets[half:])
        self.columns.append(column)
        self.thresholds.append(uppers[half - 1])
        self.children.append((left, right))
        return len(self.columns) - 1
