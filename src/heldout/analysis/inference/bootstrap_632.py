"""The .632 and .632+ bootstrap estimates (Efron and Tibshirani, 1997, section 3)."""

from dataclasses import replace

import numpy as np

from heldout.metrics.custom import UserMeasure
from heldout.metrics.measure import Cases, Measure, ratio

MAX_PAIRS = 2_000_000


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


def no_information(measure: Measure, cases: Cases) -> float:
    """Return the score if predictions and truth were independent.

    Each prediction is paired with each class, weighted by the class's share, which is exact. With
    numbers, or a user's function that may ignore weights, it is paired with all other rows' targets
    or, past two million pairs, with a sample.
    """
    n, target = len(cases), cases.target
    if target.classes is not None and not isinstance(measure, UserMeasure):
        shares = target.shares(cases.weights)
        truth, weight = np.repeat(np.arange(len(shares)), n), np.repeat(shares, n)
    else:
        shuffled = np.random.default_rng(0).permutation(n)
        shifts = range(int(np.clip(MAX_PAIRS // n, 1, n)))
        partner = np.concatenate([np.roll(shuffled, shift) for shift in shifts])
        truth, weight = target.values[partner], cases.weights[partner]
    paired = cases.take(np.tile(np.arange(n), len(truth) // n))
    independent = replace(target, values=truth)
    return measure.value(Cases(independent, paired.predicted, paired.weights * weight))
