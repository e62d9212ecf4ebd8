"""Training rows that a predictor keeps, dense or sparse."""

from typing import Self

import msgspec
import numpy as np
from scipy import sparse

from heldout.dataset.features import Features
from heldout.plain_data import require, require_indices, require_numbers


class StoredRows(msgspec.Struct, frozen=True, eq=False):
    """A dense matrix in ``values``, or the three arrays of compressed sparse rows."""

    values: np.ndarray
    columns: np.ndarray | None = None
    starts: np.ndarray | None = None

    @classmethod
    def of(cls, matrix: Features) -> Self:
        if sparse.issparse(matrix):
            return cls(matrix.data.astype(float), matrix.indices, matrix.indptr)
        return cls(np.ascontiguousarray(matrix, dtype=float))

    def __len__(self) -> int:
        return len(self.values) if self.starts is None else len(self.starts) - 1

    def matrix(self, width: int) -> Features:
        if self.starts is None:
            return self.values
        return sparse.csr_matrix((self.values, self.columns, self.starts), (len(self), width))

    def check(self, width: int) -> None:
        if self.starts is None or self.columns is None:
            require(self.starts is self.columns, "sparse rows must have columns and starts")
            require_numbers("rows", self.values, (None, width))
            return
        require_numbers("cells", self.values, (None,))
        require_indices("columns", self.columns, self.values.shape, width)
        require_indices("starts", self.starts, (None,), len(self.values) + 1)
        edges = np.diff(self.starts, prepend=0, append=len(self.values))
        in_order = (edges >= 0).all() and len(self.starts) > 0 and edges[0] == edges[-1] == 0
        require(in_order, "sparse rows must follow each other")
