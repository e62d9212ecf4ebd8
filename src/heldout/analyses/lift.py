"""What acting on the highest rows finds, at each of some budgets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd

from heldout.analyses.analysis import THE_LINE, Analysis, Asked, Columns, Plot, Subject
from heldout.analyses.page import Section, table_of_numbers
from heldout.analyses.set_up import budget_share, budget_text
from heldout.digits import Estimated, counted, percent, significant, with_interval
from heldout.drawing import BLUE, MUTED, band, canvas_of_shares, label, reference_line, unit_square
from heldout.errors import quote
from heldout.inference.intervals import wilson, within_bounds
from heldout.inference.scoreboard import Scoreboard, sandwich_variance
from heldout.plain_data import Number
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.budget import AtTop, threshold_for_share
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

BUDGETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)
FEWEST_CHOSEN, USUAL_BUDGET, RARE = 5, 0.1, 0.2
KINDS = ("precision", "recall", "lift")


class LiftTable(Columns, frozen=True):
    share: list[float]
    threshold: list[Number]
    precision: list[Number]
    precision_lower: list[Number]
    precision_upper: list[Number]
    recall: list[Number]
    recall_lower: list[Number]
    recall_upper: list[Number]
    lift: list[Number]
    lift_lower: list[Number]
    lift_upper: list[Number]

    def at(self, row: int, kind: str) -> Estimated:
        return Estimated(*(getattr(self, kind + end)[row] for end in ("", "_lower", "_upper")))


def why_no_lift(board: Scoreboard, model: str) -> str | None:
    cases = board.cases(model)
    task = replace(cases.target, costs=None).task
    if why := task.why_no_budget():
        return f"it {why}"
    if lacking := cases.predicted.lacking(task.metrics_at_top[0].needs):
        return lacking
    return None if task.hits(cases.weights).sum() > 0 else "there is no hit among these rows"


def at_a_budget(board: Scoreboard, model: str, measure: AtTop, share: float) -> Estimated:
    """Return one figure. At the run's own budget that is its score; any other comes faster."""
    cases, splits = board.cases(model), board.study.splits
    if share == cases.target.top and splits.estimate == "oob":
        score = board.score(model, measure)
        return Estimated(score.estimate, score.lower, score.upper)
    numerator, denominator = (cases.weights * part for part in measure.parts(cases, share))
    estimate = numerator.sum() / denominator.sum()
    variance = sandwich_variance(board, (numerator - estimate * denominator) / denominator.sum())
    at_share = replace(cases, target=replace(cases.target, top=share))
    trials = (measure.trials(at_share) or 0) / splits.times_held_out / board.inflation
    bounds = measure.bounds(at_share.target)
    estimate = float(np.clip(estimate, *bounds))
    n_rows = len(splits.tested) * share
    return Estimated(
        estimate, *within_bounds(estimate, variance, board.quantile, bounds, trials or None, n_rows)
    )


def _as_far_as_possible(
    board: Scoreboard, cases: Cases, recall: Estimated, precision: Estimated, share: float
) -> Estimated:
    """Cut the recall's interval to what those of the precision and of the prevalence allow."""
    prevalence = np.average(cases.task.hits(cases.weights), weights=cases.weights)
    rarest, commonest = wilson(prevalence, board.units.count / board.inflation, board.quantile)
    lower, upper = share * precision.lower / commonest, share * precision.upper / rarest
    return Estimated(
        recall.estimate,
        min(max(recall.lower, lower), recall.estimate),
        max(min(recall.upper, upper), recall.estimate),
    )


def lift_table(board: Scoreboard, model: str) -> LiftTable:
    cases, n_rows = board.cases(model), len(board.study.splits.tested)
    shares = {share for share in BUDGETS if share * n_rows >= FEWEST_CHOSEN or share >= 0.5}
    pooled, rows = replace(cases, fold=None), []
    for share in sorted(shares | {cases.target.top or 0.5}):
        precision, recall = (
            at_a_budget(board, model, each, share) for each in cases.task.metrics_at_top[:2]
        )
        if share != cases.target.top and cases.task.hits_are_rows:
            recall = _as_far_as_possible(board, cases, recall, precision, share)
        threshold = threshold_for_share(pooled, share)
        rows.append([share, threshold, *precision, *recall, *(each / share for each in recall)])
    return LiftTable(*np.transpose(rows).tolist())


def _compute(subject: Subject) -> dict[str, Any]:
    board, target = subject.board, subject.board.study.target
    is_wanted = target.top is not None or target.positive is not None
    if not is_wanted or why_no_lift(board, board.best):
        return {"lift": None}
    return {"lift": lift_table(board, board.best)}


