"""The optimism-corrected bootstrap (Harrell, Lee and Mark, 1996)."""

from collections.abc import Callable

import numpy as np

from heldout.predictions import Outcome
from heldout.splits.splits import Splits
from heldout.tasks.metrics.measure import mean_of_defined
from heldout.tasks.target import Predicted, concatenate

Index = Callable[[np.ndarray, Predicted], float | np.ndarray]
"""From some rows and their predictions to one figure, or to several."""


def optimism_corrected(index: Index, splits: Splits, outcome: Outcome) -> np.ndarray:
    """Return the apparent index less its optimism.

    That is the mean gap between each round's index on its own sample and on the original rows.
    """
    assert outcome.apparent is not None
    gaps = []
    for j, (sample, of_sample) in enumerate(outcome.training):
        drawn, first_copy = np.unique(sample, return_index=True)
        of_others = outcome.held_out.take(splits.span(j))
        of_all = concatenate([of_sample.take(first_copy), of_others])
        gaps.append(index(sample, of_sample) - index(np.append(drawn, splits.test(j)), of_all))
    return index(np.arange(splits.n_rows), outcome.apparent) - mean_of_defined(np.array(gaps))
