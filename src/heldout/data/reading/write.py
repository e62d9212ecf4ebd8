"""Writes CSV for people to open, in which no text can act as a formula."""

import re
from typing import Any

import numpy as np
import pandas as pd

from heldout.data.reading.table import TypedTable
from heldout.errors import quoted, shell_word

_FORMULA = re.compile(r"'*[=+@-].|[\t\r]", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"[-+]\d*\.?\d+(e[-+]?\d+)?", re.IGNORECASE)


def as_csv(frame: pd.DataFrame) -> str:
    """Return a frame as CSV.

    Text that a spreadsheet would run gets a leading apostrophe, which our reader takes off again.
    """
    escaped = frame.copy(deep=False)
    for j, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind not in "iufbmM":
            escaped.isetitem(j, cells.astype(object).map(_escape_formula))
    return escaped.rename(columns=_escape_formula).to_csv(index=False, lineterminator="\n")


def for_copying(table: TypedTable) -> pd.DataFrame:
    """Return the frame with the text of its cells, such as ``1.10`` or ``NA``, where that is safe.

    Dates, and numbers with marks or units, are written plainly instead, since a part of the rows
    may not show how to read them.
    """
    copy = table.frame.copy(deep=False)
    for name, text in table.verbatim.items():
        cells = table.frame[name]
        if cells.dtype.kind in "iuf":
            numbers = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
            if np.allclose(numbers, cells, rtol=1e-12, atol=0, equal_nan=True):
                copy[name] = text
        elif cells.dtype.kind not in "bM":
            copy[name] = text
    return copy


def notes_on_copying(frame: pd.DataFrame) -> list[str]:
    """Return a note if some categories would be read back from CSV as numbers."""
    numbered = [
        name
        for name, cells in frame.select_dtypes("category").items()
        if cells.count() and pd.to_numeric(cells.cat.categories, errors="coerce").notna().all()
    ]
    if not numbered:
        return []
    return [
        f"CSV cannot say that the numbers in {quoted(numbered)} are categories. When you read the "
        f"new files, pass a flag for each, such as --type {shell_word(numbered[0])} category."
    ]


def _escape_formula(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
