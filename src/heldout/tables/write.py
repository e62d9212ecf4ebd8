"""CSV for people to open, in which no text can act as a formula."""

import re
from typing import Any

import numpy as np
import pandas as pd

from heldout.tables.reading import Table

FORMULA = re.compile(r"'*[=+@-].|[\t\r]", re.DOTALL)
NUMBER = re.compile(r"[-+]\d*\.?\d+(e[-+]?\d+)?", re.IGNORECASE)


def as_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run gets a leading apostrophe, which the reader takes off."""
    guarded = frame.copy(deep=False)
    for j, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind not in "iufbmM":
            guarded.isetitem(j, cells.astype(object).map(_guarded))
    return guarded.rename(columns=_guarded).to_csv(index=False, lineterminator="\n")


def for_copying(table: Table) -> pd.DataFrame:
    """Cells keep their text, such as ``1.10`` or ``NA``. Dates, and numbers with marks or units,
    are written plainly, since a part of the rows may not show how to read them."""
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


def _guarded(cell: Any) -> Any:
    runs = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
