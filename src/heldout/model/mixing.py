"""The weighted mean of several models' predictions."""

from collections.abc import Iterable, Sequence

import numpy as np

from heldout.dataset.target import Target
from heldout.predictions import Predicted


def mix(predictions: Sequence[Predicted], weights: Iterable[float], target: Target) -> Predicted:
    """Average the numbers or the probabilities. The weights add up to 1."""
    pairs = zip(weights, predictions, strict=True)
    mean = np.asarray(sum(weight * mixed_part(each, target) for weight, each in pairs))
    return Predicted(mean) if target.classes is None else Predicted(target.decide(mean), mean)


def can_be_mixed(predicted: Predicted, target: Target) -> bool:
    return predicted.lacking("pred" if target.classes is None else "proba") is None


def mixed_part(predicted: Predicted, target: Target) -> np.ndarray:
    part = predicted.pred if target.classes is None else predicted.proba
    assert part is not None
    return part
