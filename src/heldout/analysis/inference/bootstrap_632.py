"""The .632 and .632+ bootstrap estimates (Efron and Tibshirani, 1997, section 3)."""

import numpy as np

from heldout.tasks.metrics.measure import ratio


def blend(apparent: np.ndarray, out_of_bag: np.ndarray, chance: float, *, plus: bool) -> np.ndarray:
    """Return the .632 estimate of a loss, or with ``plus`` the .632+ one.

    The arguments are the loss on the training rows, out of bag, and with no information.
    """
    plain = 0.368 * apparent + 0.632 * out_of_bag
    if not plus:
        return plain
    excess = np.minimum(out_of_bag, chance) - apparent
    overfitting = np.nan_to_num(ratio(np.maximum(excess, 0), chance - apparent))
    return plain + excess * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
