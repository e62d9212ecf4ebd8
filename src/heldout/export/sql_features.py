"""A preparation in SQL: from the columns of a table to the features that a predictor takes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import isnan

import numpy as np

from heldout.data.column import Column
from heldout.data.sql_cells import Cells, Dialect
from heldout.errors import InputError
from heldout.export.parts import Part
from heldout.model.cleaning import Cleaning
from heldout.model.preparation import Clipping, Projection, Scaling, Subset

MOST_CHARACTERS = 10_000_000
"""MariaDB takes a statement of 16 MB by default."""
TERMS_IN_BRACKETS = 30
"""Databases limit the depth of an expression, which a long chain of additions would reach."""

FAR = 1e300
"""Stands for a fence that is not there."""


@dataclass(frozen=True)
class Category:
    """An expression that puts each row in a slot: a level, then a gap, then any other value."""

    is_gap: str
    subject: str = ""
    slots: tuple[tuple[str, int], ...] = ()
    """The literals that ``subject`` is compared with, each with its slot."""
    slot_of_others: int = -1

    def lookup(self, values: np.ndarray, dialect: Dialect) -> str:
        """Return the expression that gives a value for each slot."""
        texts = [dialect.literal(value) for value in values.tolist()]
        of_gap, of_others = texts[-2], texts[self.slot_of_others]
        tests = [f"WHEN {cell} THEN {texts[k]}" for cell, k in self.slots if texts[k] != of_others]
        known = (
            f"CASE {self.subject} {' '.join(tests)} ELSE {of_others} END" if tests else of_others
        )
        if of_gap == of_others:
            return known
        return f"CASE WHEN {self.is_gap} THEN {of_gap} ELSE {known} END"


@dataclass(frozen=True, eq=False)
class Sum:
    """A constant, plus multiples of expressions, plus a value for the slot of each category."""

    constant: float = 0.0
    multiples: Mapping[str, float] = field(default_factory=dict)
    tables: Mapping[Category, np.ndarray] = field(default_factory=dict)

    def through(
        self,
        compute: Callable[[np.ndarray], np.ndarray],
        write: Callable[[str], str],
        dialect: Dialect,
    ) -> "Sum":
        """Apply a function: to the values themselves if only one category counts, or in SQL."""
        if self.multiples or len(self.tables) != 1:
            return expression(write(self.sql(dialect)))
        [(category, values)] = self.tables.items()
        return Sum(tables={category: compute(self.constant + values)})

    def sql(self, dialect: Dialect) -> str:
        terms = [
            text if factor == 1 else f"{dialect.literal(float(factor))} * {text}"
            for text, factor in self.multiples.items()
        ]
        terms += [category.lookup(values, dialect) for category, values in self.tables.items()]
        if self.constant or not self.multiples:
            terms.insert(0, dialect.double.format(dialect.literal(float(self.constant))))
        return added(terms)


def expression(text: str) -> Sum:
    return Sum(multiples={text: 1.0})


def combined(sums: Iterable[Sum], factors: Iterable[float], constant: float) -> Sum:
    """Return the constant plus each sum times its factor."""
    multiples: dict[str, float] = {}
    tables: dict[Category, np.ndarray] = {}
    for each, factor in zip(sums, factors, strict=True):
        if factor != 0:
            constant += factor * each.constant
            for text, multiple in each.multiples.items():
                multiples[text] = multiples.get(text, 0) + factor * multiple
            for category, values in each.tables.items():
                tables[category] = tables.get(category, 0) + factor * values
    return Sum(constant, multiples, tables)


def added(terms: Iterable[str]) -> str:
    """Add terms up, in brackets."""
    parts = within_limit(terms)
    while len(parts) > 1:
        starts = range(0, len(parts), TERMS_IN_BRACKETS)
        parts = [f"({' + '.join(parts[first : first + TERMS_IN_BRACKETS])})" for first in starts]
    return parts[0] if parts else "0"


def within_limit(texts: Iterable[str]) -> list[str]:
    """List the texts, or raise as soon as they are too long together."""
    listed, length = [], 0
    for text in texts:
        listed.append(text)
        if (length := length + len(text)) > MOST_CHARACTERS:
            raise InputError(
                f"This model's SQL would be longer than {MOST_CHARACTERS // 10**6} MB, since an "
                "expression must repeat what it uses twice. Export it as ONNX."
            )
    return listed


def features_of(part: Part, cells: Cells) -> list[Sum]:
    steps, columns = part.model.preparation.steps if part.model.preparation else [], part.columns
    cleaning = next((step for step in steps if isinstance(step, Cleaning)), None)
    if cleaning is None:
        features = [expression(cells.number(column)) for column in columns]
    else:
        if isinstance(steps[0], Subset):  # of columns that have no names
            columns = [columns[j] for j in steps[0].columns]
        features, steps = _cleaned(cleaning, columns, cells), steps[steps.index(cleaning) + 1 :]
    for step in steps:
        assert isinstance(step, Subset | Clipping | Scaling | Projection)
        features = _after(step, features, cells.dialect)
    return features


def scaled(feature: Sum, shift: float, factor: float, dialect: Dialect) -> Sum:
    """Shift and then multiply, in that order, so that the last digit is as in Python."""
    return feature.through(
        lambda values: (values - shift) * factor,
        lambda text: f"(({text} + {dialect.literal(-shift)}) * {dialect.literal(factor)})",
        dialect,
    )


def _after(
    step: Subset | Clipping | Scaling | Projection, features: list[Sum], dialect: Dialect
) -> list[Sum]:
    if isinstance(step, Subset):
        return [features[j] for j in step.columns]
    if isinstance(step, Projection):
        pairs = zip(step.loadings.T, step.offset, strict=True)
        return [combined(features, loadings, -offset) for loadings, offset in pairs]
    if isinstance(step, Clipping):
        fences = zip(features, step.lower.clip(min=-FAR), step.upper.clip(max=FAR), strict=True)
        return [_clipped(*each, dialect) for each in fences]
    shifts = np.zeros(len(features)) if step.shift is None else step.shift
    return [scaled(*each, dialect) for each in zip(features, shifts, step.factor, strict=True)]


def _clipped(feature: Sum, lower: float, upper: float, dialect: Dialect) -> Sum:
    if (lower, upper) == (-FAR, FAR):
        return feature
    return feature.through(
        lambda values: values.clip(lower, upper),
        lambda text: dialect.clipped(text, lower, upper),
        dialect,
    )


def _cleaned(cleaning: Cleaning, columns: list[Column], cells: Cells) -> list[Sum]:
    """Follow ``Cleaning.assemble``."""
    sources: list[str | Category] = [
        _category(column, cells) if column.categorical else cells.number(column)
        for column in columns
    ]
    for j in cleaning.dates:
        sources += _date_parts(columns[j], cells)

    def looked_up(source: int, table: np.ndarray) -> Iterator[Sum]:
        category = sources[source]
        assert isinstance(category, Category)
        return (Sum(tables={category: values}) for values in table.T.astype(float))

    assert cleaning.fills is not None
    assembled = [
        expression(f"COALESCE({sources[j]}, {cells.dialect.literal(fill)})")
        for j, fill in zip(cleaning.numbers, cleaning.fills, strict=True)
    ]
    for encoding in cleaning.target_means:
        assembled += looked_up(encoding.source, encoding.means)
    for j in cleaning.flagged:
        assembled.append(Sum(tables={Category(f"{sources[j]} IS NULL"): np.array([1.0, 0.0])}))
    for each in cleaning.one_hot:
        assembled += looked_up(each.source, each.output_of_slot[:, None] == np.arange(each.width))
    return [assembled[j] for j in cleaning.kept]


def _category(column: Column, cells: Cells) -> Category:
    texts = cells.known_texts(column).items()
    slots = tuple((text, int(code)) for text, code in texts if not isnan(code))
    return Category(cells.is_gap(column), cells.text(column), slots, int(column.code_of_others))


def _date_parts(column: Column, cells: Cells) -> list[str | Category]:
    """Return the month, the weekday and the hour."""
    days, is_gap, dialect = cells.local_days(column), cells.is_gap(column), cells.dialect
    assert dialect.month is not None
    whole = f"FLOOR({days})"
    weekday = f"({whole} + 3 - 7 * FLOOR(({whole} + 3) / 7e0))"  # 1970 began on a Thursday
    return [
        Category(is_gap, dialect.month.format(whole), tuple((str(k + 1), k) for k in range(12))),
        Category(is_gap, weekday, tuple((str(k), k) for k in range(7))),
        f"(({days} - {whole}) * 24)",
    ]
