"""Finding the delimiter and the quote of delimited text."""

import re
from typing import NamedTuple

import clevercsv

NO_DELIMITER = "\x1f"
"""Stands in for the delimiter of a file with one column."""
USUAL_DELIMITERS = ",;\t|"
MAX_LINE_CHARACTERS = 1_000


class Dialect(NamedTuple):
    """The characters that separate and enclose cells."""

    delimiter: str
    quote: str


def find_dialect(lines: list[str], delimiter: str | None) -> Dialect:
    """Find the dialect from a file's first lines. A delimiter that the user gave is kept."""
    sample = "\n".join(line[:MAX_LINE_CHARACTERS] for line in lines).replace("\0", "")
    candidates = [delimiter] if delimiter else [c for c in USUAL_DELIMITERS if c in sample]
    detected = clevercsv.Detector().detect(sample, delimiters=candidates) if candidates else None
    if delimiter is None:
        if detected and detected.delimiter in candidates:
            delimiter = detected.delimiter
        else:
            delimiter = _in_most_lines(lines, candidates)
    if detected and detected.quotechar == "'" and _apostrophes_are_quotes(sample, delimiter):
        return Dialect(delimiter, "'")
    return Dialect(delimiter, '"')


def _in_most_lines(lines: list[str], candidates: list[str]) -> str:
    """Return the candidate that more than half of the lines have, or ``NO_DELIMITER``.

    This serves where the rows are too uneven to detect a dialect, so that a message can say which
    row is at fault.
    """
    unquoted = [re.sub('"[^"]*"', "", line) for line in lines]
    n_lines = {candidate: sum(candidate in line for line in unquoted) for candidate in candidates}
    frequent = [candidate for candidate in candidates if n_lines[candidate] > len(lines) / 2]
    return max(frequent, key=lambda candidate: n_lines[candidate], default=NO_DELIMITER)


def _apostrophes_are_quotes(sample: str, delimiter: str) -> bool:
    """Whether apostrophes stand around a whole cell, as Weka writes it, and nothing else quotes."""
    separator = re.escape(delimiter)
    quoted_cell = rf"(?m)(^|{separator})'[^'=+@\n-][^'\n]*'($|{separator})"
    return '"' not in sample and re.search(quoted_cell, sample) is not None
