"""Where the chosen model goes wrong."""

from typing import Any

import numpy as np

from heldout.analysis.scoreboard import Scoreboard
from heldout.splits.splits import at_most

WORST, POINTS = 10, 1_000


def worst_rows(board: Scoreboard) -> list[dict[str, Any]]:
    """By their mean loss over the repeats. ``row`` is a position, and ``proba`` is of the actual
    class."""
    cases, rows = board.cases(board.best), board.study.splits.rows
    target, said = cases.target, cases.predicted
    if said.pred is None:
        return []
    wrong = said.pred != target.values
    if target.classes is None:
        loss = np.abs(said.pred - target.values)
    else:
        loss = wrong * (
            1.0 if said.proba is None else 1 - said.proba[np.arange(len(rows)), target.values]
        )
    mean = np.bincount(rows, loss) / np.maximum(np.bincount(rows), 1)
    found = []
    for row in np.argsort(-mean, kind="stable")[: min(WORST, np.count_nonzero(mean))]:
        own = np.flatnonzero(rows == row)
        actual = target.values[own[0]]
        if target.classes is None:
            predicted = said.pred[own].mean()
        else:
            predicted = np.bincount(said.pred[own[wrong[own]]]).argmax()
        proba = None if said.proba is None else said.proba[own, actual].mean()
        found.append(
            {
                "row": row,
                "actual": target.decode(actual),
                "predicted": target.decode(predicted),
                "proba": proba,
            }
        )
    return found


def residuals(board: Scoreboard) -> dict[str, np.ndarray] | None:
    """For regression, the points to draw: a sample of the first repeat."""
    if board.study.target.classes is not None:
        return None
    cases = board.cases(board.best).take(board.study.splits.repeat_spans()[0])
    shown = cases.take(at_most(POINTS, np.arange(len(cases))))
    return {"actual": shown.target.values, "predicted": shown.pred}
