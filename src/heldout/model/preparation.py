"""A fitted preparation: the steps from encoded rows to the matrix that a predictor takes.

Each step has ``transform`` or, for a text, ``append_to``. Its ``check`` takes the width of its
input and returns that of its output.
"""

from collections.abc import Mapping

import msgspec
import numpy as np
from scipy import sparse

from heldout.dataset.features import Features
from heldout.dataset.input_spec import InputSpec, schema_of_numbers
from heldout.dataset.text import TermCounts
from heldout.model.cleaning import Cleaning
from heldout.model.options import Options
from heldout.model.text import TermWeights, TextScores, Vocabulary
from heldout.plain_data import require, require_indices, require_numbers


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
