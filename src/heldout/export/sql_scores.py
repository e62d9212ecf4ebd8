"""The raw outputs of a linear or an additive model, in SQL."""

from collections.abc import Callable, Iterator
from math import factorial

import numpy as np

from heldout.export.sql_features import scaled
from heldout.export.sql_sums import Sum, combined
from heldout.model.predictors.basis import DEGREE, SOFT_LIMIT, Additive, Spline
from heldout.model.predictors.linear import Linear
from heldout.sql.dialects import Dialect

Scores = Callable[[np.ndarray], str]
"""From a factor for each raw output to their sum."""


def scores_of(predictor: Linear | Additive, features: list[Sum], dialect: Dialect) -> Scores:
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
