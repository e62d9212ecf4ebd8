"""Columns of sentences: telling them from categories, and counting their words."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

DECLARED_TEXT = "heldout_text"
"""The key in a frame's ``attrs`` of the columns that were declared as text, which no dtype says."""

_SAMPLE_CELLS = 1_000
_FEWEST_WORDS, _FEWEST_DISTINCT = 3, 10
_MANY_WORDS, _MANY_DISTINCT = 6, 100

WITHOUT_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD_BY_ITSELF = rf"([{WITHOUT_SPACES}\p{{So}}]\p{{M}}*)"
"""A character of a script that has no spaces, or a symbol such as an emoji."""
_BETWEEN_WORDS = r"[^\p{L}\p{M}\p{N}\p{So}]+"


@dataclass(frozen=True, eq=False)
class TermCounts:
    """How often each term occurs in each cell of a column."""

    counts: sparse.csr_matrix
    terms: pd.Index
    """The words, and the pairs of words."""

    def take(self, rows: np.ndarray) -> "TermCounts":
        return TermCounts(self.counts[rows], self.terms)

    def of_terms(self, wanted: list[str]) -> sparse.csr_matrix:
        """The counts with one column for each wanted term."""
        positions = self.terms.get_indexer(pd.Index(wanted, dtype=object))
        found = np.flatnonzero(positions >= 0)
        shape = self.counts.shape[1], len(wanted)
        choice = sparse.csr_matrix((np.ones(len(found)), (positions[found], found)), shape)
        return self.counts @ choice


def is_text(cells: pd.Series) -> bool:
    """Whether a column is read as words. A categorical one never is."""
    if cells.dtype.kind not in "OU" or isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    return is_declared_text(cells) or _holds_sentences(cells)


def is_declared_text(cells: pd.Series) -> bool:
    return cells.name in cells.attrs.get(DECLARED_TEXT, ())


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


def count_terms(cells: pd.Series, min_cells: int = 1) -> TermCounts:
    """Count the words and pairs of words that at least ``min_cells`` cells hold.

    Words are folded to one case and one Unicode form. In a script without spaces each character
    counts as a word, so that the pairs are its usual words of two characters.
    """
    codes, distinct = pd.factorize(cells)
    texts = folded(np.asarray(distinct, dtype=object))
    spaced = pc.replace_substring_regex(texts, _WORD_BY_ITSELF, r" \1 ")
    lists = pc.split_pattern(pc.replace_substring_regex(spaced, _BETWEEN_WORDS, " "), " ")
    words, text_of_word = pc.list_flatten(lists), np.asarray(pc.list_parent_indices(lists))
    is_word = np.asarray(pc.binary_length(words)) > 0
    encoded, text_of_word = words.filter(is_word).dictionary_encode(), text_of_word[is_word]
    word, n_words = np.asarray(encoded.indices, dtype=np.int64), len(encoded.dictionary)

    follows = np.flatnonzero(np.diff(text_of_word) == 0)
    pair, pairs = pd.factorize(word[follows] * n_words + word[follows + 1])
    occurrences = np.append(text_of_word, text_of_word[follows]), np.append(word, n_words + pair)
    shape = len(texts) + 1, n_words + len(pairs)  # the last row is that of a missing cell
    counts = sparse.csr_matrix((np.ones(len(occurrences[0])), occurrences), shape)[codes]

    kept = np.flatnonzero(np.bincount(counts.indices, minlength=shape[1]) >= min_cells)
    spellings = np.asarray(encoded.dictionary.to_pylist(), dtype=object)
    first, second = np.divmod(pairs[kept[kept >= n_words] - n_words], max(1, n_words))
    spellings = np.append(
        spellings[kept[kept < n_words]], spellings[first] + " " + spellings[second]
    )
    order = np.argsort(spellings)  # so that nothing depends on the order of the rows
    return TermCounts(counts[:, kept[order]], pd.Index(spellings[order], dtype=object))


def folded(cells: np.ndarray) -> pa.Array:
    """Return the cells as text in one case and one Unicode form."""
    texts = (unicodedata.normalize("NFKC", str(cell)).casefold() for cell in cells)
    return pa.array([text.encode(errors="replace") for text in texts], pa.large_string())
