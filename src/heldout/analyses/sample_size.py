"""How many rows a regression on so many features needs (Riley and others, 2019 and 2020)."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from scipy import sparse
from scipy.special import entr

from heldout.analyses.analysis import EVALUATIONS, TRUST, Analysis
from heldout.analyses.page import Section, table_of_numbers
from heldout.data.cells import column_kinds, named_columns
from heldout.data.features import Features
from heldout.digits import number, significant
from heldout.errors import count, quote
from heldout.inference.scoreboard import Scoreboard
from heldout.plain_data import Count, PositiveCount
from heldout.tasks.metrics.means import LOG_LOSS, R2
from heldout.tasks.target import spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import EvaluationSummary

SHRINKAGE = 0.9
"""The coefficients should be too large by at most a tenth."""
OPTIMISM = 0.05
"""The apparent R² should be too good by at most this share of the greatest one possible."""
MARGIN_OF_RISK = 0.05
ROWS_FOR_THE_RESIDUAL_SD = 234
"""So many rows more than parameters give it to within a tenth."""
WEAK_FIT, LEAST_FIT = 0.15, 0.001
"""Shares of the greatest R²: what to assume where nothing is known, and the least that counts."""
MOST_ROWS = 10**15


class RowsNeeded(Struct, frozen=True):
    """The least number of rows by each criterion of Riley and others, for a model of this fit."""

    r_squared: float
    """Cox and Snell's, for two classes."""
    for_shrinkage: Count
    for_optimism: Count
    for_precision: Count


class SampleSize(Struct, frozen=True):
    parameters: PositiveCount
    """Those of a regression on all features."""
    if_weak: RowsNeeded
    """For the fit that Riley and others assume where nothing is known."""
    as_measured: RowsNeeded | None
    """For the held-out fit, if that is better than none."""


def count_parameters(X: Features, identifiers: Collection[str]) -> int | None:
    """Count one for a number, a date or a flag, and one less than its levels for a category.

    A text has no fixed number, so a table with one gives None.
    """
    if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "iufb"):
        return X.shape[1]
    kinds = {name: kind for name, kind in column_kinds(X).items() if name not in identifiers}
    if "text" in kinds.values():
        return None
    columns, parameters = named_columns(X), 0
    for name, kind in kinds.items():
        parameters += max(0, columns[name].nunique() - 1) if kind == "category" else 1
    return parameters


def sample_size(board: Scoreboard, parameters: int | None) -> SampleSize | None:
    """Apply the criteria, which are for two classes or for numbers, to the chosen model's fit."""
    target = board.study.target
    is_of_numbers = target.task.loss.is_quadratic
    if not parameters or not (is_of_numbers or target.positive is not None):
        return None
    if is_of_numbers:
        r_squared = board.expected(R2).estimate
        measured = for_numbers(parameters, r_squared) if r_squared > LEAST_FIT else None
        return SampleSize(parameters, for_numbers(parameters, WEAK_FIT), measured)
    prevalence = float(np.average(target.values, weights=board.study.roles.weights))
    greatest = greatest_r_squared(prevalence)
    gain = _entropy(prevalence) - board.expected(LOG_LOSS).estimate
    r_squared, measured = -math.expm1(-2 * gain), None
    if r_squared > LEAST_FIT * greatest:
        measured = for_two_classes(parameters, r_squared, prevalence)
    if_weak = for_two_classes(parameters, WEAK_FIT * greatest, prevalence)
    return SampleSize(parameters, if_weak, measured)


def greatest_r_squared(prevalence: float) -> float:
    """Return Cox and Snell's R² of perfect predictions."""
    return -math.expm1(-2 * _entropy(prevalence))


def for_two_classes(parameters: int, r_squared: float, prevalence: float) -> RowsNeeded:
    """``r_squared`` is Cox and Snell's. The precision is that of the overall risk."""

    def rows_for(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log1p(-r_squared / shrinkage)))

    within_optimism = r_squared / (r_squared + OPTIMISM * greatest_r_squared(prevalence))
    for_risk = math.ceil((1.96 / MARGIN_OF_RISK) ** 2 * prevalence * (1 - prevalence))
    return RowsNeeded(r_squared, rows_for(SHRINKAGE), rows_for(within_optimism), for_risk)


