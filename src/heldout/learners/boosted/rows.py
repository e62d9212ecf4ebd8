"""The rows as both kernels hold them, and what each does with them before and after a tree."""

from typing import Any, NamedTuple

import numpy as np

from heldout.compiled import step
from heldout.tasks.compiled_losses import find_derivatives, summed_loss

SKETCH = 6
"""With more outputs, splits are chosen on so many random sums of their gradients, which saves most
of the time (Iosipoi and Vakhrushev, 2022). The leaves still have a value for each output."""


class Rows(NamedTuple):
    """The training rows, and then any validation rows."""

    bins: np.ndarray
    """Columns by rows."""
    outcomes: np.ndarray
    """Those of the loss."""
    weights: np.ndarray
    raw: np.ndarray
    """The sum of the trees so far."""
    n_training: int
    loss: Any
    """A ``Loss.compiled``."""


class Columns(NamedTuple):
    """As in ``Bins``."""

    counts: np.ndarray
    is_category: np.ndarray
    has_gaps: np.ndarray
    usual: np.ndarray
    order: np.ndarray
    """The columns that can be tested. Each level shuffles those that it draws to the front."""


class Derivatives(NamedTuple):
    """For each row that the next tree is grown on. All are weighted."""

    gradients: np.ndarray
    """Its weight, and then its negative gradients."""
    curvatures: np.ndarray
    sketch: np.ndarray
    """What splits are chosen on. With few outputs, this is ``gradients`` itself."""


@step
def differentiate(
    rows: Rows, start: int, end: int, sums: np.ndarray, derivatives: Derivatives
) -> None:
    """Fill in the derivatives of the rows from ``start`` to ``end``.

    ``sums`` has for each output a number below twice ``SKETCH``: a sum to join, and its sign there.
    """
    gradients, curvatures, sketch = derivatives
    raw, outcomes, weights = rows.raw[start:end], rows.outcomes[start:end], rows.weights[start:end]
    find_derivatives(rows.loss, raw, outcomes, weights, gradients, curvatures)
    if len(sums) <= SKETCH:
        return
    for row in range(end - start):
        sketch[row, 0] = gradients[row, 0]
        for k in range(SKETCH):
            sketch[row, 1 + k] = 0.0
    for k in range(len(sums)):
        place, sign = np.uint64(1 + sums[k] // 2), 2.0 * (sums[k] % 2) - 1
        for row in range(end - start):
            sketch[row, place] += sign * gradients[row, 1 + k]


@step
def validation_loss(rows: Rows) -> float:
    first = rows.n_training
    return summed_loss(rows.loss, rows.raw[first:], rows.outcomes[first:], rows.weights[first:])
