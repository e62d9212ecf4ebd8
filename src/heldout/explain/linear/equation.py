"""A linear model's terms with their coefficients and intervals, and what those mean."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from heldout.analysis.inference.units import Units
from heldout.analysis.inference.variance import FEW_GROUPS
from heldout.dataset.dataset import Dataset
from heldout.dataset.limits import Limits
from heldout.dataset.target import Target
from heldout.digits import significant
from heldout.errors import InputError, count
from heldout.explain.linear.fitted import LinearFit, linear_fit
from heldout.explain.linear.uncertainty import Uncertainty, uncertainty_of, without_penalty
from heldout.model.model import Model
from heldout.model.predictors.link import Link
from heldout.model.preparation import Projection
from heldout.summary.explanation import Equation, Term
from heldout.summary.values import Label

MOST_TERMS, MOST_WORDS = 5_000, 100
NOTICEABLE_SHRINKAGE = 0.02
"""As a share of half an interval."""
MOST_PARAMETERS, MOST_PRODUCTS = 1_000, 2e10
"""Intervals take the square of the parameters, times the rows."""


def equation_of(model: Model, data: Dataset, seed: int, level: float) -> Equation:
    """Describe a linear model that was fitted on all rows. Raises ``InputError`` with a clause."""
    fit = linear_fit(model, data, seed)
    design, linear = fit.design, fit.linear
    labels, mixing = _outputs(model.target, data.target, linear.link)
    parameters = mixing @ np.column_stack([linear.intercepts, linear.coefficients])
    functions = design.of([term.combination for term in design.terms])
    coefficients = functions @ parameters.T
    listed = _largest(np.abs(coefficients).max(axis=1), design.words)
    terms, functions = [design.terms[k] for k in listed], functions[listed]
    otherwise = design.of([term.otherwise or {} for term in terms]) @ parameters.T

    own = coefficients[listed].T
    lowers, uppers = np.full((2, *own.shape), np.nan)
    try:
        uncertainty = _uncertainty(model, fit, functions, mixing, len(data), level)
    except InputError as error:
        remarks, has_intervals = [f"There are no intervals: {error}."], False
    else:
        centres = uncertainty.centres.reshape(own.shape)
        reach, has_intervals = uncertainty.half_widths.reshape(own.shape), True
        lowers, uppers = np.minimum(centres - reach, own), np.maximum(centres + reach, own)
        is_shrunk = bool((np.abs(centres - own) > NOTICEABLE_SHRINKAGE * reach).any())
        remarks = list(_meaning(uncertainty.units, model, is_shrunk=is_shrunk))

    is_used = np.asarray(abs(functions).sum(axis=1)).ravel() > 0
    rows = []
    for k, label in enumerate(labels):
        for j, term in enumerate(terms):
            ends, notes = (lowers[k, j], uppers[k, j]), [term.note]
            if not (term.has_interval and is_used[j]):
                ends = np.nan, np.nan
            if term.otherwise is not None:
                notes.append(f"{term.otherwise_is} adds {significant(otherwise[j, k], 8)}")
            elif term.form != "reference" and not is_used[j]:
                notes = ["not in the model: it is constant, repeats a term, or was not selected"]
            elif has_intervals and term.has_interval and np.isnan(ends[0]):
                notes.append("the data cannot separate it from other terms")
            note = "; ".join(filter(None, notes))
            rows.append(Term(term.name, float(own[k, j]) + 0.0, *ends, note, term.form, label))
    omitted, limits = len(design.terms) - len(terms), model.learned.limits or Limits()
    remarks += _calibration(model, data)
    return Equation(rows, omitted, remarks, (limits.lower, limits.upper))


def _outputs(own: Target, target: Target, link: Link) -> tuple[list[Label | None], np.ndarray]:
    """Return the class of each equation, and its log odds as multiples of the model's outputs."""
    if link is Link.SOFTMAX:
        assert target.classes is not None
        first, *others = np.eye(own.n_classes)[own.encode(target.classes)]
        return target.classes.tolist()[1:], np.array(others) - first
    is_of_other_class = own.classes is not None and own.classes[1] != target.pos_label
    return [None], np.array([[-1.0 if is_of_other_class else 1.0]])


def _largest(sizes: np.ndarray, n_words: int) -> np.ndarray:
    """Return the terms to list: the intercept and the others in order, then the largest words."""
    first_word = len(sizes) - n_words
    others = 1 + np.argsort(-sizes[1:first_word], kind="stable")[:MOST_TERMS]
    words = first_word + np.argsort(-sizes[first_word:], kind="stable")[:MOST_WORDS]
    return np.concatenate([[0], np.sort(others), words])


def _uncertainty(
    model: Model,
    fit: LinearFit,
    functions: sparse.csr_matrix,
    mixing: np.ndarray,
    n_rows: int,
    level: float,
) -> Uncertainty:
    n_parameters, penalty = mixing.shape[1] * functions.shape[1], fit.penalty
    if fit.design.words:
        raise InputError("the model reads a text")
    if n_parameters > MOST_PARAMETERS or n_rows * n_parameters**2 > MOST_PRODUCTS:
        raise InputError(f"the model has {n_parameters:,} parameters")
    if model.preparation is not None and model.preparation.selected is not None:
        raise InputError(
            "the features were selected on the same rows, which no interval allows for"
        )
    has_intercept = fit.estimator.fit_intercept
    if penalty and not has_intercept:
        raise InputError("the model has a penalty and no intercept")
    rows = fit.training_rows()
    if sparse.issparse(rows.X):
        rows = replace(rows, X=rows.X.toarray())
    of_outputs = np.einsum("ko,tf->ktof", mixing, functions.toarray())
    of_outputs = of_outputs.reshape(-1, *of_outputs.shape[2:])
    linear = without_penalty(rows, penalty) if penalty else fit.linear
    return uncertainty_of(of_outputs, linear, rows, level, has_intercept=has_intercept)


def _meaning(units: Units, model: Model, *, is_shrunk: bool) -> Iterator[str]:
    if is_shrunk:
        yield (
            "A penalty pulls the coefficients toward 0, which helps to predict. The intervals are "
            "for the true effects: they are those of a plain regression, stretched where needed to "
            "hold the coefficient."
        )
    else:
        yield "No penalty shrinks the coefficients, so these are ordinary confidence intervals."
    if units.clustered:
        caution = ", and with so few may be too narrow" if units.count < FEW_GROUPS else ""
        noun = units.noun.replace("blocks", "block").removesuffix("s")
        yield f"They allow for the {count(units.count, noun, units.noun)}{caution}."
    if any(isinstance(step, Projection) for step in getattr(model.preparation, "steps", ())):
        yield "They hold only if the features that the reduction keeps carry all that matters."


def _calibration(model: Model, data: Dataset) -> Iterator[str]:
    calibration = model.decision.calibration if model.decision else None
    if calibration is None:
        return
    if calibration.method != "sigmoid" or model.target.n_classes != 2:
        yield f"The equation gives the probabilities before their {calibration.method} calibration."
        return
    slope, shift = calibration.curves[0]
    shift *= _outputs(model.target, data.target, Link.LOGIT)[1][0, 0]
    yield (
        f"Calibration then multiplies the log odds by {significant(slope)}, and adds "
        f"{significant(shift)}."
    )
