"""The sections that show where the chosen model goes wrong."""

import numpy as np

from heldout.dataset.target import spelling
from heldout.digits import Shown, number, share, significant
from heldout.report.page import Section, TextTable, table_of_numbers
from heldout.report.wording import class_names, count_places
from heldout.summary.result import ResultSummary
from heldout.summary.values import Label

MOST_CLASSES_IN_A_TABLE = 7
MOST_CONFUSIONS = 6
CORNER = "actual \\ predicted"
WIDEST_TABLE = 78


def confusion(summary: ResultSummary) -> Section | None:
    """Show the confusion matrix, or for many classes the commonest confusions."""
    if summary.confusion is None:
        return None
    counts, names = np.array(summary.confusion), class_names(summary)
    if len(names) <= MOST_CLASSES_IN_A_TABLE:
        return Section(f"Confusion matrix of {_whose(summary)}", _whole_matrix(counts, names))
    table = _commonest_confusions(counts, names)
    return None if table is None else Section(f"Commonest confusions of {_whose(summary)}", table)


def confusion_figure(summary: ResultSummary) -> Section | None:
    """Draw the confusion matrix. With many classes, list the commonest confusions beside it."""
    if summary.confusion is None:
        return None
    names, table = class_names(summary), None
    if len(names) > MOST_CLASSES_IN_A_TABLE:
        table = _commonest_confusions(np.array(summary.confusion), names)
    text = ["The table has the commonest confusions."] if table else []
    return Section(
        f"Confusion matrix of {_whose(summary)}", table, text, figures=["confusion_matrix"]
    )


def worst_rows(summary: ResultSummary) -> Section | None:
    if not summary.worst_rows:
        return None

    def shown(value: Label | float) -> str:
        if summary.task == "classification":
            return spelling(value)
        return (
            number(float(value), 0) if abs(float(value)) >= 1000 else significant(float(value), 4)
        )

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
        which = "mean prediction" if summary.classes is None else "commonest wrong one"
        text.append(f"Each row was predicted in several repeats, and the table has the {which}.")
    if first.position is not None:
        text.append("A row goes by its position from 0, since its label may name a person.")
    elif summary.command is None:
        text.append("A row goes by its label in the index, or in an array by its position from 0.")
    else:
        text.append("Rows are numbered as a spreadsheet shows them, counting any header.")
    title = f"Worst mistakes of {summary.best}"
    align = "lrr" if summary.classes is None else "lll".ljust(len(header), "r")
    return Section(title, TextTable(header, rows, align), [" ".join(text)])


def _whose(summary: ResultSummary) -> str:
    """The chosen model's name, and why its counts may not be whole."""
    reasons = []
    if summary.roles.sample_weight is not None:
        reasons.append("weighted")
    if summary.splits.kind == "bootstrap":
        reasons.append("out of bag, mean of the rounds")
    elif summary.splits.repeats > 1:
        reasons.append(f"mean of {summary.splits.repeats} repeats")
    return f"{summary.best} ({', '.join(reasons)})" if reasons else summary.best


def _whole_matrix(counts: np.ndarray, names: list[str]) -> TextTable:
    row_names = column_names = names
    width = max(map(len, [CORNER, *names])) + sum(max(len(name), 7) + 2 for name in names)
    if width > WIDEST_TABLE:
        column_names = [f"({k})" for k in range(1, len(names) + 1)]
        row_names = [f"{key} {name}" for key, name in zip(column_names, names, strict=True)]
    places = count_places(counts)
    rows = [
        [name, *(number(count, places) for count in row)]
        for name, row in zip(row_names, counts, strict=True)
    ]
    return table_of_numbers([CORNER, *column_names], rows)


def _commonest_confusions(counts: np.ndarray, names: list[str]) -> TextTable | None:
    mistakes = counts * (1 - np.eye(len(names)))
    commonest = np.argsort(-mistakes, axis=None, kind="stable")[:MOST_CONFUSIONS]
    places, rows = count_places(counts), []
    for actual, predicted in zip(*np.unravel_index(commonest, counts.shape), strict=True):
        count = mistakes[actual, predicted]
        if count > 0:
            of_class = share(count / counts[actual].sum())
            rows.append([names[actual], names[predicted], number(count, places), of_class])
    if not rows:
        return None
    return TextTable(["actual", "predicted", "rows", "of the class"], rows, "llrr")
