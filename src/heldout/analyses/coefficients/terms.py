"""The terms that a reader wants, as combinations of the columns that a cleaning assembles.

A model has a coefficient for every level of a category. A reader wants each level against a
reference level, whose own coefficient then goes into the intercept.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from heldout.data.column import RARE, Column
from heldout.digits import significant
from heldout.errors import quoted
from heldout.model.cleaning import Cleaning, OneHot, slots, with_date_columns, with_date_parts
from heldout.model.preparation import Clipping

TermForm = Literal["intercept", "slope", "word", "condition", "reference", "cut"]
"""A slope is multiplied by a number, and a word's coefficient by its weight in a text. That of a
condition is added where it holds, and that of a cut between ordered classes for that cut."""

INTERCEPT = "(intercept)"
ANY_OTHER = "any value that is not listed"

Combination = dict[int, float]
"""Multiples of assembled columns, by their numbers. Number 0 is a constant 1."""


@dataclass(frozen=True)
class Contrast:
    """A term, whose coefficient is this combination of the assembled columns' coefficients."""

    name: str
    form: TermForm
    combination: Combination = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    has_interval: bool = True
    otherwise: Combination | None = None
    """For a reference level, what a cell adds that no term stands for."""
    otherwise_is: str = "a value that is not listed"


def slopes(names: Sequence[str], first: int = 1) -> list[Contrast]:
    return [Contrast(name, "slope", {first + j: 1.0}) for j, name in enumerate(names)]


def cleaning_terms(
    cleaning: Cleaning, clipping: Clipping | None, columns: Sequence[Column], encoded: np.ndarray
) -> list[Contrast]:
    """Return the intercept, and then each column's terms. ``encoded`` is some training rows."""
    columns = with_date_columns(columns)
    values = with_date_parts(encoded, cleaning.dates, cleaning.zones)
    limits = np.full((2, 1 + cleaning.assembled_width), [[-np.inf], [np.inf]])
    if clipping is not None:
        n_kept = len(cleaning.kept)
        limits[:, 1 + cleaning.kept] = clipping.lower[:n_kept], clipping.upper[:n_kept]

    by_column: dict[int, list[Contrast]] = {}
    intercept, place = {0: 1.0}, 1
    assert cleaning.fills is not None
    for j, fill in zip(cleaning.numbers, cleaning.fills, strict=True):
        of_gaps = fill if j in cleaning.flagged else None
        notes = tuple(_number_notes(columns[j], of_gaps, *limits[:, place]))
        is_text = columns[j].kind == "text"  # whose number is a constant, and its words come later
        by_column[j] = [] if is_text else [Contrast(columns[j].name, "slope", {place: 1.0}, notes)]
        place += 1
    for encoding in cleaning.target_means:
        j, places = encoding.source, place + np.arange(encoding.means.shape[1])
        means = np.clip(encoding.means, *limits[:, places])
        of_slot = [dict(zip(places.tolist(), row, strict=True)) for row in means.tolist()]
        counts = _counts(values[:, j], columns[j])
        names = _names_of_slots(columns[j])
        own = {names[slot]: (of_slot[slot], counts[slot]) for slot in np.flatnonzero(counts[:-1])}
        reference, terms = _with_all_values(columns[j], own, *of_slot[-2:])
        by_column[j] = [_from_target_means(term) for term in terms]
        intercept |= reference
        place += len(places)
    for j in cleaning.flagged:
        by_column[j].append(Contrast(f"{columns[j].name} is missing", "condition", {place: 1.0}))
        place += 1
    for one_hot in cleaning.one_hot:
        j = one_hot.source
        reference, by_column[j] = _one_hot_terms(one_hot, columns[j], values[:, j], place)
        intercept |= reference
        place += one_hot.width
    terms = [term for j in sorted(by_column) if not columns[j].empty for term in by_column[j]]
    return [Contrast(INTERCEPT, "intercept", intercept), *terms]