def _table(asked: Asked) -> pd.DataFrame:
    table = asked.summary.lift if asked.model == asked.summary.best else None
    if table is None:
        board = asked.board()
        if why := why_no_lift(board, asked.model):
            raise asked.refusal(why)
        table = lift_table(board, asked.model)
    return pd.DataFrame(msgspec.to_builtins(table))


def hits_in_words(summary: ResultSummary) -> str:
    if summary.pos_label is not None:
        return f"are {quote(spelling(summary.pos_label))}"
    return "have the event by the horizon"


def within_the_budget(summary: ResultSummary) -> str | None:
    """Say what the chosen model does at its budget, as the rest of a sentence."""
    precision, recall, lift = (summary.expected_score(f"{kind}_at_top") for kind in KINDS)
    if precision is None or recall is None or lift is None:
        return None
    chooses, times = f"chooses {budget_text(summary)}", f"a lift of {with_interval(lift)}"
    if not summary.bound_task.hits_are_rows:
        held = f"{recall.estimate:.0%} ({recall.lower:.0%} to {recall.upper:.0%})"
        return f"{chooses}, which hold {held} of all {summary.target}: {times}"
    hits = counted(precision, "chosen rows")
    if summary.top_rows is not None:
        in_all = Estimated(
            *(
                summary.top_rows * each
                for each in (precision.estimate, precision.lower, precision.upper)
            )
        )
        hits = f"{with_interval(in_all, 0)} of them"
    found = counted(recall, "such rows")
    return f"{chooses}, and {hits} {hits_in_words(summary)}. That finds {found}, {times}"


def has_a_rare_class(summary: ResultSummary) -> bool:
    """Whether labels would rest on a probability of 0.5 that nobody chose and few rows reach."""
    table, in_use = summary.tables.threshold, summary.threshold
    if table is None or in_use is None or in_use.source != "likelier" or summary.metric_is_own:
        return False
    ranks_by_labels = find_measure(summary.metric, summary.empty_target()).needs == "pred"
    return table.prevalence < RARE and not ranks_by_labels


def a_usual_budget(summary: ResultSummary) -> Iterator[str]:
    """Yield what a budget would find, where a rare class makes that the likelier use."""
    if (
        summary.lift is not None
        and has_a_rare_class(summary)
        and USUAL_BUDGET in summary.lift.share
    ):
        precision, recall = (
            summary.lift.at(summary.lift.share.index(USUAL_BUDGET), kind) for kind in KINDS[:2]
        )
        yield (
            f"In its top {percent(USUAL_BUDGET)}, {counted(precision, 'rows')} "
            f"{hits_in_words(summary)}, which finds {counted(recall, 'such rows')}. Name your own "
            "budget with --top (top=)."
        )


def lift(summary: ResultSummary) -> Section | None:
    if (table := summary.lift) is None:
        return None
    rows = [
        [
            budget_share(share),
            significant(table.threshold[k], 3),
            *(with_interval(table.at(k, kind), 1 if kind == "lift" else 2) for kind in KINDS),
        ]
        for k, share in enumerate(table.share)
    ]
    of_chosen = "precision" if summary.bound_task.hits_are_rows else f"mean {summary.target}"
    shown = table_of_numbers(["top", "from", of_chosen, "share of all hits", "lift"], rows)
    marked = None if summary.top is None else table.share.index(summary.top)
    text = "The lift is how many times as many hits that finds as choosing at random would."
    if summary.expected:
        text += " These are not corrected for picking the best model."
    return Section(
        "Acting on the highest rows", replace(shown, marked=marked), [text], figures=["lift"]
    )


def _draw(summary: ResultSummary, ax: Any) -> Any:
    table = summary.lift
    assert table is not None
    x = [0, *table.share, 1]
    y, lower, upper = (
        [0, *each, 1] for each in (table.recall, table.recall_lower, table.recall_upper)
    )
    ax = canvas_of_shares(ax, "share of the rows acted on", "share of all hits found")
    ax.plot(x, y, "o-", ms=3, color=BLUE, label=label(summary.best))
    band(ax, x, lower, upper)
    reference_line(ax, [0, 1], [0, 1], "at random")
    if summary.top is not None:
        ax.axvline(summary.top, color=MUTED, lw=1, label="budget")
    return unit_square(ax)


LIFT = Analysis(
    THE_LINE,
    lambda summary: [lift(summary)],
    _compute,
    figures={
        "lift": Plot(
            "Lift",
            "The further the line lies above the diagonal, the more a budget finds than chance "
            "would.",
            _draw,
            lambda summary: summary.lift,
            overlays=True,
        )
    },
    tables={"lift": _table},
    of_any_model=True,
)
