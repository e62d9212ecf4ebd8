"""Each kind of predictor in ONNX.

Its own operators for trees compute in single precision, so trees are walked by hand.
"""

from dataclasses import dataclass, field
from math import factorial

import numpy as np

from heldout.errors import InputError, warn
from heldout.export.onnx.features import transformed
from heldout.export.onnx.graph import BOOLEAN, DOUBLE, FLOAT, INTEGER, Value
from heldout.model.model import Model
from heldout.model.predictors.basis import DEGREE, SOFT_LIMIT, Additive, Radial, SoftScaling, Spline
from heldout.model.predictors.ensemble import Ensemble
from heldout.model.predictors.estimators import SingleTree
from heldout.model.predictors.instances import Neighbours
from heldout.model.predictors.linear import Gaussian, Linear, Network
from heldout.model.predictors.symmetric import SymmetricTrees
from heldout.tasks.losses import Link
from heldout.tasks.target import Target
from heldout.tasks.task import Task
from heldout.tree.base import predicted_at
from heldout.tree.conditions import Condition, RuleList, branches
from heldout.tree.linear_tree import LinearTree
from heldout.tree.structure import Tree

ACTIVATIONS = {"identity": "Identity", "logistic": "Sigmoid", "tanh": "Tanh", "relu": "Relu"}


@dataclass(frozen=True)
class Output:
    values: Value
    """A column of numbers, or the probability of each of the model's own classes."""
    label: Value | None = None
    """Where it is not simply the likeliest class."""


def output_of(model: Model, X: Value) -> Output:
    predictor = model.predictor
    if isinstance(predictor, SingleTree):
        return _of_tree(predictor.estimator.tree_, X, model.target)
    if isinstance(predictor, Neighbours):
        return Output(_vote(predictor, X, model.target.task))
    if isinstance(predictor, Linear):
        raw, link = _linear(predictor, X), predictor.link
    elif isinstance(predictor, Additive):
        raw, link = _additive(predictor, X), predictor.linear.link
    elif isinstance(predictor, Radial):
        raw, link = _radial(predictor, X), predictor.linear.link
    elif isinstance(predictor, Ensemble):
        raw, link = _ensemble_sums(predictor, X), predictor.link
    elif isinstance(predictor, SymmetricTrees):
        X = X if predictor.derived is None else transformed(predictor.derived, X)
        raw, link = _symmetric_sums(predictor, X), predictor.link
    elif isinstance(predictor, Network):
        raw, link = _network(predictor, X), predictor.link
    elif isinstance(predictor, Gaussian):
        raw, link = _log_joint(predictor, X), Link.SOFTMAX
    else:
        raise InputError(f'{model.learned.learner} cannot be exported. The blend of "auto" can.')
    return Output(linked(raw, link))


def logistic(values: Value) -> Value:
    return values.graph.apply("Div", 1.0, values.then("Neg").then("Exp") + 1.0)


def linked(raw: Value, link: Link) -> Value:
    if link in (Link.NUMBER, Link.PROBABILITIES):
        return raw
    if link is Link.LOG_NUMBER:
        return raw.then("Exp")
    if link is Link.LOG_1P:
        return raw.then("Exp") - 1.0
    if link is Link.LOG_HAZARD:
        return 1.0 - raw.then("Exp").then("Neg").then("Exp")
    if link is Link.SOFTMAX:
        return raw.then("Softmax", axis=1)
    each = logistic(raw)
    if link is Link.CUMULATIVE:
        zeros = each.columns([0]) * 0.0
        return raw.graph.side_by_side([zeros + 1.0, each]) - raw.graph.side_by_side([each, zeros])
    return raw.graph.side_by_side([1.0 - each, each]) if link is Link.LOGIT else each / each.sum(1)


def _linear(linear: Linear, X: Value) -> Value:
    return X @ linear.coefficients.T + linear.intercepts


def _softly_scaled(scaling: SoftScaling, X: Value) -> Value:
    standard = ((X - scaling.centre) / scaling.spread).clip(-1e100, 1e100)
    return standard / (standard * standard / SOFT_LIMIT**2 + 1.0).then("Sqrt")


def _additive(additive: Additive, X: Value) -> Value:
    values = _softly_scaled(additive.scaling, X)
    raw = _linear(additive.linear, values)
    for spline, coefficients in zip(additive.splines, additive.curves, strict=True):
        raw = raw + _curve(spline, coefficients, values.columns([spline.column]))
    return raw


def _curve(spline: Spline, coefficients: np.ndarray, values: Value) -> Value:
    """Evaluate the cubic that begins at the last knot before each value, by Horner's rule."""
    curve, starts = spline.curve(coefficients), spline.knots[:-1]
    values = values.clip(spline.knots[0], spline.knots[-1])
    piece = (values >= starts).to(INTEGER).sum(1, keep=False) - 1
    beyond = values - piece.picks(starts[:, None])
    total = piece.picks(curve(starts, DEGREE) / factorial(DEGREE))
    for power in reversed(range(DEGREE)):
        total = total * beyond + piece.picks(curve(starts, power) / factorial(power))
    return total


