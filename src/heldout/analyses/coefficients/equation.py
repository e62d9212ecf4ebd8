"""A linear model's terms with their coefficients and intervals: as a table, and as an equation."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from msgspec import Struct, field, structs

from heldout.analyses.analysis import (
    EVALUATIONS,
    WHY,
    Analysis,
    Asked,
    explanation_for,
    explanation_in,
    frame_of,
)
from heldout.analyses.coefficients.fitted import LinearFit, linear_fit, training_rows
from heldout.analyses.coefficients.terms import TermForm
from heldout.analyses.coefficients.uncertainty import uncertainty_of
from heldout.analyses.page import Section, TextTable
from heldout.analyses.set_up import class_in_words, class_names, interval_heading
from heldout.data.dataset import Dataset
from heldout.digits import Estimated, Shown, decimals, number, significant, span
from heldout.errors import InputError, count, quote, quoted
from heldout.inference.units import Units
from heldout.inference.variance import FEW_GROUPS
from heldout.model.model import Model
from heldout.model.preparation import Projection
from heldout.plain_data import Count, Label, Number
from heldout.tasks.limits import Limits
from heldout.tasks.losses import Link
from heldout.tasks.target import Target, spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

MOST_TERMS, MOST_WORDS = 5_000, 100
NOTICEABLE_SHRINKAGE = 0.02
"""As a share of half an interval."""
MOST_PARAMETERS, MOST_PRODUCTS = 1_000, 2e10
"""Intervals take the square of the parameters, times the rows."""

ON_A_SCREEN, IN_A_REPORT, IN_AN_EQUATION = 16, 150, 400
DIGITS = 8
LARGEST_LOG = 700
UNFOLDED, LARGEST_RATIO = 20, 1_000_000


class Term(Struct, frozen=True, omit_defaults=True):
    """One term of a linear model, in the units of its column."""

    term: str
    coefficient: float
    lower: Number
    upper: Number
    note: str
    form: TermForm
    label: Label | None = field(name="class", default=None)
    """With more than two classes, the one whose log odds against the first class it is of."""


class Equation(Struct, frozen=True):
    terms: list[Term]
    omitted: Count
    """How many of the smallest terms are not listed."""
    remarks: list[str]
    """What the intervals mean, and what else stands between the terms and a prediction."""
    limits: tuple[float | None, float | None] = (None, None)
    """The least and the most that a predicted number is allowed to be."""
    loss: str | None = None
    """The setting of that name, where the model was not fitted under its task's own."""


def equation_of(model: Model, data: Dataset, seed: int, level: float) -> Equation:
    """Describe a linear model that was fitted on all rows. Raises ``InputError`` with a clause."""
    fit = linear_fit(model, data)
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
        _check_has_intervals(model, fit, len(data))
        training = training_rows(model, data, seed)
        uncertainty = uncertainty_of(fit, training, functions.toarray(), mixing, level)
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
            ends, notes = (lowers[k, j], uppers[k, j]), list(term.notes)
            if not (term.has_interval and is_used[j]):
                ends = np.nan, np.nan
            if term.otherwise is not None:
                notes.append(f"{term.otherwise_is} adds {significant(otherwise[j, k], 8)}")
            elif term.form != "reference" and not is_used[j]:
                notes = ["not in the model: it is constant, repeats a term, or was not selected"]
            elif term.form == "intercept" and not data.task.loss.has_intercept:
                notes.append("that of the baseline, at the horizon")
            elif has_intervals and term.has_interval and np.isnan(ends[0]):
                notes.append("the data cannot separate it from other terms")
            note = "; ".join(filter(None, notes))
            rows.append(Term(term.name, float(own[k, j]) + 0.0, *ends, note, term.form, label))
    if linear.link is Link.CUMULATIVE:
        rows[:1] = _cuts(rows[0], linear.intercepts, model.target.class_names)
    omitted, limits = len(design.terms) - len(terms), model.learned.limits or Limits()
    remarks += _calibration(model, data)
    return Equation(rows, omitted, remarks, (limits.lower, limits.upper), fit.loss)


def _cuts(intercept: Term, intercepts: np.ndarray, classes: list[str]) -> Iterator[Term]:
    """Yield the intercept, which is that of the first cut, and what each later cut adds to it."""
    yield structs.replace(intercept, note=f"for the cut above {classes[0]}")
    for name, shift in zip(classes[1:-1], intercepts[1:] - intercepts[0], strict=True):
        yield Term(f"the cut is above {name}", float(shift), np.nan, np.nan, "", "cut")


