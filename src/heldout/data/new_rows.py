"""New rows, read as the training rows were and in their units, and what is amiss with them."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.data.column import Column, encode_column
from heldout.data.far_values import FarCells, far_cells, in_words
from heldout.data.features import Features, as_frame, column_names, dtype_kinds, has_names, index_of
from heldout.data.input_spec import InputSpec, OrdinaryRow
from heldout.data.reading.names import respell
from heldout.data.reading.options import ReadOptions
from heldout.data.reading.reading import (
    Notation,
    Reading,
    attach,
    numbers_among,
    reading_of,
    unit_of,
)
from heldout.data.reading.zones import offset_names, times_of
from heldout.data.text_cells import parse_text
from heldout.errors import FILE_ROW, InputError, count, quote, quoted, warn
from heldout.tasks.target import spelling

PARSED_KINDS = ("number", "date", "boolean")
FAR_IN_NEW_ROWS = "heldout's own models take such a cell as missing, and its row gets no range."
CAUTIONS = "_cautions"
"""The attribute in which a run's estimator holds that run's ``Cautions``. It is never stored."""

MANY_VALUES = 10
"""So many distinct values show the size of a column."""
OUTGROWTH = 3
"""New values may be so many times the largest of training, and still be in its scale."""
LIKE_A_CODE = 999
"""A value of this size says nothing of the scale of the others."""

Cautions = Callable[[InputSpec, Features], Iterable[str]]


def read_for(estimator: Any, spec: InputSpec, X: Features) -> Features:
    """Read new rows for one of our estimators, and warn of what is amiss with them."""
    X = read_as_trained(spec, X)
    of_run: Cautions | None = getattr(estimator, CAUTIONS, None)
    for caution in cautions_by_column(spec, X).values() if of_run is None else of_run(spec, X):
        warn(caution)
    warn_of_far_cells(far_cells(spec, X), X)
    return X


def read_as_trained(spec: InputSpec, X: Features, *, as_given: bool = False) -> Features:
    """Return the training columns of ``X``, with its cells read as those of training were.

    ``as_given`` is for a user's own estimator, which took the cells as they were. Only what our
    reader has read is then brought into the units of training.
    """
    here = reading_of(X)
    X = spec.select(X)
    if sparse.issparse(X) or not _may_need_reading(spec, X, here):
        return X
    frame = as_frame(X).copy(deep=False)
    if spec.named:
        frame.columns = spec.names
    given = dict(zip(spec.columns, (cells for _, cells in frame.items()), strict=True))
    changed, written = ({}, {}) if as_given else _typed(given, spec, here)
    names = respell(list(here.written), like=dict.fromkeys(spec.names))
    written |= dict(zip(names, here.written.values(), strict=True))
    missing = spec.reading.missing_numbers
    for position, (column, as_it_was) in enumerate(given.items()):
        cells = changed.get(column.name, as_it_was)
        if column.empty and not as_given:
            cells = pd.Series(np.nan, frame.index)
        elif column.kind == "number" and cells.dtype.kind in "iuf" and not column.empty:
            cells = cells.mask(cells.isin(missing)) if missing else cells
            trained = spec.reading.written.get(column.name)
            is_zero_or_one = column.extent.largest in (0, 1)
            if written.get(column.name) == Notation.TRUTHS and not is_zero_or_one:
                raise InputError(
                    f"Column {quote(column.name)} had other numbers than 0 and 1 in training, and "
                    "here has words for true or false."
                )
            if unit_of(trained) or unit_of(written.get(column.name)):
                named, largest = cells.rename(column.name), column.extent.largest
                cells = in_unit_of_training(named, written.get(column.name), trained, largest)
        if column.extent.gap_codes and not as_given:
            cells = cells.mask(np.isin(encode_column(cells, column), column.extent.gap_codes))
        if cells is not as_it_was:
            frame.isetitem(position, cells)
    attach(spec.reading, frame)
    return frame if isinstance(X, pd.DataFrame) or not as_given else frame.to_numpy()


def ordinary_row(spec: InputSpec, X: Features) -> OrdinaryRow | None:
    """Return a table's only row, if reading would change none of its cells and warn of none."""
    if X.shape[0] != 1 or sparse.issparse(X) or has_names(X) != spec.named or spec.text_names:
        return None
    notations = *spec.reading.written.values(), *reading_of(X).written.values()
    if any(unit_of(each) or each == Notation.TRUTHS for each in notations):
        return None
    X = X if spec.named else spec.select(X)
    given = dict(zip(column_names(X), np.asarray(X, dtype=object)[0], strict=True))
    row = OrdinaryRow()
    for column in spec.columns:
        if not column.empty:
            cell = given.get(column.name)
            if not _is_ordinary(cell, column, spec.reading):
                return None
            row[column.name] = spelling(cell) if column.categorical else cell
    return row