def _radial(radial: Radial, X: Value) -> Value:
    def of_batch(rows: Value) -> Value:
        values, centres = _softly_scaled(radial.scaling, rows) * radial.stretch, radial.centres
        squares = (values * values).sum(1) + (centres**2).sum(axis=1) - values @ (2 * centres.T)
        return _linear(radial.linear, (squares * -radial.gamma).then("Exp"))

    return X.graph.in_batches(X, len(radial.linear.intercepts), of_batch)


def _vote(neighbours: Neighbours, X: Value, task: Task) -> Value:
    if not neighbours.is_euclidean or neighbours.rows.starts is not None:
        raise InputError(
            "knn can be exported only with Euclidean distance, and from a dense table."
        )
    if not neighbours.ties_in_order:
        warn(
            "This knn was fitted by an earlier version. Among equally distant rows, the exported "
            "model may take others than predict does; refit it to make them agree."
        )
    centre, handicaps = neighbours.handicaps()
    training = neighbours.rows.values - centre
    stored = X.graph.constant(training)
    targets = task.indicators(neighbours.targets)
    of_rows = np.ones(len(training)) if neighbours.weights is None else neighbours.weights

    def of_batch(rows: Value) -> Value:
        rows = rows - centre
        squares = rows.then(
            "Gemm", stored, (training**2).sum(axis=1) + handicaps, alpha=-2.0, transB=1
        )
        _, nearest = X.graph.apply_for(2, "TopK", squares, [neighbours.k], largest=0)
        weights = nearest.picks(of_rows[:, None])
        if neighbours.weighting == "distance":
            gaps = nearest.picks(stored) - rows.then("Unsqueeze", [1])
            distances = (gaps * gaps).sum(2).then("Sqrt")
            is_match = distances.then("Equal", 0.0).to(DOUBLE)
            inverse = X.graph.apply("Div", 1.0, distances.then("Max", 1e-300))
            weights = weights * (is_match.sum(1) >= 1.0).where(is_match, inverse)
        votes = (nearest.picks(targets) * weights).sum(1, keep=False)
        return votes / weights.sum(1, keep=False)

    return X.graph.in_batches(X, targets.shape[1], of_batch)


def _network(network: Network, X: Value) -> Value:
    values = X @ network.weights[0] + network.biases[0]
    for weights, biases in zip(network.weights[1:], network.biases[1:], strict=True):
        values = values.then(ACTIVATIONS[network.activation]) @ weights + biases
    return values


def _log_joint(gaussian: Gaussian, X: Value) -> Value:
    gaps = X.then("Unsqueeze", [1]) - gaussian.means
    distances = (gaps * gaps / gaussian.variances).sum(2, keep=False)
    constants = np.log(gaussian.priors) - 0.5 * np.log(2 * np.pi * gaussian.variances).sum(axis=1)
    return distances * -0.5 + constants


def _ensemble_sums(ensemble: Ensemble, X: Value) -> Value:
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


def _symmetric_sums(trees: SymmetricTrees, X: Value) -> Value:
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


def _of_tree(tree: Tree | RuleList, X: Value, target: Target) -> Output:
    """Follow ``descend`` to the node or the rule that decides each row, and take its prediction."""
    splits = _BinarySplits()
    root = splits.add_tree(tree) if isinstance(tree, Tree) else splits.add_rules(tree)
    parts = splits.columns, splits.thresholds, splits.children
    gaps_lowest = X.then("IsNaN").where(-np.inf, X)
    node = _leaves_reached(gaps_lowest, np.array([root]), *map(np.array, parts)).columns(0)

    if isinstance(tree, LinearTree):
        return Output(_of_functions(tree, node, X))

    of_nodes = predicted_at(tree, np.arange(len(tree.predictions)), target)
    assert of_nodes.pred is not None
    if of_nodes.proba is None:
        return Output(node.picks(of_nodes.pred[:, None]))
    return Output(node.picks(of_nodes.proba), node.picks(of_nodes.pred))


def _of_functions(tree: LinearTree, node: Value, X: Value) -> Value:
    """Apply to each row the function of its node."""
    total = node.picks([[function.intercept] for function in tree.functions])
    for term in tree.terms:
        cells = X.columns([term.column])
        if term.level is None:
            values = cells.then("IsNaN").where(term.fill, cells)
        else:
            values = cells.then("Equal", float(term.level)).to(DOUBLE)
        total = total + values * node.picks([[f.slopes.get(term, 0.0)] for f in tree.functions])
    limits = np.array([function.limits for function in tree.functions])
    return total.clip(node.picks(limits[:, :1]), node.picks(limits[:, 1:]))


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
        rows = np.broadcast_to(probes[:, None], (len(probes), column + 1))
        targets = np.full(len(uppers), otherwise)
        for condition, target in ways:
            targets[condition.holds(rows)] = target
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
