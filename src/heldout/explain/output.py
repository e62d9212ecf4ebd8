"""The number that effects and contributions are of."""

import numpy as np

from heldout.dataset.target import Target
from heldout.predictions import Predicted
from heldout.summary.explanation import Output


def output_of(predicted: Predicted, target: Target) -> Output:
    if target.classes is None:
        return "value"
    if predicted.proba is not None:
        return "probability"
    return "decision" if predicted.score is None else "score"


def outputs(predicted: Predicted, target: Target) -> np.ndarray:
    """Return one column: the number, or the positive class's. With more classes, one for each."""
    if target.classes is None:
        assert predicted.pred is not None
        return predicted.pred[:, None]
    by_class = predicted.ranking
    if by_class is None:
        by_class = np.eye(target.n_classes)[predicted.pred]
    by_class = np.where(np.isfinite(by_class), by_class, 0)  # a class that the model never saw
    return by_class if target.positive is None else by_class[:, [target.positive]]
