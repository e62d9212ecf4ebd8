"""Where to draw the line between two classes: the threshold in use, and what any other gives."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import Struct

from heldout.analyses.analysis import THE_LINE, Analysis, Columns, Plot, Subject, TwoClassTable
from heldout.analyses.page import Section, table_of_numbers
from heldout.digits import Shown, number, significant
from heldout.drawing import (
    BLUE,
    GREEN,
    MUTED,
    ORANGE,
    PINK,
    RED,
    canvas,
    canvas_of_shares,
    label,
    legend,
)
from heldout.inference.scoreboard import Scoreboard
from heldout.plain_data import Number
from heldout.tasks.metrics import confusion, means
from heldout.tasks.metrics.budget import threshold_for_share
from heldout.tasks.metrics.confusion import best_threshold, cells_at, of_cells, positive_scores
from heldout.tasks.metrics.measure import Measure, ratio
from heldout.tasks.target import Target

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

ThresholdSource = Literal["likelier", "costs", "given", "tuned", "budget", "labels"]
"""A threshold is 0.5, follows from the costs, was given, was tuned anew in each split, fills a
budget, or is inferred from labels that were made elsewhere."""

REASONS: dict[ThresholdSource, str] = {
    "likelier": "",
    "costs": ", where both predictions have the same expected cost",
    "given": "",
    "tuned": " in the final model; each split tuned a threshold of its own",
    "budget": ", which comes nearest to filling the budget",
    "labels": ", to judge by the labels",
}

SHOWN_THRESHOLDS = (0.1, 0.25, 0.5, 0.75, 0.9)
"""Probabilities, or for scores on another scale, quantiles."""


class ThresholdTable(Columns, frozen=True, kw_only=True):
    threshold: list[Number]
    tp: list[float]
    fn: list[float]
    fp: list[float]
    tn: list[float]
    sensitivity: list[Number]
    specificity: list[Number]
    precision: list[Number]
    npv: list[Number]
    f1: list[Number]
    accuracy: list[Number]
    cost: list[Number] | None = None
    """Only where costs were given."""
    net_benefit: list[Number] | None = None
    """Only where the thresholds are probabilities."""
    picked: list[str]
    """Why the row was picked. Empty in all rows but one."""

    @property
    def of_probabilities(self) -> bool:
        return self.net_benefit is not None

    @property
    def prevalence(self) -> float:
        positives = self.tp[0] + self.fn[0]
        return positives / (positives + self.fp[0] + self.tn[0])


class ThresholdInUse(Struct, frozen=True):
    value: Number
    source: ThresholdSource
    ties_are_positive: bool = True
    """Whether rows at the threshold itself are called positive."""


def threshold_in_use(board: Scoreboard, model: str, given: float | None) -> ThresholdInUse | None:
    """Find the threshold behind the held-out labels, or None if no threshold is.

    ``given`` is the final model's, if one was set or tuned.
    """
    cases = board.cases(model)
    target, predicted = cases.target, cases.predicted
    if target.positive is None or predicted.pred is None or predicted.ranking is None:
        return None
    scores, is_called = positive_scores(cases), predicted.pred == target.positive
    highest_not_called = scores[~is_called].max(initial=-np.inf)
    lowest_called = scores[is_called].min(initial=np.inf)
    if target.top is not None:
        return ThresholdInUse(
            threshold_for_share(cases, target.top) if given is None else given, "budget"
        )
    if given is not None:
        is_exact = highest_not_called < given <= lowest_called
        return ThresholdInUse(given, "given" if is_exact else "tuned")
    if predicted.proba is not None and (even := _break_even(target)) is not None:
        source: ThresholdSource = "likelier" if target.costs is None else "costs"
        if highest_not_called - 1e-12 <= even <= lowest_called + 1e-12:
            return ThresholdInUse(even, source, ties_are_positive=bool(highest_not_called < even))
    if -np.inf < highest_not_called < lowest_called < np.inf:
        return ThresholdInUse(roundest(highest_not_called, lowest_called), "labels")
    return None


def roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits that is above ``low`` and at most ``high``."""
    if low < 0 <= high:
        return 0.0
    coarsest = -math.ceil(math.log10(max(abs(low), abs(high))))
    for places in range(coarsest, coarsest + 17):
        for candidate in (round(float(low / 2 + high / 2), places), round(float(high), places)):
            if low < candidate <= high:
                return candidate
    return float(high)


