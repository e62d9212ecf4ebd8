"""The cells that stand for each level, and for a gap, where a model is used without our reader.

Such a model cannot tidy a text as the reader does. So it must also know the texts that are no known
spelling but might become one, and give no number for them.
"""

import re
import unicodedata
from functools import cache

import numpy as np

from heldout.dataset.column import Column
from heldout.dataset.input_spec import InputSpec
from heldout.tables.names import INVISIBLE
from heldout.tables.text_column import spellings_of_missing

LAST_CHARACTER = 0x2FA1D
"""No later one changes in Unicode's composed form, or is white space."""


def known_spellings(column: Column, spec: InputSpec) -> dict[str, float]:
    """Return the code of each text that is known, which is NaN for a gap."""
    gaps = spellings_of_missing(spec.reading.missing, spec.reading.not_missing)
    return dict.fromkeys(sorted(gaps), np.nan) | column.codes_by_spelling


def is_trimmed(column: Column) -> bool:
    """Whether spaces around a cell can be removed, since no level has any."""
    return all(level == level.strip(" ") for level in column.levels)


def untidy_characters(column: Column, spec: InputSpec) -> list[int]:
    """Return the code points that the reader removes, or may compose into a known spelling."""
    letters = set("".join(known_spellings(column, spec)))
    parts = {part for letter in letters for part in unicodedata.normalize("NFD", letter)[1:]}
    variants = {
        character
        for character, composed in _changed_characters().items()
        if character.isspace() or letters.issuperset(composed)
    }
    return sorted({*INVISIBLE, *map(ord, parts | variants)})


def untidy_patterns(column: Column) -> list[str]:
    """Return other marks of such a text, as patterns of SQL's ``LIKE``."""
    patterns = ["'%"] if is_trimmed(column) else ["'%", " %", "% "]
    if any(re.fullmatch(r"-?[\d.]+", level) for level in column.levels):
        patterns += ["%._%0", "%e+%"]  # as a database may write a number; 2.0 is known for 2
    return patterns


@cache
def _changed_characters() -> dict[str, str]:
    every = (chr(point) for point in range(LAST_CHARACTER + 1) if point != ord(" "))
    composed = ((each, unicodedata.normalize("NFC", each)) for each in every)
    return {each: form for each, form in composed if form != each or each.isspace()}
