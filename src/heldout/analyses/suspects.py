"""Which labels are the most doubtful, and how many may be wrong."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from msgspec import Struct
from scipy import optimize

from heldout.analyses.analysis import WHERE_IT_FAILS, Analysis, Asked
from heldout.analyses.page import Section
from heldout.digits import with_interval
from heldout.inference.intervals import wilson
from heldout.inference.scoreboard import Scoreboard
from heldout.plain_data import Number, as_json

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

SUREST_SHARE, FEWEST_SURE_ROWS = 0.25, 20


class WrongLabels(Struct, frozen=True):
    """A number of rows."""

    estimate: Number
    lower: Number
    upper: Number


def _mean_by_row(board: Scoreboard, values: np.ndarray) -> np.ndarray:
    """Average over the repeats, for each row that was held out."""
    splits = board.study.splits
    columns = values.reshape(len(values), -1).T
    sums = np.column_stack([np.bincount(splits.rows, column) for column in columns])
    return sums[splits.tested] / np.bincount(splits.rows)[splits.tested, None]


def wrong_labels(board: Scoreboard, model: str) -> WrongLabels | None:
    """Carry the share of other labels among each class's surest rows over to all its rows.

    A slip of the pen is as likely there as anywhere, while classes that overlap mostly do not
    reach so far (Liu and Tao, 2016). Where they do, the number is too high.
    """
    if (proba := board.cases(model).predicted.proba) is None:
        return None
    labels = board.study.target.values[board.study.splits.tested]
    sizes, trials = np.bincount(labels, minlength=proba.shape[1]), 0
    labelled_as = np.eye(len(sizes))
    for label, own in enumerate(_mean_by_row(board, proba).T):
        if sizes[label]:
            n_surest = max(min(sizes[label], FEWEST_SURE_ROWS), round(SUREST_SHARE * sizes[label]))
            surest = labels[own >= np.partition(own, -n_surest)[-n_surest]]
            labelled_as[label] = np.bincount(surest, minlength=len(sizes)) / len(surest)
            trials += n_surest
    # A class that loses more rows than it gains is larger than its label's count.
    true_sizes = optimize.nnls(labelled_as.T, sizes)[0]
    wrong = len(labels) * np.average(1 - labelled_as.diagonal(), weights=true_sizes)
    lower, upper = wilson(wrong / len(labels), trials, board.quantile)
    return WrongLabels(float(wrong), lower * len(labels), upper * len(labels))


def _table(asked: Asked) -> pd.DataFrame:
    board = asked.board()
    cases, tested = board.cases(asked.model), board.study.splits.tested
    target = board.study.target.take(tested)
    if cases.predicted.pred is None and cases.predicted.proba is None:
        raise asked.refusal("it gives neither predictions nor probabilities")
    if target.n_classes:
        proba = cases.predicted.proba
        proba = _mean_by_row(
            board, np.eye(target.n_classes)[cases.pred] if proba is None else proba
        )
        predicted = target.task.cells(proba.argmax(axis=1))
        doubt = 1 - proba[np.arange(len(tested)), target.values]
    else:
        predicted = _mean_by_row(board, cases.pred)[:, 0]
        doubt = _mean_by_row(board, cases.task.mistakes(cases))[:, 0]
    table = pd.DataFrame(
        {
            "row": list(asked.row_names().in_messages[tested]),
            "actual": target.task.cells(target.values),
            "predicted": predicted,
            "doubt": doubt,
        }
    ).sort_values("doubt", ascending=False, kind="stable", ignore_index=True)
    if (wrong := wrong_labels(board, asked.model)) is not None:
        table.attrs["wrong"] = as_json(wrong)
    return table


def _section(summary: ResultSummary) -> Section | None:
    if (wrong := summary.wrong_labels) is None:
        return None
    text = (
        f"Up to about {with_interval(wrong, 0)} of the held-out labels may be wrong, going by the "
        f"rows that {summary.best} is surest of. That also counts any such rows whose class the "
        'columns cannot tell. table("suspects") ranks all rows, the most doubtful first.'
    )
    return Section("Suspect labels", text=[text])


SUSPECTS = Analysis(
    WHERE_IT_FAILS,
    lambda summary: [_section(summary)],
    lambda subject: {"wrong_labels": wrong_labels(subject.board, subject.board.best)},
    tables={"suspects": _table},
)
