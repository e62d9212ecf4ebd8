"""The protocol behind shared fits."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from sklearn.utils import check_array

from heldout.dataset.dataset import Dataset
from heldout.predictions import Predicted

Answer = Predicted | str
"""What a candidate said, or why it failed."""
OnSplit = Callable[[np.ndarray, np.ndarray], Sequence[Answer]]
"""From training rows and the rows asked about, to an answer for each candidate."""


class Family(Protocol):
    """Estimators that differ only in what one fit can answer.

    If opening it or running a split raises, its members are fitted one by one instead.
    """

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        """The parameters in which members may differ; none if this estimator is no member."""

    def __init__(self, members: Sequence[Any]) -> None: ...

    def open(self, data: Dataset) -> OnSplit:
        """Do the work that all splits of these rows have in common."""


def dense_numbers(data: Dataset) -> np.ndarray:
    return check_array(data.X, dtype=float)
