"""Each kind of predictor in ONNX."""

from dataclasses import dataclass
from math import factorial

import numpy as np

from heldout.errors import InputError, warn
from heldout.export.onnx.features import transformed
from heldout.export.onnx.graph import DOUBLE, INTEGER, Value
from heldout.export.onnx.trees import ensemble_sums, node_reached, symmetric_sums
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
        return _of_tree(predictor, X, model.target)
    if isinstance(predictor, Neighbours):
        return Output(_vote(predictor, X, model.target.task))
    if isinstance(predictor, Linear):
        raw, link = _linear(predictor, X), predictor.link
    elif isinstance(predictor, Additive):
        raw, link = _additive(predictor, X), predictor.linear.link
    elif isinstance(predictor, Radial):
        raw, link = _radial(predictor, X), predictor.linear.link
    elif isinstance(predictor, Ensemble):
        raw, link = ensemble_sums(predictor, X), predictor.link
    elif isinstance(predictor, SymmetricTrees):
        X = X if predictor.derived is None else transformed(predictor.derived, X)
        raw, link = symmetric_sums(predictor, X), predictor.link
    elif isinstance(predictor, Network):
        raw, link = _network(predictor, X), predictor.link
    elif isinstance(predictor, Gaussian):
        raw, link = _log_joint(predictor, X), Link.SOFTMAX
    else:
        raise InputError(f'{model.learned.learner} cannot be exported. The blend of "auto" can.')
    return Output(_linked(raw, link))


def logistic(values: Value) -> Value:
    return values.graph.apply("Div", 1.0, values.then("Neg").then("Exp") + 1.0)


def _linked(raw: Value, link: Link) -> Value:
    if link in (Link.NUMBER, Link.PROBABILITIES):
        return raw
    if link is Link.LOG_NUMBER:
        return raw.then("Exp")
    if link is Link.SOFTMAX:
        return raw.then("Softmax", axis=1)
    each = logistic(raw)
    return raw.graph.side_by_side([1.0 - each, each]) if link is Link.LOGIT else each / each.sum(1)


def _of_tree(predictor: SingleTree, X: Value, target: Target) -> Output:
    tree = predictor.estimator.tree_
    of_nodes = predicted_at(tree, np.arange(len(tree.predictions)), target)
    node = node_reached(tree, X)
    assert of_nodes.pred is not None
    if of_nodes.proba is None:
        return Output(node.picks(of_nodes.pred[:, None]))
    return Output(node.picks(of_nodes.proba), node.picks(of_nodes.pred))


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
