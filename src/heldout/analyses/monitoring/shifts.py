"""Which columns have shifted, and whether the model cares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from heldout.analyses.analysis import WHAT_CHANGED, Analysis, Plot
from heldout.analyses.checks.findings import Finding
from heldout.analyses.monitoring.predictions import ROWS_TO_SWAP, PredictionShift
from heldout.analyses.page import Section, TextTable
from heldout.data.features import Features, take_rows
from heldout.digits import share, significant
from heldout.drawing import MOST_DOTS, ORANGE, SKY, canvas, label
from heldout.errors import count, quoted
from heldout.model.model import Model
from heldout.model.recombination import Recombiner, one_each
from heldout.plain_data import Number
from heldout.seeds import at_most
from heldout.tasks.target import Target

if TYPE_CHECKING:
    from heldout.analyses.summary import MonitoringSummary

MUCH_UNFAMILIAR = 0.1
COLUMN_SHIFT, PREDICTION_SHIFT = "column-shift", "prediction-shift"
"""The codes of its findings."""

ON_A_SCREEN, IN_A_REPORT, UNSHIFTED_ON_A_SCREEN = 12, 100, 3


class ColumnShift(Struct, frozen=True):
    column: str
    size: float
    """The share of the rows that would have to change their bin."""
    shifted: bool
    how: str
    unfamiliar: float
    """The share of the rows with a new category or new words, or beyond the range of training."""
    gaps: float
    gaps_in_training: float
    importance: Number
    effect: Number
    """How far its shift moves the mean prediction. Known only for a column that has shifted."""
    sensitive: bool
    """Whether the model clearly needs the column, or its shift moves the predictions."""


def unfamiliar_columns(shifts: Iterable[ColumnShift]) -> list[str]:
    """Name the columns that the model leans on, and whose values it often does not know."""

    def is_unknown(row: ColumnShift) -> bool:
        return row.unfamiliar + row.gaps * (row.gaps_in_training == 0) > MUCH_UNFAMILIAR

    return [row.column for row in shifts if row.shifted and row.sensitive and is_unknown(row)]


def shift_findings(shifts: list[ColumnShift], predictions: PredictionShift) -> Iterator[Finding]:
    if shifted := [row.column for row in shifts if row.shifted]:
        sensitive = [row.column for row in shifts if row.shifted and row.sensitive]
        message = f"Not like the training rows: {quoted(shifted, limit=6)}."
        if len(sensitive) == len(shifted):
            message += f" The model is sensitive to {'it' if len(shifted) == 1 else 'each'}."
        elif sensitive:
            message += f" The model is sensitive to {quoted(sensitive, limit=6)}."
        else:
            message += " The predictions hardly depend on that."
        advice = (
            "Check units and spellings. If the rows are right, label some and run heldout test."
        )
        yield Finding(COLUMN_SHIFT, "warning", message, advice, tuple(shifted))
    if predictions.shifted:
        message = (
            f"The mean prediction is {significant(predictions.mean, 3)}, and was "
            f"{significant(predictions.mean_in_training, 3)} for the held-out rows."
        )
        advice = "Decisions based on it will differ from those in training."
        yield Finding(PREDICTION_SHIFT, "warning", message, advice)


def effects_of_shifts(
    model: Model, X: Features, background: Features, columns: list[int], target: Target
) -> np.ndarray:
    """Return columns by outputs: what each column's shift adds to the mean prediction.

    That is the mean with the column shuffled among the new rows, less that with training's cells.
    """
    sample = take_rows(X, at_most(ROWS_TO_SWAP, np.arange(X.shape[0])))
    n_old, n_new = background.shape[0], sample.shape[0]
    recombiner, rng = Recombiner(model, [background, sample], target), np.random.default_rng(0)
    rows = n_old + np.arange(ROWS_TO_SWAP) % n_new
    means = []
    for donors in (rng.permutation(rows), rng.permutation(ROWS_TO_SWAP) % n_old):
        predicted = recombiner.predict(rows, donors, one_each(columns, X.shape[1]))
        means.append(
            target.task.outputs(predicted).reshape(len(columns), len(rows), -1).mean(axis=1)
        )
    return means[0] - means[1]


def shifted_columns(summary: MonitoringSummary, *, whole: bool) -> Section | None:
    if not summary.shifts:
        return None
    n_shifted = sum(row.shifted for row in summary.shifts)
    shown = summary.shifts[
        : IN_A_REPORT if whole else min(ON_A_SCREEN, n_shifted or UNSHIFTED_ON_A_SCREEN)
    ]
    rows = [
        [row.column, share(row.size), "yes" if row.shifted else "no", _matters(row), row.how]
        for row in shown
    ]
    text = "The size is the share of the rows that would have to change to be like training's."
    if any(not isnan(row.effect) for row in shown):
        text += " In brackets is how far the shift moves the mean prediction."
    if len(shown) < len(summary.shifts):
        text += f" The table has {len(shown):,} of the {count(len(summary.shifts), 'column')}."
    table = TextTable(["column", "size", "shifted", "sensitive", "how"], rows, "lrlll")
    return Section("Columns", table, [text], figures=["shifts"])


def _matters(row: ColumnShift) -> str:
    answer = "yes" if row.sensitive else "no"
    if isnan(row.effect):
        return answer
    return f"{answer} ({'+' if row.effect > 0 else ''}{significant(row.effect, 2)})"


def _draw(summary: MonitoringSummary, ax: Any) -> Any:
    rows = summary.shifts[:MOST_DOTS]
    ax = canvas(ax, "size of the shift", height=0.9 + 0.3 * len(rows))
    colours = [ORANGE if row.shifted else SKY for row in rows]
    ax.barh(np.arange(len(rows)), [row.size for row in rows], color=colours)
    ax.set_yticks(np.arange(len(rows)), [label(row.column) for row in rows])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.set_xlim(0, max(0.25, *(row.size for row in rows)))
    return ax


SHIFTS = Analysis(
    WHAT_CHANGED,
    lambda summary: [shifted_columns(summary, whole=True)],
    figures={
        "shifts": Plot(
            "Shifts",
            "The share of the rows that would have to change. Orange bars count as shifts: they "
            "are "
            "beyond chance, and large or drastic. Few rows make all bars longer.",
            _draw,
            lambda summary: summary.shifts,
        ),
    },
    verbs=("monitor",),
)
