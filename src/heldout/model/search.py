"""What a search tried, and what it chose."""

from typing import Any

import msgspec
import numpy as np

from heldout.model.options import Options
from heldout.plain_data import AnyValue, require


class Search(msgspec.Struct, frozen=True, eq=False):
    """The candidates of a ``Tuned`` with their inner scores, which are NaN where there is none."""

    candidates: AnyValue
    """A dict of settings for each candidate."""
    best: int
    scores: np.ndarray
    split_scores: np.ndarray
    """Candidates by inner splits."""
    ranks: np.ndarray
    failures: list[str | None]
    options: Options
    """The arguments of ``Tuned`` that it was fitted with."""

    @property
    def best_settings(self) -> dict[str, Any]:
        return self.candidates.value[self.best]

    def check(self) -> None:
        candidates, count = self.candidates.value, len(self.failures)
        require(
            isinstance(candidates, list) and all(isinstance(each, dict) for each in candidates),
            "the candidates must be a list of settings",
        )
        require(0 <= self.best < len(candidates) == count, "the best must be a candidate")
        require(
            self.scores.shape == self.ranks.shape == self.split_scores.shape[:-1] == (count,),
            "each candidate must have its scores",
        )
