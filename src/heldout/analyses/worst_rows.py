"""The rows on which the chosen model is most wrong."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from heldout.analyses.analysis import WHERE_IT_FAILS, Analysis, Subject
from heldout.analyses.page import Section, TextTable
from heldout.digits import Shown, number
from heldout.plain_data import Count, Label, as_json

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
    event: bool | None = None
    """Whether the time in ``actual`` ended in the event."""
    position: Count | None = None
    """In the input. A report shows it in place of a label, which may be a person's."""


def worst_rows(subject: Subject) -> list[WorstRow]:
    """Return the rows with the greatest mean loss over the repeats, the worst first."""
    board, positions = subject.board, subject.row_names.positions
    labels = subject.row_names.in_messages
    cases, rows = board.cases(board.best), board.study.splits.rows
    if cases.predicted.pred is None:
        return []

    def summed_up(row: int) -> WorstRow:
        """Take the mean of a row's held-out predictions, or the commonest wrong class."""
        own = cases.take(np.flatnonzero(rows == row))
        actual, proba = own.target.values[0], own.predicted.proba
        predicted, wrong_in = own.task.usual_mistake(own)
        return WorstRow(
            row=as_json(labels[row]),
            actual=own.target.decode(actual).item(),
            predicted=own.target.decode(predicted).item(),
            proba=None if proba is None else float(proba[:, actual].mean()),
            wrong_in=wrong_in,
            event=None if own.target.event is None else bool(own.target.event[0]),
            position=None if positions is None else int(positions[row]),
        )

    mean_loss = np.bincount(rows, cases.task.mistakes(cases)) / np.maximum(np.bincount(rows), 1)
    n_shown = min(MOST_WORST_ROWS, np.count_nonzero(mean_loss))
    return [summed_up(row) for row in np.argsort(-mean_loss, kind="stable")[:n_shown]]


def _section(summary: ResultSummary) -> Section | None:
    if not (rows := summary.worst_rows):
        return None
    task, first, is_repeated = summary.bound_task, rows[0], summary.splits.repeats > 1
    are_numbers = task.column_kind == "number"
    columns = {
        "row": [str(row.row if row.position is None else row.position) for row in rows],
        "actual": [task.value_in_words(row.actual) for row in rows],
    }
    if first.event is not None:
        columns["event"] = ["yes" if row.event else "no" for row in rows]
    columns[task.prediction] = [task.value_in_words(row.predicted) for row in rows]
    if is_repeated and first.wrong_in is not None:
        counts = (row.wrong_in or (0, 0) for row in rows)
        columns["wrong in"] = [Shown(f"{wrong} of {n}", wrong, of=n) for wrong, n in counts]
    if first.proba is not None:
        heading = f"{'mean ' if is_repeated else ''}probability of the actual"
        columns[heading] = [number(row.proba, 3) for row in rows]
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
    align = ("l" if are_numbers else "lll").ljust(len(columns), "r")
    table = TextTable(list(columns), list(zip(*columns.values(), strict=True)), align)
    return Section(f"Worst mistakes of {summary.best}", table, [" ".join(text)])


WORST_ROWS = Analysis(
    WHERE_IT_FAILS,
    lambda summary: [_section(summary)],
    lambda subject: {"worst_rows": worst_rows(subject)},
)
