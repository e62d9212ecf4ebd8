"""A model as a list of SQL expressions: the prediction, and then any probabilities."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from math import factorial

import numpy as np

from heldout.data.column import Column
from heldout.data.input_spec import InputSpec
from heldout.data.sql_cells import Cells, Dialect, find_dialect, where_readable
from heldout.errors import InputError
from heldout.export.parts import Part, parts_of
from heldout.export.sql_features import Sum, added, combined, features_of, scaled, within_limit
from heldout.model.decision import LEAST, SURE, Calibration, Decision, Line
from heldout.model.model import Blend, Model
from heldout.model.predictors.basis import DEGREE, SOFT_LIMIT, Additive, Spline
from heldout.model.predictors.estimators import SingleTree
from heldout.model.predictors.linear import Linear
from heldout.tasks.limits import Limits
from heldout.tasks.losses import Link
from heldout.tasks.target import Target
from heldout.tree.base import predicted_at
from heldout.tree.linear_tree import LinearTree
from heldout.tree.sql import lookup_in, predicted_by

LARGEST_EXPONENT = 100
"""PostgreSQL raises an error where a power of e is too large or too small for a double."""

LARGEST_LOG_HAZARD = 4.6
"""Its exponential is about that exponent."""
Outputs = tuple[str, list[str]]
"""The prediction, and the probability of each of the model's own classes."""

Scores = Callable[[np.ndarray], str]
"""From a factor for each raw output to their sum."""


def as_sql(
    model: Model,
    training: InputSpec,
    target: Target,
    dialect_name: str | None,
    exposure: Column | None,
) -> str:
    dialect, parts = find_dialect(dialect_name), parts_of(model, training)
    cells, predictor = Cells(dialect, training), model.predictor
    if isinstance(predictor, SingleTree):
        predicted, proba = _of_tree(parts[0], predictor, cells)
    elif isinstance(predictor, Linear | Additive):
        predicted, proba = _of_sum(parts[0], predictor, cells)
    else:
        name = "a blend" if isinstance(predictor, Blend) else model.learned.learner
        raise InputError(
            f"SQL is for trees, rules, linear and additive, and this model is {name}. Export it "
            "as ONNX, or refit with --models linear,additive,tree."
        )
    line = model.decision and model.decision.line
    is_by_node = isinstance(predictor, SingleTree) and not isinstance(
        predictor.estimator.tree_, LinearTree
    )
    if line and not is_by_node:
        predicted = _along(line, predicted, dialect)
    columns = parts[0].columns
    if exposure is not None:
        amount, columns = cells.number(exposure), [*columns, exposure]
        predicted = f"({predicted}) * CASE WHEN {amount} > 0 THEN {amount} END"
    outputs = {target.task.prediction: predicted}
    of_own_classes = dict(zip(model.target.class_names, proba, strict=True))
    outputs |= {f"proba_{name}": of_own_classes.get(name, "0") for name in target.class_names}
    lines = within_limit(
        f"{where_readable(text, columns, cells)} AS {dialect.identifier(name)}"
        for name, text in outputs.items()
    )
    return f"{dialect.comment}. Put it between SELECT and FROM. */\n" + ",\n".join(lines) + "\n"


def _along(line: Line, number: str, dialect: Dialect) -> str:
    """Follow ``Line.apply``."""
    logarithm = "LOG" if dialect.name == "tsql" else "LN"
    if line.link is Link.LOG_HAZARD:
        number = (
            f"{logarithm}(-{logarithm}(1 - {dialect.clipped(f'({number})', LEAST, 1 - LEAST)}))"
        )
    elif line.link is Link.LOG_NUMBER:
        number = f"{logarithm}({dialect.clipped(f'({number})', LEAST, np.inf)})"
    raw = f"({dialect.literal(line.intercept)} + {dialect.literal(line.slope)} * ({number}))"
    moved = _number(raw, line.link, dialect)
    return moved if line.limits == Limits() else dialect.clipped(moved, *line.limits.ends)