def _outputs(own: Target, target: Target, link: Link) -> tuple[list[Label | None], np.ndarray]:
    """Return the class of each equation, and its log odds as multiples of the model's outputs."""
    if link is Link.SOFTMAX:
        first, *others = np.eye(own.n_classes)[own.encode(target.classes)]
        return target.class_labels[1:], np.array(others) - first
    if link is Link.CUMULATIVE:
        return [None], np.eye(1, own.n_classes - 1)
    is_of_other_class = link is Link.LOGIT and own.class_labels[1] != target.pos_label
    return [None], np.array([[-1.0 if is_of_other_class else 1.0]])


def _largest(sizes: np.ndarray, n_words: int) -> np.ndarray:
    """Return the terms to list: the intercept and the others in order, then the largest words."""
    first_word = len(sizes) - n_words
    others = 1 + np.argsort(-sizes[1:first_word], kind="stable")[:MOST_TERMS]
    words = first_word + np.argsort(-sizes[first_word:], kind="stable")[:MOST_WORDS]
    return np.concatenate([[0], np.sort(others), words])


def _check_has_intervals(model: Model, fit: LinearFit, n_rows: int) -> None:
    """Raise ``InputError`` with the reason, if the fit is of a kind that has none."""
    n_parameters, penalty = len(fit.linear.intercepts) * fit.design.features.shape[1], fit.penalty
    if fit.design.words:
        raise InputError("the model reads a text")
    if n_parameters > MOST_PARAMETERS or n_rows * n_parameters**2 > MOST_PRODUCTS:
        raise InputError(f"the model has {n_parameters:,} parameters")
    if model.preparation is not None and model.preparation.selected is not None:
        raise InputError(
            "the features were selected on the same rows, which no interval allows for"
        )
    if penalty and not fit.has_intercept:
        raise InputError("the model has a penalty and no intercept")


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
    if calibration.method != "sigmoid" or len(calibration.curves) > 1:
        yield f"The equation gives the probabilities before their {calibration.method} calibration."
        return
    slope, shift = calibration.curves[0]
    shift *= _outputs(model.target, data.target, Link.LOGIT)[1][0, 0]
    yield (
        f"Calibration then multiplies the log odds by {significant(slope)}, and adds "
        f"{significant(shift)}."
    )


def _table(asked: Asked) -> pd.DataFrame:
    explanation = explanation_for(asked.summary, 'the table "coefficients"', asked.how_to_refit)
    task, model = asked.summary.bound_task, asked.model
    if model not in explanation.equations:
        reason = explanation.absent.get(f"coefficients of {model}", "it is not a linear model")
        advice = 'Add "linear" to the models.' if reason.endswith("a linear model") else ""
        if explanation.equations:
            advice = f"Pass model={quoted(explanation.equations, 'or')} for those of this run."
        message = f'There is no table "coefficients" for {quote(model)}: {reason}. {advice}'
        raise InputError(message.strip())
    numbers = ["coefficient", "lower", "upper"]
    equation = explanation.equations[model]
    columns = ["term", *numbers, "note", *([] if equation.terms[0].label is None else ["class"])]
    table = frame_of(equation.terms, columns, numbers)
    if ratio := task.linear_model(equation.loss).ratio:
        name = ratio.replace(" ", "_")
        with np.errstate(over="ignore"):
            ratios = np.exp(table[numbers].to_numpy())
        table[[name, f"{name}_lower", f"{name}_upper"]] = ratios
    return table


def coefficients(summary: ResultSummary, *, whole: bool) -> Iterator[Section]:
    """Yield those of the chosen model; and for a report, of any other linear one.

    Words are left to their own section, since one unit of their weight is nothing to picture.
    """
    explanation = explanation_in(summary)
    for name, equation in explanation.equations.items() if explanation else ():
        has_columns = any(term.form in ("slope", "condition") for term in equation.terms)
        if has_columns and (whole or name == summary.best):
            yield _section(summary, name, equation, whole=whole)


