"""Finding the delimiter and the quote of delimited text."""

import re
from typing import NamedTuple

import clevercsv
import numpy as np

from heldout.tables.options import ReadOptions
from heldout.tables.white_space import (
    ANY_GAP,
    GAPS,
    MOST_LINES,
    best_gap,
    even_share,
    is_lined_up,
    split_lines,
    usual_width,
)

NO_DELIMITER = "\x1f"
"""Stands in for the delimiter of a file with one column, and for one that is not one byte."""
USUAL_DELIMITERS = ",;\t|"
MAX_LINE_CHARACTERS = 1_000
MAX_SAMPLE_CHARACTERS = 200_000


class Dialect(NamedTuple):
    """The characters that separate and enclose cells."""

    delimiter: str
    quote: str


def find_dialect(lines: list[str], delimiter: str | None, options: ReadOptions) -> Dialect:
    """Find the dialect from a file's first lines. A delimiter that the user gave is kept."""
    sample = "\n".join(line[:MAX_LINE_CHARACTERS] for line in lines).replace("\0", "")
    candidates = [delimiter] if delimiter else [c for c in USUAL_DELIMITERS if c in sample]
    detected = clevercsv.Detector().detect(sample, delimiters=candidates) if candidates else None
    if delimiter is None:
        if detected and detected.delimiter in candidates:
            delimiter = detected.delimiter
        else:
            delimiter = _in_most_lines(lines, candidates)
        delimiter = _unless_another_fits_better(delimiter, lines, options)
    elif delimiter == ANY_GAP:
        delimiter = best_gap(lines)
    may_be_apostrophe = delimiter in GAPS or (detected and detected.quotechar == "'")
    if may_be_apostrophe and _apostrophes_are_quotes(sample, delimiter):
        return Dialect(delimiter, "'")
    return Dialect(delimiter, '"')


def _unless_another_fits_better(delimiter: str, lines: list[str], options: ReadOptions) -> str:
    """Return the delimiter that the model's columns or the gaps suggest, or else this one."""
    if lines and lines[0] in options.expected:
        return NO_DELIMITER
    training = options.training
    ends = np.cumsum([len(line) for line in lines])
    lines = lines[: max(3, int(np.searchsorted(ends, MAX_SAMPLE_CHARACTERS)))]
    if training.delimiter is not None and training.delimiter != delimiter:
        rows = split_lines(lines, training.delimiter)
        enough = min(usual_width(split_lines(lines, delimiter)), len(training.columns) - 1)
        if even_share(rows) >= MOST_LINES and usual_width(rows) >= enough:
            return training.delimiter
    gap = best_gap(lines)
    rival = None if delimiter == NO_DELIMITER else delimiter
    return gap if is_lined_up(lines, gap, rival) else delimiter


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
    separator = GAPS.get(delimiter) or re.escape(delimiter)
    quoted_cell = rf"(?m)(^|{separator})'[^'=+@\n-][^'\n]*'($|{separator})"
    return '"' not in sample and re.search(quoted_cell, sample) is not None
