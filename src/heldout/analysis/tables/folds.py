"""The score of each split by itself."""

from collections.abc import Iterable

import numpy as np

from heldout.analysis.scoreboard import Scoreboard
from heldout.metrics.measure import Measure
from heldout.summary.scores import FoldScore


def fold_scores(
    board: Scoreboard, models: Iterable[str], measures: Iterable[Measure]
) -> list[FoldScore]:
    """Score each model on each split that it was fitted on. NaN is for an undefined score."""
    splits, models = board.study.splits, list(models)
    places = list(zip(splits.repeat, splits.fold, np.diff(splits.starts), strict=True))
    scores = []
    for measure in measures:
        for model in models:
            if not board.study.outcomes[model].held_out.lacking(measure.needs):
                values = board.as_far_as(model).statistic_of(model, measure).split_scores
                scores += [
                    FoldScore(
                        int(repeat), int(fold), int(rows), model, measure.name, measure.shown(value)
                    )
                    for (repeat, fold, rows), value in zip(places, values, strict=False)
                ]
    return scores
