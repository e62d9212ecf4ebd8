"""The confusion matrix, and the scores of each class against the rest."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.analyses.analysis import WHERE_IT_FAILS, Analysis, Plot, Subject
from heldout.analyses.page import (
    Section,
    TextTable,
    as_details,
    score_columns,
    table_of_columns,
    table_of_numbers,
)
from heldout.analyses.set_up import class_names, count_places
from heldout.digits import number, share
from heldout.drawing import FONT, INK, canvas, label, text_width
from heldout.tasks.target import spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

MOST_CLASSES = 40
MOST_CLASSES_IN_DETAIL = 7
"""Up to here a table has the whole matrix, and each cell of a figure its count and its share."""
MOST_CONFUSIONS = 6
CORNER = "actual \\ predicted"
WIDEST_TABLE = 78
CLASS_METRICS = ("sensitivity", "precision", "f1")


def confusion(summary: ResultSummary, *, whole: bool = False) -> Section | None:
    """Show the matrix, which a whole report draws. For many classes, list the commonest errors."""
    if summary.confusion is None:
        return None
    counts, names, whose = np.array(summary.confusion), class_names(summary), _whose(summary)
    in_detail = len(names) <= MOST_CLASSES_IN_DETAIL
    commonest = None if in_detail else _commonest_confusions(counts, names)
    title = f"Confusion matrix of {whose}"
    if whole:
        text = ["The table has the commonest confusions."] if commonest else []
        return Section(title, commonest, text, figures=["confusion_matrix"])
    if in_detail:
        return Section(title, _whole_matrix(counts, names))
    return Section(f"Commonest confusions of {whose}", commonest) if commonest else None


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


def _draw(summary: ResultSummary, ax: Any) -> Any:
    from matplotlib import colormaps

    counts, all_names = np.array(summary.confusion, dtype=float), class_names(summary)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES])
    x_title = "predicted"
    if len(kept) < len(counts):
        x_title += f" (the {len(kept)} commonest classes)"
    counts, shares = counts[np.ix_(kept, kept)], shares[np.ix_(kept, kept)]
    ax = _class_axes(ax, x_title, [label(all_names[k]) for k in kept], counts.max())

    # The root makes rare confusions visible beside a full diagonal.
    darkness = np.sqrt(shares)
    rows, columns = np.nonzero(counts > 0)
    colours = colormaps["Blues"](0.05 + 0.85 * darkness[rows, columns])
    ax.bar(columns, height=0.96, width=0.96, bottom=rows - 0.48, color=colours)
    in_detail, places = len(kept) <= MOST_CLASSES_IN_DETAIL, count_places(counts)
    for (row, column), count in np.ndenumerate(counts):
        if count == 0 and not in_detail:
            continue
        if in_detail:
            text = f"{number(count, places)}\n{shares[row, column]:.0%}"
        else:
            text = "<1" if count < 0.5 else number(count, 0)
        ax.text(
            column,
            row,
            text,
            ha="center",
            va="center",
            size=FONT,
            color="white" if darkness[row, column] > 0.62 else INK,
            in_layout=False,
        )
    return ax


def _class_axes(ax: Any, x_title: str, names: list[str], largest_count: float) -> Any:
    """Make axes with a row and a column for each class. Sizes are in inches."""
    n_classes, digits = len(names), len(f"{largest_count:,.0f}")
    in_detail = n_classes <= MOST_CLASSES_IN_DETAIL
    if in_detail:
        cell_width, aspect = max(0.52, 2.4 / n_classes, 0.1 * (digits + 2)), 0.85
    else:
        cell_width, aspect = max(0.33, 0.1 * digits + 0.08), 0.8
    name_width = 0.09 * max(map(text_width, names))
    width = n_classes * cell_width + name_width + 0.6
    height = n_classes * cell_width * aspect + 0.6
    rotation = 0
    if name_width > cell_width - 0.05:
        rotation = 90
        height += name_width
    ax = canvas(ax, x_title, "actual", width, height)
    ax.set_xticks(range(n_classes), names, rotation=rotation)
    ax.set_yticks(range(n_classes), names)
    ax.set(xlim=(-0.5, n_classes - 0.5), ylim=(n_classes - 0.5, -0.5))
    ax.set_axisbelow(True)
    if not in_detail:
        ax.grid(color="#eef1f4", lw=0.6)
    return ax


def by_class(summary: ResultSummary, *, whole: bool) -> Section | None:
    scores = summary.class_scores
    if all(isnan(score.estimate) for score in scores if score.metric == "sensitivity"):
        return None
    named = [(spelling(score.label), score) for score in scores]
    metrics = [*CLASS_METRICS, "roc_auc"] if whole and summary.pos_label is None else CLASS_METRICS
    text = ["These are not corrected for picking the best model."] if summary.expected else []
    return Section("By class", table_of_columns("class", score_columns(named, metrics)), text)


def _compute(subject: Subject) -> dict[str, Any]:
    board = subject.board
    has_labels = board.study.outcomes[board.best].held_out.pred is not None
    return {"confusion": board.confusion(board.best).tolist() if has_labels else None}


def _by_class_in_a_report(summary: ResultSummary) -> Sequence[Section | None]:
    section = by_class(summary, whole=True)
    return [section] if summary.pos_label is None else as_details(section)


CONFUSION = Analysis(
    WHERE_IT_FAILS,
    lambda summary: [confusion(summary, whole=True)],
    _compute,
    figures={
        "confusion_matrix": Plot(
            "Confusion matrix",
            "Each row is an actual class, shaded by the share of it that went to each prediction; "
            "all off the diagonal are mistakes.",
            _draw,
            lambda summary: summary.confusion,
        ),
    },
    only_for="confusion",
    of_any_model=True,
)
BY_CLASS = Analysis(
    WHERE_IT_FAILS,
    _by_class_in_a_report,
    lambda subject: {"class_scores": subject.board.class_scores(subject.board.best)},
    only_for="confusion",
    of_any_model=True,
)
