"""Tells a column of sentences from one of categories."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

DECLARED_TEXT = "heldout_text"
"""The key in a frame's ``attrs`` of the columns that were declared as text, which no dtype says."""

_SAMPLE_CELLS = 1_000
_FEWEST_WORDS, _FEWEST_DISTINCT = 3, 10
_MANY_WORDS, _MANY_DISTINCT = 6, 100

WITHOUT_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"


def is_text(cells: pd.Series) -> bool:
    """Whether a column is read as words. A categorical one never is."""
    if cells.dtype.kind not in "OU" or isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    return is_declared_text(cells) or _holds_sentences(cells)


def is_declared_text(cells: pd.Series) -> bool:
    return cells.name in cells.attrs.get(DECLARED_TEXT, ())


def folded(cells: np.ndarray) -> pa.Array:
    """Return the cells as text in one case and one Unicode form."""
    texts = (unicodedata.normalize("NFKC", str(cell)).casefold() for cell in cells)
    return pa.array([text.encode(errors="replace") for text in texts], pa.large_string())


def _holds_sentences(cells: pd.Series) -> bool:
    """Whether a column of strings is text to read, and not the names of categories.

    Its cells have several words and mostly differ, or have many words and are of many kinds.
    """
    known = cells.dropna()
    sample = known.iloc[:: max(1, len(known) // _SAMPLE_CELLS)]
    if not all(isinstance(cell, str) for cell in sample.tolist()):
        return False
    distinct = pd.unique(sample.to_numpy(dtype=object))
    if len(distinct) < _FEWEST_DISTINCT:
        return False
    if all(cell.isascii() and len(cell.split()) < _FEWEST_WORDS for cell in distinct):
        return False  # which spares most categories the patterns below, that are slow to compile
    texts = folded(distinct)
    # Where there are no spaces, a word has about two characters.
    words = np.asarray(pc.count_substring_regex(texts, r"\S*\p{L}\S*")).mean()
    words += np.asarray(pc.count_substring_regex(texts, f"[{WITHOUT_SPACES}]")).mean() / 2
    mostly_differ = len(distinct) >= len(sample) / 2
    if mostly_differ and words >= _FEWEST_WORDS:
        return True
    return bool(len(distinct) >= _MANY_DISTINCT and words >= _MANY_WORDS)