def _number_notes(column: Column, fill: float | None, lower: float, upper: float) -> Iterator[str]:
    if column.kind == "date":
        yield "in days since 1970-01-01"
    if fill is not None:
        yield f"a gap counts as {significant(fill, 8)}"
    if np.isfinite(lower):
        yield f"held between {significant(lower, 8)} and {significant(upper, 8)}"


def _one_hot_terms(
    one_hot: OneHot, column: Column, codes: np.ndarray, first: int
) -> tuple[Combination, list[Contrast]]:
    counts, names = _counts(codes, column), _names_of_slots(column)
    *outputs, of_others = one_hot.output_of_slot.tolist()
    own = {
        names[slot]: ({first + output: 1.0}, counts[slot])
        for slot, output in enumerate(outputs)
        if output != of_others
    }
    if of_others < 0:
        return _with_all_values(column, own, {}, {})
    rare_name = f"{column.name} is rare"
    reference, terms = _against_reference(own | {rare_name: ({first + of_others: 1.0}, -1)}, None)
    names = [level for level, k in zip(column.levels, outputs, strict=False) if k == of_others]
    named = quoted([name for name in names if name != RARE], limit=4)
    if f"{column.name} = {RARE}" in own:
        return reference, [*_pool_marked(column, terms[:-1]), replace(terms[-1], notes=(named,))]
    note = ANY_OTHER + (f", such as {named}" if named else "")
    return reference, [*terms[:-1], replace(terms[-1], notes=(note,))]


def _with_all_values(
    column: Column,
    levels: dict[str, tuple[Combination, int]],
    of_gap: Combination,
    of_new: Combination,
) -> tuple[Combination, list[Contrast]]:
    """Return the reference and the terms, which also say what any other cell adds.

    Where the rare levels are pooled, a new value is read as one of them, and only a gap is left.
    """
    if f"{column.name} = {RARE}" not in levels:
        return _against_reference(levels, of_new)
    lists_gaps = _names_of_slots(column)[-1] in levels
    reference, terms = _against_reference(levels, None if lists_gaps else of_gap)
    return reference, [replace(term, otherwise_is="a gap") for term in _pool_marked(column, terms)]


def _pool_marked(column: Column, terms: list[Contrast]) -> list[Contrast]:
    pool = f"{column.name} = {RARE}"
    return [
        replace(term, notes=(*term.notes, ANY_OTHER)) if term.name == pool else term
        for term in terms
    ]


def _against_reference(
    levels: dict[str, tuple[Combination, int]], of_others: Combination | None
) -> tuple[Combination, list[Contrast]]:
    """Return the reference's combination, and a term for each level, which comes with its count.

    The reference is the first of two levels, such as "no", and the commonest of more.
    """
    if not levels:
        return of_others or {}, []
    names = list(levels)
    chosen = names[0] if len(names) <= 2 else max(names, key=lambda name: levels[name][1])
    reference = levels[chosen][0]

    def less_reference(own: Combination) -> Combination:
        return {k: own.get(k, 0.0) - reference.get(k, 0.0) for k in own | reference}

    terms = [Contrast(name, "condition", less_reference(levels[name][0])) for name in names]
    otherwise = None if of_others is None else less_reference(of_others)
    terms[names.index(chosen)] = Contrast(chosen, "reference", {}, ("reference",), False, otherwise)
    return reference, terms


def _from_target_means(term: Contrast) -> Contrast:
    if term.form == "reference":
        return term
    reason = "from this level's mean target, so it has no interval"
    return replace(term, notes=(*term.notes, reason), has_interval=False)


def _names_of_slots(column: Column) -> list[str]:
    return [*(f"{column.name} = {level}" for level in column.levels), f"{column.name} is missing"]


def _counts(codes: np.ndarray, column: Column) -> np.ndarray:
    return np.bincount(slots(codes, len(column.levels)), minlength=len(column.levels) + 2)
