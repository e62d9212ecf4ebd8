"""The rows on which the chosen model is most wrong."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct

from heldout.analyses.analysis import WHERE_IT_FAILS, Analysis, Subject
from heldout.analyses.page import Section, TextTable
from heldout.digits import Shown, number
from heldout.inference.scoreboard import Scoreboard
from heldout.plain_data import Count, Label, as_json
from heldout.tasks.metrics.measure import Cases

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

MOST_WORST_ROWS = 10


class WorstRow(Struct, frozen=True, omit_defaults=True):
    row: Any
    """Its name in the input's index, or its number in the file."""
    actual: Label | float
    predicted: Label | float
    proba: float | None
    """The mean probability that was given to the actual class."""
    wrong_in: tuple[Count, Count] | None = None
    """How often its class was predicted wrong, and how often at all."""
    position: Count | None = None
    """In the input. A report shows it in place of a label, which may be a person's."""


def worst_rows(
    board: Scoreboard, row_names: pd.Index, positions: np.ndarray | None
) -> list[WorstRow]:
    """Return the rows with the greatest mean loss over the repeats, the worst first."""
    cases, rows = board.cases(board.best), board.study.splits.rows
    if cases.predicted.pred is None:
        return []
    mean_loss = np.bincount(rows, cases.task.mistakes(cases)) / np.maximum(np.bincount(rows), 1)
    n_shown = min(MOST_WORST_ROWS, np.count_nonzero(mean_loss))
    return [
        _worst_row(
            row_names[row],
            None if positions is None else int(positions[row]),
            cases.take(np.flatnonzero(rows == row)),
        )
        for row in np.argsort(-mean_loss, kind="stable")[:n_shown]
    ]


def _worst_row(name: object, position: int | None, cases: Cases) -> WorstRow:
    """Sum up the held-out predictions of one row: their mean, or the commonest wrong class."""
    target, proba = cases.target, cases.predicted.proba
    actual = target.values[0]
    predicted, wrong_in = cases.task.usual_mistake(cases)
    return WorstRow(
        row=as_json(name),
        actual=target.decode(actual).item(),
        predicted=target.decode(predicted).item(),
        proba=None if proba is None else float(proba[:, actual].mean()),
        wrong_in=wrong_in,
        position=position,
    )


def _section(summary: ResultSummary) -> Section | None:
    if not summary.worst_rows:
        return None

    shown = summary.bound_task.value_in_words
    are_numbers = summary.bound_task.column_kind == "number"

    first, header = summary.worst_rows[0], ["row", "actual", "predicted"]
    rows = [
        [
            str(row.row if row.position is None else row.position),
            shown(row.actual),
            shown(row.predicted),
        ]
        for row in summary.worst_rows
    ]
    is_repeated = summary.splits.repeats > 1
    if is_repeated and first.wrong_in is not None:
        header.append("wrong in")
        for cells, row in zip(rows, summary.worst_rows, strict=True):
            wrong, tested = row.wrong_in or (0, 0)
            cells.append(Shown(f"{wrong} of {tested}", wrong, of=tested))
    if first.proba is not None:
        header.append(f"{'mean ' if is_repeated else ''}probability of the actual")
        for cells, row in zip(rows, summary.worst_rows, strict=True):
            cells.append(number(row.proba, 3))
    text = [
        "Look at these first for wrong targets, and for cases that the columns do not describe."
    ]
    if is_repeated:
        which = "mean prediction" if are_numbers else "commonest wrong one"
        text.append(f"Each row was predicted in several repeats, and the table has the {which}.")
    if first.position is not None:
        text.append("A row goes by its position from 0, since its label may name a person.")
    elif summary.command is None:
        text.append("A row goes by its label in the index, or in an array by its position from 0.")
    else:
        text.append("Rows are numbered as a spreadsheet shows them, counting any header.")
    title = f"Worst mistakes of {summary.best}"
    align = "lrr" if are_numbers else "lll".ljust(len(header), "r")
    return Section(title, TextTable(header, rows, align), [" ".join(text)])


def _compute(subject: Subject) -> dict[str, Any]:
    names = subject.row_names
    return {"worst_rows": worst_rows(subject.board, names.in_messages, names.positions)}


WORST_ROWS = Analysis(WHERE_IT_FAILS, lambda summary: [_section(summary)], _compute)
