"""The errors of predicted numbers."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.analyses.analysis import WHERE_IT_FAILS, Analysis, Columns, Plot
from heldout.analyses.page import Section
from heldout.drawing import BLUE, MUTED, canvas, label, plain_numbers
from heldout.inference.scoreboard import Scoreboard
from heldout.seeds import at_most

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

MOST_RESIDUALS = 1_000


class Residuals(Columns, frozen=True):
    """A sample of the held-out rows of a regression."""

    actual: list[float]
    predicted: list[float]


def residuals(board: Scoreboard) -> Residuals:
    """Return the points to draw for a regression: a sample of the first repeat."""
    first_repeat = board.cases(board.best).take(board.study.splits.repeat_spans()[0])
    shown = first_repeat.take(at_most(MOST_RESIDUALS, np.arange(len(first_repeat))))
    return Residuals(actual=shown.target.values.tolist(), predicted=shown.pred.tolist())


def _draw(summary: ResultSummary, ax: Any, *, of_errors: bool = False) -> Any:
    """Draw the actual values, or the errors, against the predictions."""
    assert summary.residuals is not None
    x, actual = summary.residuals.predicted, summary.residuals.actual
    y = np.subtract(actual, x) if of_errors else actual
    y_title = "actual − predicted" if of_errors else f"actual {label(summary.target)}"
    ax = canvas(ax, f"predicted {label(summary.target)}", y_title)
    ax.plot(x, y, "o", ms=3.5, mew=0, color=BLUE, alpha=0.4 if len(x) > 200 else 0.8)
    if of_errors:
        ax.axhline(0, color=MUTED, ls="--", lw=1)
    else:
        diagonal = [min(actual + x), max(actual + x)]
        ax.plot(diagonal, diagonal, color=MUTED, ls="--", lw=1)
    ax.locator_params(nbins=5)
    plain_numbers(ax.xaxis)
    plain_numbers(ax.yaxis)
    return ax


RESIDUALS = Analysis(
    WHERE_IT_FAILS,
    lambda _: [Section("Errors", figures=["predicted", "residuals"])],
    lambda subject: {"residuals": residuals(subject.board)},
    figures={
        "predicted": Plot(
            "Predicted and actual",
            "Each point is a held-out row (at most 1,000 are drawn), and perfect predictions lie "
            "on the dashed line.",
            _draw,
            lambda summary: summary.residuals,
        ),
        "residuals": Plot(
            "Residuals",
            "A bend means a pattern that the model misses, and a funnel that its errors grow with "
            "the prediction.",
            partial(_draw, of_errors=True),
            lambda summary: summary.residuals,
        ),
    },
    only_for="residuals",
    of_any_model=True,
)