def _break_even(target: Target) -> float | None:
    """The probability at which both predictions have the same expected cost."""
    if target.costs is None:
        return 0.5
    assert target.positive is not None
    yes, no, costs = target.positive, 1 - target.positive, target.costs
    false_alarm, miss = costs[no, yes] - costs[no, no], costs[yes, no] - costs[yes, yes]
    if min(false_alarm, miss) < 0 or false_alarm + miss == 0:
        return None
    return float(false_alarm / (false_alarm + miss))


def threshold_table(board: Scoreboard, model: str, in_use: float | None = None) -> ThresholdTable:
    """Return the confusion matrix and its metrics at a threshold for each hundredth of the rows.

    Probabilities also have one at each multiple of 0.01, and any ``in_use`` is added.
    One row is marked ``picked``: the best threshold on these very rows, whose scores are therefore
    too optimistic.
    """
    cases = board.cases(model)
    has_probabilities = cases.predicted.proba is not None
    scores, hundredths = positive_scores(cases), np.arange(101) / 100
    steps = np.unique(np.quantile(scores[np.isfinite(scores)], hundredths, method="nearest"))
    if has_probabilities:
        steps = np.append(hundredths, [roundest(*ends) for ends in pairwise(steps)])
    if in_use is not None and np.isfinite(in_use):
        steps = np.append(steps, in_use)
    aim = board.measure if board.measure.needs == "pred" else confusion.BALANCED_ACCURACY
    picked = best_threshold(aim, cases)
    thresholds = np.unique(np.append(steps, picked))
    counts = np.array(cells_at(cases, thresholds)) / board.study.splits.times_held_out
    cells = confusion.Cells(*counts)

    def column(measure: Measure) -> list[float]:
        return of_cells(measure, cases.target, cells).tolist()

    return ThresholdTable(
        threshold=thresholds.tolist(),
        tp=cells.tp.tolist(),
        fn=cells.fn.tolist(),
        fp=cells.fp.tolist(),
        tn=cells.tn.tolist(),
        sensitivity=column(confusion.SENSITIVITY),
        specificity=column(confusion.SPECIFICITY),
        precision=column(confusion.PRECISION),
        npv=column(confusion.NPV),
        f1=column(confusion.F1),
        accuracy=column(means.ACCURACY),
        cost=column(means.COST) if cases.task.can_score(means.COST) else None,
        net_benefit=_net_benefit(cells, thresholds).tolist() if has_probabilities else None,
        picked=np.where(thresholds == picked, f"best {aim.name} on these rows", "").tolist(),
    )


def _net_benefit(cells: confusion.Cells, thresholds: np.ndarray) -> np.ndarray:
    """True positives less false ones times the threshold's odds (Vickers and Elkin, 2006)."""
    return (cells.tp - cells.fp * ratio(thresholds, 1 - thresholds)) / sum(cells)


def threshold_text(summary: ResultSummary) -> str:
    """Return the end of a sentence, such as ``at or above a probability of 0.5``."""
    in_use, table = summary.threshold, summary.tables.threshold
    assert in_use is not None
    scale = "score" if table is not None and not table.of_probabilities else "probability"
    value = f"a {scale} of {significant(in_use.value, 4)}"
    rule = f"at or above {value}" if in_use.ties_are_positive else f"above {value}"
    return rule + REASONS[in_use.source]


def thresholds(summary: ResultSummary) -> Section | None:
    table = summary.tables.threshold
    if table is None:
        return None
    steps = np.array(table.threshold)
    wanted = np.array(SHOWN_THRESHOLDS)
    if not table.of_probabilities:
        wanted = np.nanquantile(steps, wanted)
    nearest = [int(np.nanargmin(np.abs(steps - threshold))) for threshold in wanted]
    picked = next(row for row, reason in enumerate(table.picked) if reason)
    columns = {
        "sensitivity": table.sensitivity,
        "specificity": table.specificity,
        "precision": table.precision,
        "accuracy": table.accuracy,
    }
    if table.cost is not None:
        columns["cost"] = table.cost
    rows = []
    for row in sorted({picked, *nearest}):
        name = Shown(significant(steps[row], 3) + (" *" if row == picked else ""), steps[row])
        rows.append([name, *(number(column[row], 2) for column in columns.values())])
    caution = f"* The {table.picked[picked]}. Picked here, it will do less well on new rows."
    return Section("Thresholds", table_of_numbers(["threshold", *columns], rows), [caution])


