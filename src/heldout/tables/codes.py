"""Telling codes, such as 007 or 250.00, from the numbers that they look like."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from heldout.errors import quote, quoted
from heldout.tables.numbers import DecimalMark
from heldout.tables.text_column import MAX_CODES, TextColumn

LEADING_ZERO = r"^0\d+(\.\d+)?$"
DIAGNOSIS_CODE = r"^\d{3}(\.\d\d?)?$"
SAMPLE_CELLS = 2_000


def are_whole_codes(column: TextColumn, numbers: np.ndarray) -> bool:
    """Whether these whole numbers would lose leading zeros, or digits at the end."""
    only_digits = pc.ascii_is_decimal(column.cells)
    leading_zero = pc.and_(
        pc.starts_with(column.cells, "0"), pc.greater(pc.binary_length(column.cells), 1)
    )
    if pc.and_(leading_zero, only_digits).true_count:
        return True
    if only_digits.false_count:
        return False
    limit = 2**53 if column.cells.null_count else 2**63  # a missing cell needs a float column
    return bool(np.nanmax(numbers, initial=0) >= limit)


def are_dotted_codes(column: TextColumn, numbers: np.ndarray) -> bool:
    """Whether these fractions are codes: 007.1 would lose zeros, or 250.0 and 250.00 merge."""
    if column.mark is DecimalMark.COMMA:
        return False
    padded = column.cells.filter(pc.and_(pc.starts_with(column.cells, "0"), numbers >= 1))
    if len(padded) and pc.match_substring_regex(padded, LEADING_ZERO).true_count:
        example = f"such as {quote(padded[0].as_py())}"
    elif alike := _equal_as_numbers(column, numbers):
        example = f"since it has both {quoted(alike)}"
        if pc.match_substring_regex(column.cells, DIAGNOSIS_CODE).false_count:
            column.log.notes.append(
                f"Read {quote(column.name)} as numbers, so {quoted(alike)} are the same."
            )
            return False
    else:
        return False
    advice = f"pass {column.type_flag('number')}"
    if column.options.of_frame:
        advice = "convert it with pandas.to_numeric"
    column.log.notes.append(
        f"Read {quote(column.name)} as codes, {example}. If it is a quantity, {advice}."
    )
    return True


def _equal_as_numbers(column: TextColumn, numbers: np.ndarray) -> list[str]:
    """Return two spellings of one fraction, if the first rows have few values and hold such."""
    sample = numbers[:SAMPLE_CELLS]
    if len(pd.unique(sample)) > max(MAX_CODES, len(sample) / 2):
        return []
    spelling_of: dict[float, str] = {}
    for text in column.cells[:SAMPLE_CELLS].drop_null().unique().to_pylist():
        whole, _, fraction = text.partition(".")
        is_plain = whole.isdecimal() and fraction.isdecimal()
        if is_plain and spelling_of.setdefault(float(text), text) != text:
            return [spelling_of[float(text)], text]
    return []
