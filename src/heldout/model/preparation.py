"""A fitted preparation: the steps from encoded rows to the matrix that a predictor takes.

Each step has ``transform`` or, for a text, ``append_to``. Its ``check`` takes the width of its
input and returns that of its output.
"""

from collections.abc import Mapping
from typing import Any, Self

import msgspec
import numpy as np
from scipy import sparse

from heldout.data.features import Features
from heldout.data.input_spec import InputSpec, schema_of_numbers
from heldout.data.schemes import is_scheme, scheme_as_data, scheme_from_data
from heldout.data.text import TermCounts
from heldout.model.cleaning import Cleaning
from heldout.plain_data import AnyValue, require, require_indices, require_numbers


class Options(AnyValue):
    """A dict from name to value, in which our own schemes of splits count as plain data."""

    def to_json(self, attachments: list[Any]) -> Any:
        options = dict(self.value)
        if is_scheme(options.get("cv")):
            options["cv"] = scheme_as_data(options["cv"])
        return AnyValue(options).to_json(attachments)

    @classmethod
    def from_json(cls, stored: Any, attachments: list[Any]) -> Self:
        options = AnyValue.from_json(stored, attachments).value
        require(isinstance(options, dict), "the options must have names")
        if isinstance(options.get("cv"), dict):
            options["cv"] = scheme_from_data(options["cv"])
        return cls(options)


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


class _Step(msgspec.Struct, frozen=True, eq=False, tag=str.lower, tag_field="step"):
    pass


class Subset(_Step, frozen=True):
    """Keeps the columns at these positions."""

    columns: np.ndarray

    def transform(self, matrix: Features) -> Features:
        return matrix[:, self.columns]

    def check(self, width: int) -> int:
        require_indices("selected columns", self.columns, (None,), width)
        return len(self.columns)


class Clipping(_Step, frozen=True):
    """Moves each value that lies beyond its column's fences onto them."""

    lower: np.ndarray
    upper: np.ndarray

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        return np.clip(matrix, self.lower, self.upper)

    def check(self, width: int) -> int:
        require_numbers("lower fences", self.lower, (width,))
        require_numbers("upper fences", self.upper, (width,))
        return width


class Scaling(_Step, frozen=True):
    """Subtracts a shift from each column, and then multiplies it by a factor."""

    shift: np.ndarray | None
    """None for a sparse matrix, whose zeros a shift would fill in."""
    factor: np.ndarray

    def transform(self, matrix: Features) -> Features:
        if self.shift is not None:
            return (matrix - self.shift) * self.factor
        if not sparse.issparse(matrix):
            return matrix * self.factor
        scaled = matrix.copy()
        scaled.data *= self.factor[scaled.indices]
        return scaled

    def check(self, width: int) -> int:
        if self.shift is not None:
            require_numbers("shifts", self.shift, (width,))
        require_numbers("factors", self.factor, (width,))
        return width


class Projection(_Step, frozen=True):
    """Combines the columns linearly: into principal components, or the means of clusters."""

    loadings: np.ndarray
    """Input columns by output columns."""
    offset: np.ndarray
    shares: np.ndarray | None = None
    """Of principal components, each one's share of the variance."""
    inputs: list[str] | None = None
    """With those, the names of the input columns."""

    def transform(self, matrix: Features) -> np.ndarray:
        return matrix @ self.loadings - self.offset

    def check(self, width: int) -> int:
        require_numbers("loadings", self.loadings, (width, None))
        require_numbers("offsets", self.offset, self.loadings.shape[1:])
        if self.shares is not None:
            require_numbers("shares of variance", self.shares, self.offset.shape)
            require(len(self.inputs or ()) == width, "each input of a PCA must have a name")
        return len(self.offset)


Step = Cleaning | Subset | Clipping | Scaling | Projection | TermWeights | TextScores


class Preparation(msgspec.Struct, frozen=True, eq=False):
    """The fitted steps in their order, and the names of the columns that come out."""

    steps: list[Step]
    names: list[str] | None
    """None where they are still those of the schema."""
    selected: list[str] | None
    """The features that a selection kept, before any reduction."""
    options: Options
    """The arguments of ``Prepared`` that it was fitted with."""

    @property
    def vocabularies(self) -> list[Vocabulary]:
        return [
            step.vocabulary for step in self.steps if isinstance(step, TermWeights | TextScores)
        ]

    def transform(self, matrix: Features, texts: Mapping[str, TermCounts]) -> Features:
        if sparse.issparse(matrix) and any(isinstance(step, Cleaning) for step in self.steps):
            matrix = matrix.toarray()
        for step in self.steps:
            if isinstance(step, TermWeights | TextScores):
                matrix = step.append_to(matrix, texts[step.vocabulary.column])
            else:
                matrix = step.transform(matrix)
        return matrix

    def sources(self, of_inputs: np.ndarray) -> np.ndarray | None:
        """Do as ``Cleaning.sources`` does. None if a step mixes columns, or reads a text."""
        for step in self.steps:
            if isinstance(step, Cleaning):
                of_inputs = step.sources(of_inputs)
            elif isinstance(step, Subset):
                of_inputs = of_inputs[step.columns]
            elif not isinstance(step, Clipping | Scaling):
                return None
        return of_inputs

    def output_schema(self, schema: InputSpec) -> InputSpec:
        """The columns that come out. They are named if those that go in are, and if they differ."""
        if self.names is None:
            return schema
        named = schema.named and len(set(self.names)) == len(self.names)
        return schema_of_numbers(len(self.names), self.names if named else None)

    def check(self, width: int) -> int:
        for step in self.steps:
            width = step.check(width)
        require(self.names is None or len(self.names) == width, "each feature must have a name")
        return width