def _is_ordinary(cell: Any, column: Column, reading: Reading) -> bool:
    if column.categorical:
        is_of_its_kind = isinstance(cell, bool if column.kind == "boolean" else str)
        return is_of_its_kind and column.knows(spelling(cell))
    if column.kind != "number" or type(cell) not in (int, float):
        return False
    lowest, highest = column.extent.limits or (-math.inf, math.inf)
    is_a_code = cell in column.extent.gap_codes or cell in reading.missing_numbers
    return lowest < cell < highest and not is_a_code


def warn_of_far_cells(far: FarCells, X: Features) -> None:
    if far:
        warn(f"{in_words(far, index_of(X), 'the values of training')} {FAR_IN_NEW_ROWS}")


def cautions_by_column(spec: InputSpec, X: Features) -> dict[str, str]:
    """Say which columns of rows that have been read have unknown categories, or other clocks."""
    cautions = {}
    for position, column in enumerate(spec.listed):
        if not column.empty and (column.levels or column.kind == "date"):
            cells = (
                X.iloc[:, position] if isinstance(X, pd.DataFrame) else pd.Series(X[:, position])
            )
            find = _if_unknown_category if column.categorical else _if_other_clock
            if caution := find(column, cells):
                cautions[column.name] = caution
    return cautions


def unknown_categories(name: str, unknown: pd.Series, known: Iterable[str]) -> str:
    return (
        f"In {count(len(unknown), 'row')}, {quote(name)} has a value that the model does not "
        f"know: {quoted(unknown.unique(), limit=3)}. It knows {quoted(known, limit=4)}."
    )


def in_unit_of_training(
    cells: pd.Series, written: str | None, trained: str | None, largest: float | None
) -> pd.Series:
    """Return numbers as training would have held them, or raise ``InputError``.

    ``written`` and ``trained`` are their notations here and in training, and ``largest`` the size
    of training's largest value. A CSV's 20% is read as 20, and a workbook's as 0.2.
    """
    if not cells.count():
        return cells
    unit, trained_unit = unit_of(written), unit_of(trained)
    if unit and trained_unit and unit != trained_unit:
        raise InputError(
            f"Column {quote(cells.name)} was in {trained_unit} in training, and here is in {unit}. "
            "Write it as it was in training."
        )
    here, then = _hundred_percent(written), _hundred_percent(trained)
    if here == then:
        return cells
    factor = then / here if here and then else _factor(cells, here, then, largest)
    return cells if factor == 1 else (cells * factor).round(14)


def sizes_in_other_scale(trained: str | None, largest: float | None) -> tuple[float, float] | None:
    """Return the sizes, above one and up to the other, at which plain numbers may be rescaled."""
    then = _hundred_percent(trained)
    if then is None:
        return None
    most = OUTGROWTH * (then if largest is None else largest)
    return (0.0, min(1.0, most / 100)) if then == 100 else (max(1.0, most), float(LIKE_A_CODE))


def _may_need_reading(spec: InputSpec, X: Features, here: Reading) -> bool:
    """Whether any cell can change. Most often all are numbers, as they were in training."""
    return (
        not dtype_kinds(X).isdisjoint("OUm")
        or bool(spec.reading.missing or spec.reading.written or here.written)
        or any(
            column.empty or column.extent.gap_codes or column.kind == "date"
            for column in spec.listed
        )
    )


