"""The steps that turn a column of text into numbers."""

import msgspec
import numpy as np
from scipy import sparse

from heldout.dataset.text import TermCounts
from heldout.plain_data import require, require_numbers


class Vocabulary(msgspec.Struct, frozen=True, eq=False):
    """The terms of one column that a model knows, with their inverse document frequencies."""

    column: str
    terms: list[str]
    idf: np.ndarray

    def weights(self, texts: TermCounts) -> sparse.csr_matrix:
        """TF-IDF with logarithmic counts. Each row has length 1, unless it has no known term."""
        weights = texts.of_terms(self.terms)
        weights.sort_indices()
        weights.data = (1 + np.log(weights.data)) * self.idf[weights.indices]
        row = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        weights.data /= np.sqrt(np.bincount(row, weights.data**2))[row]
        return weights

    def check(self) -> None:
        require(len(self.terms) > 0, "a vocabulary must have a term")
        require_numbers("inverse document frequencies", self.idf, (len(self.terms),))


class TextStep(msgspec.Struct, frozen=True, eq=False, tag_field="step"):
    """Appends columns that are made from a text."""

    vocabulary: Vocabulary


class TermWeights(TextStep, frozen=True, tag="term_weights"):
    """A column for each term, which makes the matrix sparse."""

    def append_to(self, matrix: np.ndarray, texts: TermCounts) -> sparse.csr_matrix:
        return sparse.hstack([sparse.csr_matrix(matrix), self.vocabulary.weights(texts)], "csr")

    def check(self, width: int) -> int:
        self.vocabulary.check()
        return width + len(self.vocabulary.terms)


class TextScores(TextStep, frozen=True, tag="text_scores"):
    """What a linear model of the terms predicts: the number, or a score for each class."""

    coefficients: np.ndarray
    """Terms by scores."""
    intercepts: np.ndarray

    def append_to(self, matrix: np.ndarray, texts: TermCounts) -> np.ndarray:
        scores = self.vocabulary.weights(texts) @ self.coefficients + self.intercepts
        return np.hstack([matrix, scores])

    def check(self, width: int) -> int:
        self.vocabulary.check()
        require_numbers("coefficients", self.coefficients, (len(self.vocabulary.terms), None))
        require_numbers("intercepts", self.intercepts, self.coefficients.shape[1:])
        return width + len(self.intercepts)