def for_numbers(parameters: int, r_squared: float) -> RowsNeeded:
    """The precision is that of the residuals' standard deviation.

    The fourth criterion, the mean to within a tenth of itself, is left out: it depends on where
    the target's scale has its zero.
    """

    def shrinks_little(rows: int) -> bool:
        unexplained = max(1 - r_squared, 1e-12) * (rows - parameters - 1) / (rows - 1)
        return 1 + (parameters - 2) / (rows * math.log(unexplained)) >= SHRINKAGE

    return RowsNeeded(
        r_squared,
        for_shrinkage=bisect_left(range(MOST_ROWS), True, parameters + 2, key=shrinks_little),
        for_optimism=math.ceil(round(1 + parameters * (1 - r_squared) / OPTIMISM, 6)),
        for_precision=ROWS_FOR_THE_RESIDUAL_SD + parameters,
    )


def _entropy(prevalence: float) -> float:
    return float(entr(prevalence) + entr(1 - prevalence))


def enough_rows(summary: EvaluationSummary) -> Section | None:
    """Hold the rows against those that Riley and others ask for."""
    if not summary.data:
        return None
    title, size = "Are the rows enough?", summary.sample_size
    if size is None:
        return Section(title, text=[_without_criteria(summary)])
    fits = {"weak fit": size.if_weak}
    if size.as_measured is not None:
        fits = {"held-out fit": size.as_measured} | fits
    precise = (
        "the errors' spread to 10%" if summary.pos_label is None else "the overall risk to ±0.05"
    )
    criteria = {
        "slopes at most 10% too steep": [fit.for_shrinkage for fit in fits.values()],
        "R² at most 0.05 too good": [fit.for_optimism for fit in fits.values()],
        precise: [fit.for_precision for fit in fits.values()],
    }
    header = [f"{name}, R²={significant(fit.r_squared, 2)}" for name, fit in fits.items()]
    rows = [[name, *(number(each, 0) for each in needed)] for name, needed in criteria.items()]
    source = "These are the criteria of Riley and others (2020)"
    if summary.pos_label is not None:
        source += ", with Cox and Snell's R²"
    limits = (
        "They are for a plain regression: a flexible model needs more rows, and a penalised one "
        "may do with fewer. Too few rows make a model worse, and its intervals wider."
    )
    table = table_of_numbers(["rows needed for", *header], rows)
    return Section(title, table, [f"{source}. {limits}"], lead=_verdict(summary, size))


def _verdict(summary: EvaluationSummary, size: SampleSize) -> str:
    fit = size.as_measured or size.if_weak
    needed = max(fit.for_shrinkage, fit.for_optimism, fit.for_precision)
    has, wanted = count(summary.rows, "row"), count(needed, "row")
    if (events := summary.data[0].events) is not None:
        has += f" with {count(events, 'event')}"
        if summary.roles.sample_weight is None:  # or the criteria take the weighted share of events
            wanted += f" with {count(math.ceil(needed * events / summary.rows), 'event')}"
    answer = "Yes." if summary.rows >= needed else "Not by the usual rule."
    if summary.roles.groups is not None and summary.splits.units < needed <= summary.rows:
        answer = "Only if the rows of a group are no more alike than other rows."
    return (
        f"{answer} A regression on all features has {count(size.parameters, 'parameter')}, and "
        f"needs {wanted}. The data has {has}."
    )


def _without_criteria(summary: EvaluationSummary) -> str:
    levels = summary.data[0].levels
    if len(summary.bound_task.output_labels) > 1 and levels:
        rarest = levels[-1]
        return (
            "The criteria of Riley and others are for two classes, or for numbers. Here there are "
            f"{count(summary.features, 'feature')}, and the class {quote(spelling(rarest.level))} "
            f"has {count(rarest.rows, 'row')}."
        )
    return (
        "The criteria of Riley and others need a count of the parameters, which text and "
        "identifiers do not have. The learning curve of heldout diagnose shows whether more rows "
        "would help."
    )


SAMPLE_SIZE = Analysis(
    TRUST,
    lambda summary: [enough_rows(summary)],
    lambda subject: {"sample_size": sample_size(subject.board, subject.parameters)},
    verbs=EVALUATIONS,
    only_for="sample_size",
)
