"""Choosing a penalty on inner splits, which honour groups and time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.learners.base import SMALL_TABLE
from heldout.learners.penalised.paths import penalised_path
from heldout.splits.choose import inner_splits, without_few_groups
from heldout.splits.schemes import Holdout
from heldout.splits.splits import Pair
from heldout.tasks.losses import Loss

ROUGH_TOLERANCE = 0.02
"""Enough to tell the penalties apart."""


@dataclass(frozen=True, eq=False)
class Validated:
    """A penalty, with its loss and its raw outputs on the held-out rows."""

    penalty: float
    loss: float
    rows: np.ndarray
    raw: np.ndarray


def validation_splits(data: Dataset) -> list[Pair]:
    """Return three folds, one split of many rows, or none where the rows cannot be split.

    They do not follow the run's seed, so that the penalty does not either.
    """
    scheme = 3 if len(data) <= SMALL_TABLE else Holdout(0.2)
    return list(inner_splits(scheme, without_few_groups(data), seed=0) or ())


def best_penalty(
    loss: Loss,
    X: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    penalties: Sequence[float],
    splits: Sequence[Pair],
) -> Validated:
    """Go from the largest penalty down, until the held-out loss is clearly past its least."""
    rows = np.concatenate([test for _, test in splits])
    paths = [
        penalised_path(loss, X[train], outcomes[train], weights[train], penalties, ROUGH_TOLERANCE)
        for train, _ in splits
    ]
    held_out = [X[test] for _, test in splits]
    tried: list[Validated] = []
    for penalty, *solutions in zip(penalties, *paths, strict=True):
        raw = np.vstack([each.raw(part) for each, part in zip(solutions, held_out, strict=True)])
        total = float(weights[rows] @ loss.value(raw, outcomes[rows]))
        tried.append(Validated(penalty, total, rows, raw))
        if len(tried) > 2 and tried[-3].loss < tried[-2].loss < total:
            break
    return min(tried, key=lambda each: each.loss)