def _of_tree(part: Part, predictor: SingleTree, cells: Cells) -> Outputs:
    """The decision is applied here, to what each node predicts."""
    model, tree, dialect = part.model, predictor.estimator.tree_, cells.dialect
    features = [each.sql(dialect) for each in features_of(part, cells)] if model.preparation else []

    if isinstance(tree, LinearTree):
        return predicted_by(tree, part.columns, cells, features), []
    looked_up = lookup_in(tree, part.columns, cells, features)
    of_nodes = predicted_at(tree, np.arange(len(tree.predictions)), model.target)
    if model.decision is not None:
        of_nodes = model.decision.apply(of_nodes, model.target)
    assert of_nodes.pred is not None
    proba = [] if of_nodes.proba is None else within_limit(map(looked_up, of_nodes.proba.T))
    return looked_up(model.target.decode(of_nodes.pred)), proba


def _of_sum(part: Part, predictor: Linear | Additive, cells: Cells) -> Outputs:
    model, dialect = part.model, cells.dialect
    scores = _scores_of(predictor, features_of(part, cells), dialect)
    link = (predictor if isinstance(predictor, Linear) else predictor.linear).link
    if link.gives_numbers:
        number, limits = _number(scores(np.ones(1)), link, dialect), model.learned.limits
        return number if limits is None else dialect.clipped(number, *limits.ends), []
    if link is Link.LOGIT_OF_EACH:
        raise InputError("This model sets each class against the rest. Export it as ONNX.")
    target, decision = model.target, model.decision or Decision()
    of_class = np.array([[0.0], [1.0]]) if link is Link.LOGIT else np.eye(target.n_classes)
    if link is Link.CUMULATIVE:
        proba = _between_cuts(target.n_classes, scores, dialect)
        odds = [f"(1 / ({each} + 1e-300) - 1)" for each in proba]
    else:
        odds = within_limit(
            _odds_against(k, of_class, scores, dialect) for k in range(len(of_class))
        )
        proba = within_limit(map(_probability, odds))
    if decision.calibration is not None:
        proba = _calibrated(odds, decision.calibration, dialect)

    def is_no_worse(own: int, other: int) -> str:
        if decision.threshold is not None and target.positive is not None:
            sign = ">=" if own == target.positive else "<"
            return f"{proba[target.positive]} {sign} {dialect.literal(decision.threshold)}"
        goes_by_scores = decision.calibration is None and link is not Link.CUMULATIVE
        if goes_by_scores and (target.costs is None or model.decision is None):
            return f"{scores(of_class[own] - of_class[other])} >= 0"
        costs = 1 - np.eye(target.n_classes) if target.costs is None else target.costs
        savings = zip(costs[:, other] - costs[:, own], proba, strict=True)
        return f"{added(f'{dialect.literal(by)} * {p}' for by, p in savings if by)} >= 0"

    return _first_best(target, is_no_worse, dialect), proba


def _number(raw: str, link: Link, dialect: Dialect) -> str:
    if link is Link.LOG_HAZARD:
        return f"(1 - EXP(-EXP({dialect.clipped(raw, -LARGEST_EXPONENT, LARGEST_LOG_HAZARD)})))"
    if link is Link.LOG_1P:
        return f"({_exp(raw, dialect)} - 1)"
    return _exp(raw, dialect) if link is Link.LOG_NUMBER else raw


def _between_cuts(n_classes: int, scores: Scores, dialect: Dialect) -> list[str]:
    above = (_probability(_exp(scores(-cut), dialect)) for cut in np.eye(n_classes - 1))
    return within_limit(f"({more} - {less})" for more, less in pairwise(["1", *above, "0"]))


def _odds_against(k: int, of_class: np.ndarray, scores: Scores, dialect: Dialect) -> str:
    gaps = (scores(other - of_class[k]) for other in np.delete(of_class, k, axis=0))
    return added(_exp(gap, dialect) for gap in gaps)


def _exp(exponent: str, dialect: Dialect) -> str:
    return f"EXP({dialect.clipped(exponent, -LARGEST_EXPONENT, LARGEST_EXPONENT)})"


def _probability(odds_against: str) -> str:
    return f"(1 / (1 + {odds_against}))"


def _first_best(target: Target, is_no_worse: Callable[[int, int], str], dialect: Dialect) -> str:
    """Return the first class that is no worse than any later one."""
    *labels, last = map(dialect.literal, target.class_labels)

    def branches() -> Iterator[str]:
        for own, label in enumerate(labels):
            tests = within_limit(is_no_worse(own, k) for k in range(own + 1, target.n_classes))
            yield f"WHEN {' AND '.join(tests)} THEN {label}"

    return f"CASE {' '.join(within_limit(branches()))} ELSE {last} END"