def _section(summary: ResultSummary, name: str, equation: Equation, *, whole: bool) -> Section:
    of_columns = [term for term in equation.terms if term.form != "word"]
    terms = _clearest(of_columns, IN_A_REPORT if whole else ON_A_SCREEN)
    words, has_classes = summary.bound_task.linear_model(equation.loss), terms[0].label is not None
    ratio = [words.ratio] if words.ratio else []
    header = ["term", "coefficient", *ratio, interval_heading(summary)]
    rows = [_row(term, words.ratio) for term in terms]
    align = "l" + "r" * (len(header) - 1)
    if has_classes:
        header, align = ["class", *header], "l" + align
        rows = [[spelling(term.label), *row] for term, row in zip(terms, rows, strict=True)]
    if whole and any(term.note not in ("", "reference") for term in terms):
        header, align = [*header, "note"], align + "l"
        rows = [[*row, term.note] for term, row in zip(terms, rows, strict=True)]

    is_whole = not equation.omitted and len(equation.terms) <= IN_AN_EQUATION
    text = [words.how_to_read.format(**_names(summary)), *equation.remarks]
    if len(terms) < (n_terms := len(equation.terms) + equation.omitted):
        text.append(
            f"These are {len(terms):,} of {count(n_terms, 'term')}; "
            f'table("coefficients") has {"the largest" if equation.omitted else "all"}.'
        )
    title = f"Coefficients of {name}" + ("" if name == summary.best else ", which was not chosen")
    listing = list(_equation_lines(summary, equation)) if whole and is_whole else []
    table = TextTable(header, rows, align)
    is_detail = name != summary.best or len(rows) > UNFOLDED
    return Section(title, table, [" ".join(text)], listing=listing, is_detail=is_detail)


def _clearest(terms: list[Term], most: int) -> list[Term]:
    """Keep, in their order, the terms that lie furthest from 0, and the references of those."""
    if len(terms) <= most:
        return terms

    def clarity(k: int) -> tuple[float, float]:
        term, width = terms[k], terms[k].upper - terms[k].lower
        return abs(term.coefficient) / width if width > 0 else 0, abs(term.coefficient)

    others = [k for k, term in enumerate(terms) if term.form in ("slope", "condition")]
    kept = set(sorted(others, key=clarity, reverse=True)[: most * 2 // 3])
    columns = {_column_of(terms[k]) for k in kept if terms[k].form == "condition"}
    return [
        term
        for k, term in enumerate(terms)
        if k in kept or (term.form == "reference" and _column_of(term) in columns)
    ]


def _column_of(term: Term) -> tuple[object, str]:
    column = term.term.partition(" = ")[0].removesuffix(" is missing").removesuffix(" is rare")
    return term.label, column


def _row(term: Term, ratio: str | None) -> list[str]:
    """With a ratio, such as that of the odds, the interval is theirs."""
    if term.form == "reference":
        return [term.term, "0", *(["1"] if ratio else []), "reference"]
    own = Estimated(term.coefficient, term.lower, term.upper)
    places = decimals(own)
    if own.estimate:  # which keeps two digits, however wide its interval is
        places = min(max(places, 1 - math.floor(math.log10(abs(own.estimate)))), places + 3)
    cells = [term.term, number(own.estimate, max(2, places) if ratio else places)]
    if not ratio:
        return [*cells, span(own, places)]
    if term.form in ("intercept", "cut"):
        return [*cells, "", ""]
    odds = Estimated(*(math.exp(min(each, LARGEST_LOG)) for each in own))
    places = max(2, decimals(odds))
    ends = {f"of the {ratio} lower": odds.lower, f"of the {ratio} upper": odds.upper}
    interval = span(odds, places)
    if odds.lower < LARGEST_RATIO < odds.upper:
        interval = f"{number(odds.lower, places)} to over {LARGEST_RATIO:,}"
    return [*cells, number(odds.estimate, places), Shown(interval, None, **ends)]


def _names(summary: ResultSummary) -> dict[str, str]:
    """Return what the task's words on a linear model may name."""
    return {
        "target": summary.target,
        "positive": class_in_words(summary, summary.pos_label),
        "first": next(iter(class_names(summary)), ""),
        "change": "for one more unit of its column, or against its reference",
    }


def _equation_lines(summary: ResultSummary, equation: Equation) -> Iterator[str]:
    words, names = summary.bound_task.linear_model(equation.loss), _names(summary)
    for label, terms in groupby(equation.terms, key=lambda term: term.label):
        of_class = summary.pos_label if label is None else label
        subject = words.sum_name.format(label=spelling(of_class), **names)
        for term in terms:
            sign = "-" if term.coefficient < 0 else "+"
            size = f"{sign} {significant(abs(term.coefficient), DIGITS)}"
            if term.form == "intercept":
                yield f"{subject} = {significant(term.coefficient, DIGITS)}"
            elif term.coefficient:
                yield f"  {size} {'if' if term.form in ('condition', 'cut') else '×'} {term.term}"
    for side, limit in zip(("below", "above"), equation.limits, strict=True):
        if limit is not None:
            end = significant(limit, DIGITS)
            yield f"a sum {side} {end} counts as {end}"
    yield from (line.format(**names) for line in words.last_lines)


COEFFICIENTS = Analysis(
    WHY, partial(coefficients, whole=True), tables={"coefficients": _table}, verbs=EVALUATIONS
)