def _typed(
    given: dict[Column, pd.Series], spec: InputSpec, here: Reading
) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """Return the columns that reading their text changes, and the notations that it finds."""
    options = ReadOptions(not_missing=here.not_missing).as_in(spec.reading)
    changed, to_parse, kinds = {}, {}, {}
    for column, cells in given.items():
        is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
        if column.empty or (cells.index.name == FILE_ROW and not is_categorical):
            continue
        if column.kind in PARSED_KINDS:
            if column.kind == "date" and cells.dtype.kind in "iuf" and cells.count():
                changed[column.name] = cells = cells.map(spelling, na_action="ignore")
            elif is_categorical:
                changed[column.name] = cells = cells.astype(object)
            to_parse[column.name], kinds[column.name] = cells, column.kind
        elif (tidied := _tidied(column, cells, options)) is not None:
            changed[column.name] = tidied
    parsed, log = parse_text(to_parse, kinds, options)
    for problem in log.problems.values():
        raise InputError(f"{problem} The new rows must be written as the training rows were.")
    return changed | parsed, log.columns


def _tidied(column: Column, cells: pd.Series, options: ReadOptions) -> pd.Series | None:
    """Trim the texts that are no known category, and empty those that mean missing."""
    try:
        codes, distinct = pd.factorize(cells)
    except (TypeError, NotImplementedError):
        return None
    values = pd.Series([*distinct, None], dtype=object)
    if options.missing and cells.dtype.kind in "iuf":
        return cells.mask(cells.isin(numbers_among(options.missing)))
    unknown = values[[isinstance(value, str) and value not in column.codes for value in values]]
    changed, _ = parse_text({column.name: unknown}, {column.name: "category"}, options)
    if not changed:
        return None
    values[unknown.index] = changed[column.name].astype(object)
    return values.take(codes).set_axis(cells.index)


def _if_unknown_category(column: Column, cells: pd.Series) -> str | None:
    unknown = encode_column(cells, column) == column.code_of_others
    if column.rare:
        unknown[unknown] = [not column.knows(spelling(value)) for value in cells[unknown].tolist()]
    return unknown_categories(column.name, cells[unknown], column.levels) if unknown.any() else None


def _if_other_clock(column: Column, cells: pd.Series) -> str | None:
    """Without a single zone in training, there is none to convert new times to."""
    if column.zones is None or column.zone is not None or cells.dtype.kind in "iufb":
        return None
    others = [offset for offset in offset_names(times_of(cells)) if offset not in column.zones]
    if not others:
        return None
    trained = f"the offsets {quoted(column.zones)}" if column.zones else "no time zone"
    return (
        f"Column {quote(column.name)} had {trained} in training, and here has {quoted(others)}. "
        "Its times are taken as written, so give them in local time."
    )


def _hundred_percent(notation: str | None) -> float | None:
    """Return the number that 100% is read as, or None if the notation is no percentage."""
    if unit_of(notation) != "%":
        return None
    return 1 if notation == Notation.PERCENT_FORMAT else 100


def _factor(
    cells: pd.Series, here: float | None, then: float | None, largest: float | None
) -> float:
    """Return the factor where one side has plain numbers, which are percentages or fractions.

    Their size beside the other side's must agree with custom, by which fractions end at 1.
    """
    size = float(cells.abs().where(cells.abs() < LIKE_A_CODE, 0).max())
    largest = then if largest is None else largest
    if size == 0 or (largest is None and here == 1):
        return 1
    if largest is not None:
        as_fraction, as_percent = ((then or plain) / (here or plain) for plain in (1, 100))
        by_custom = as_fraction if (largest if here else size) <= 1 else as_percent
        smaller, larger = sorted((as_fraction, as_percent))
        by_size = larger if size * larger <= OUTGROWTH * largest else smaller
        are_many = cells.nunique() >= MANY_VALUES
        if here == 100:  # training's 1.5 may be 1.5% or 150%
            is_clear = by_size == by_custom and (are_many or not 1 < largest <= 10)
        elif by_size == 1 or (by_custom == 1 and not here and not are_many):
            return 1
        else:
            is_clear = by_size == by_custom and (are_many or bool(here))
        if is_clear:
            return by_size
    if here:
        raise InputError(
            f"Column {quote(cells.name)} is in % here. In training it had plain numbers, which may "
            "be percentages or fractions of 1. Write it as it was in training."
        )
    raise InputError(
        f"Column {quote(cells.name)} was in % in training. Here it has plain numbers, which may be "
        "percentages or fractions of 1. Write it with the sign %."
    )
