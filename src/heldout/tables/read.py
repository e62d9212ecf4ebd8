"""Reading a table."""

from pathlib import Path

import pandas as pd

from heldout.errors import InputError, describe, quote


def read_table(path: str | Path) -> pd.DataFrame:
    """Read a CSV file in which an empty cell, and nothing else, is missing."""
    try:
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {quote(path)}. {describe(error)}") from error
    for name, cells in frame.select_dtypes(exclude=["number", "bool"]).items():
        if cells.dropna().astype(str).str.match(r"\d{4}-\d\d-\d\d").all():
            frame[name] = pd.to_datetime(cells, format="ISO8601")
    return frame