def _calibrated(odds: list[str], calibration: Calibration, dialect: Dialect) -> list[str]:
    """Start from the odds against each class, since SQLite limits how deep an expression goes."""
    through = _sigmoid if calibration.method == "sigmoid" else _isotonic
    if len(odds) == 2:
        second = through(odds[1], calibration.curves[0], dialect)
        return [f"(1 - {second})", second]
    pairs = zip(odds, calibration.curves, strict=True)
    each = within_limit(f"({through(own, curve, dialect)} + 1e-300)" for own, curve in pairs)
    return within_limit(f"({own} / {added(each)})" for own in each)


def _sigmoid(odds: str, curve: np.ndarray, dialect: Dialect) -> str:
    surest = SURE / (1 - SURE)
    against = f"{dialect.logarithm}({dialect.clipped(odds, 1 / surest, surest)})"
    exponent = f"{against} * {dialect.literal(curve[0])} + {dialect.literal(-curve[1])}"
    return _probability(_exp(exponent, dialect))


def _isotonic(odds: str, curve: np.ndarray, dialect: Dialect) -> str:
    """Add up a ramp for each rise."""
    p = _probability(odds)

    def terms() -> Iterator[str]:
        yield dialect.double.format(dialect.literal(curve[1, 0]))
        for (start, low), (end, high) in pairwise(curve.T):
            if high != low:
                share = f"(({p} + {dialect.literal(-start)}) / {dialect.literal(end - start)})"
                yield f"{dialect.literal(high - low)} * {dialect.clipped(share, 0, 1)}"

    return added(terms())


def _scores_of(predictor: Linear | Additive, features: list[Sum], dialect: Dialect) -> Scores:
    if isinstance(predictor, Linear):
        return lambda factors: _linear(predictor, features, factors).sql(dialect)
    scaling = zip(features, predictor.scaling.centre, predictor.scaling.spread, strict=True)
    standard = [
        scaled(feature, centre, 1 / (spread * SOFT_LIMIT), dialect)
        for feature, centre, spread in scaling
    ]
    bent = [each.through(_bend, _bend_in_sql, dialect) for each in standard]

    def scores(factors: np.ndarray) -> str:
        terms = [_linear(predictor.linear, bent, factors)]
        for spline, curve in zip(predictor.splines, predictor.curves, strict=True):
            terms.append(_curve(spline, curve @ factors, standard[spline.column], dialect))
        return combined(terms, np.ones(len(terms)), 0.0).sql(dialect)

    return scores


def _linear(linear: Linear, features: list[Sum], factors: np.ndarray) -> Sum:
    return combined(features, factors @ linear.coefficients, factors @ linear.intercepts)


def _bend(values: np.ndarray) -> np.ndarray:
    """This is the bend of ``SoftScaling``, in a form that has its argument only once."""
    return SOFT_LIMIT * np.sin(np.arctan(values))


def _bend_in_sql(value: str) -> str:
    return f"({SOFT_LIMIT:g} * SIN(ATAN({value})))"


def _curve(spline: Spline, coefficients: np.ndarray, unbent: Sum, dialect: Dialect) -> Sum:
    """Write a spline of the bent value, as a cubic from each knot on."""
    curve, knots = spline.curve(coefficients), spline.knots

    def branches(value: str) -> Iterator[str]:
        ends = np.tan(np.arcsin(np.clip(knots / SOFT_LIMIT, -1, 1)))
        first, last = map(dialect.literal, curve(knots[[0, -1]]))
        yield f"WHEN {value} <= {dialect.literal(ends[0])} THEN {first}"
        for knot, end in zip(knots, ends[1:], strict=False):
            beyond = f"({_bend_in_sql(value)} + {dialect.literal(-knot)})"
            cubic = ""
            for power in range(DEGREE, -1, -1):
                coefficient = dialect.literal(float(curve(knot, power)) / factorial(power))
                cubic = f"({coefficient} + {beyond} * {cubic})" if cubic else coefficient
            yield f"WHEN {value} <= {dialect.literal(end)} THEN {cubic}"
        yield f"ELSE {last}"

    return unbent.through(
        lambda values: curve(np.clip(_bend(values), knots[0], knots[-1])),
        lambda value: f"CASE {' '.join(branches(value))} END",
        dialect,
    )
