"""What all walks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from heldout.tasks.losses import Link

Walk = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the step at which each source changes, counted from 1, and the rows to start from; to the
raw outputs as steps by starts by rows by outputs. Step 0 is the start itself."""


class Walker(ABC):
    """``X`` has prepared rows, and ``sources`` the one of ``n_sources`` that each column is of."""

    link: Link
    cost: float
    """The nanoseconds that one row's walk takes, roughly."""

    @abstractmethod
    def towards(self, rows: np.ndarray) -> Walk:
        """Return the walk to these rows."""
