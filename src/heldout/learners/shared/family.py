"""The protocol behind shared fits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.tasks.target import Answer

OnSplit = Callable[[np.ndarray, Features], Sequence[Answer]]
"""From the positions of the training rows, and the test rows, to an answer for each member."""


class CannotShare(Exception):
    """The members must be fitted one by one, which will also give each its own error."""


class Family(Protocol):
    """Estimators that differ only in what one fit can answer."""

    uses_names: bool
    """Whether prepared columns must come in a frame. Checking one can cost more than a fit."""

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        """The parameters in which members may differ; none if this estimator is no member."""

    def __init__(self, members: Sequence[Any]) -> None: ...

    def open(self, data: Dataset) -> OnSplit:
        """Do the work that all splits of these rows have in common. Their classes are sorted."""


@contextmanager
def library_call() -> Iterator[None]:
    """Give up sharing if another library refuses the settings or the rows.

    Only calls into such a library belong inside, so that a bug of ours is never taken for this.
    """
    try:
        yield
    except Exception as error:
        raise CannotShare from error


def is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1