def _draw_thresholds(summary: ResultSummary, ax: Any) -> Any:
    table = _table_in(summary)
    ax = canvas_of_shares(ax, "threshold")
    ax.plot(table.threshold, table.sensitivity, "-", color=BLUE, label="sensitivity")
    ax.plot(table.threshold, table.specificity, "--", color=ORANGE, label="specificity")
    ax.plot(table.threshold, table.precision, ":", color=GREEN, label="precision")
    _mark_threshold(summary, ax)
    legend(ax)
    return ax


def _draw_cost(summary: ResultSummary, ax: Any) -> Any:
    table = _table_in(summary)
    ax = canvas(ax, "threshold", "mean cost")
    ax.plot(table.threshold, table.cost, color=RED)
    if _mark_threshold(summary, ax):
        legend(ax)
    return ax


def _draw_net_benefit(summary: ResultSummary, ax: Any) -> Any:
    table = _table_in(summary)
    return draw_net_benefit(summary, ax, table.threshold, table.net_benefit, table.prevalence)


def draw_net_benefit(
    summary: ResultSummary, ax: Any, thresholds: Any, net_benefit: Any, prevalence: float
) -> Any:
    steps = np.linspace(0, 0.99, 100)
    of_acting_on_all = prevalence - (1 - prevalence) * steps / (1 - steps)
    ax = canvas_of_shares(ax, "threshold", "net benefit", prevalence)
    ax.plot(thresholds, net_benefit, color=BLUE, label=label(summary.best, 14))
    ax.plot(steps, of_acting_on_all, ":", color=PINK, label="act on all")
    ax.axhline(0, color=MUTED, ls="--", lw=1, label="on none")
    ax.set(xlim=(0, 1), ylim=(-0.2 * prevalence, 1.08 * prevalence))
    legend(ax)
    return ax


def _mark_threshold(summary: ResultSummary, ax: Any) -> bool:
    """Draw the threshold in use, and say whether there is one."""
    if summary.threshold is not None:
        ax.axvline(summary.threshold.value, color=MUTED, lw=1, label="in use")
    return summary.threshold is not None


def _table_in(summary: ResultSummary) -> ThresholdTable:
    assert summary.tables.threshold is not None
    return summary.tables.threshold


def _compute(subject: Subject) -> dict[str, Any]:
    board = subject.board
    in_use = threshold_in_use(board, board.best, subject.threshold)
    if in_use is None or AT_EACH.why_not(board, board.best):
        return {"threshold": in_use}
    table = threshold_table(board, board.best, in_use.value)
    return {"threshold": in_use, "tables": {"threshold": table}}


AT_EACH = TwoClassTable(threshold_table, "score")
NET_BENEFIT_PLOT = Plot(
    "Net benefit",
    "If you would act at or above this risk, the model is worth using where its line is above both "
    "others.",
    _draw_net_benefit,
    lambda summary: summary.tables.threshold and summary.tables.threshold.net_benefit,
    overlays=True,
)
THRESHOLDS = Analysis(
    THE_LINE,
    lambda _: [Section("Thresholds", figures=["threshold", "cost", "net_benefit"])],
    _compute,
    figures={
        "threshold": Plot(
            "Thresholds",
            "A higher threshold calls fewer rows positive, and so trades sensitivity for "
            "specificity.",
            _draw_thresholds,
            lambda summary: summary.tables.threshold,
        ),
        "cost": Plot(
            "Cost",
            "The lowest point is the cheapest threshold on these rows, and will do a little worse "
            "on new ones.",
            _draw_cost,
            lambda summary: summary.tables.threshold and summary.tables.threshold.cost,
        ),
        "net_benefit": NET_BENEFIT_PLOT,
    },
    tables={"threshold": AT_EACH},
    only_for="thresholds",
    of_any_model=True,
)
