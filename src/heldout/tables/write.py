"""CSV for people to open, in which no text can act as a formula."""

import re
from typing import Any

import pandas as pd

FORMULA = re.compile(r"'*[=+@-].|[\t\r]", re.DOTALL)
NUMBER = re.compile(r"[-+]\d*\.?\d+(e[-+]?\d+)?", re.IGNORECASE)


def as_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run gets a leading apostrophe, which the reader takes off."""
    guarded = frame.copy(deep=False)
    for j, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind not in "iufbmM":
            guarded.isetitem(j, cells.astype(object).map(_guarded))
    return guarded.rename(columns=_guarded).to_csv(index=False, lineterminator="\n")


def _guarded(cell: Any) -> Any:
    runs = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
