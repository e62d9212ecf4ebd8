"""How far each subgroup is served otherwise than the largest, at the threshold in use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from msgspec import Struct

from heldout.analyses.analysis import WHERE_IT_FAILS, Analysis, Asked, frame_of
from heldout.analyses.checks.evidence import rescored
from heldout.analyses.page import Section, TextTable
from heldout.analyses.set_up import interval_heading
from heldout.data.column import fewest_to_name
from heldout.data.subgroups import Subgroups
from heldout.digits import Estimated, decimals, metric_name, number, span
from heldout.errors import count
from heldout.inference.comparison import EachAgainstOne
from heldout.inference.intervals import within_bounds
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.variance import Variance
from heldout.plain_data import Count, Number
from heldout.tasks.metrics.budget import chosen_rows
from heldout.tasks.metrics.measure import Cases, effective_size, ratio

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

MOST_LEVELS, MOST_ON_A_SCREEN = 50, 10
GAP_NAMES = {
    "selection_rate": "share selected",
    "false_positive_rate": "false alarms",
    "calibration": "risk too high by",
    "bias": "too high by",
}


class Gap(Struct, frozen=True):
    """A level's figure minus that of ``against``. The intervals of all gaps hold together."""

    column: str
    level: str
    against: str
    metric: str
    difference: Number
    lower: Number
    upper: Number
    rows: Count

    @property
    def is_clear(self) -> bool:
        return self.lower > 0 or self.upper < 0


@dataclass(frozen=True, eq=False)
class _Mean:
    """A weighted mean over the held-out predictions."""

    name: str
    values: np.ndarray
    weights: np.ndarray

    @property
    def is_a_share(self) -> bool:
        return self.values.dtype == bool


def _means(cases: Cases) -> Iterator[_Mean]:
    task, weights, positive = cases.task, cases.weights, cases.target.positive
    errors, has_labels = task.signed_errors(cases), cases.predicted.pred is not None
    if positive is not None and has_labels:
        is_called, is_positive = cases.pred == positive, cases.target.values == positive
        yield _Mean("selection_rate", is_called, weights)
        yield _Mean("sensitivity", is_called, weights * is_positive)
        yield _Mean("false_positive_rate", is_called, weights * ~is_positive)
        yield _Mean("precision", is_positive, weights * is_called)
    elif cases.target.n_classes and has_labels:
        yield _Mean("accuracy", cases.pred == cases.target.values, weights)
    elif has_labels:
        if cases.target.top is not None:
            yield _Mean("selection_rate", chosen_rows(cases, cases.target.top), weights)
        if (fraction := task.plain_metric.fraction(cases)) is not None:
            yield _Mean(
                task.plain_metric.name, np.nan_to_num(ratio(*fraction)), weights * fraction[1]
            )
    if errors is not None and np.isfinite(errors).all():
        is_risk = positive is not None or cases.target.event is not None
        yield _Mean("calibration" if is_risk else "bias", errors, weights)


def _with_interval(board: Scoreboard, mean: _Mean, places: np.ndarray, level: float) -> Estimated:
    """Estimate it within one subgroup. Of a single group, the interval is for that group."""
    places = places[mean.weights[places] > 0]
    rows, values = board.study.splits.rows[places], mean.values[places]
    shares = mean.weights[places] / mean.weights[places].sum()
    estimate = float(shares @ values)
    influence, n_rows = shares * (values - estimate), effective_size(np.bincount(rows, shares))
    variances = [Variance((np.bincount(rows, influence) ** 2).sum(), max(1, n_rows - 1))]
    for units in (units for each in board.dependence.sources for units in each if units.clustered):
        unit = units.of_row[rows]
        if (n_units := len(np.unique(unit))) > 1:
            by_unit = (np.bincount(unit, influence) ** 2).sum() * n_units / (n_units - 1)
            variances.append(Variance(max(by_unit, variances[0].value), n_units - 1))
    variance = max(variances, key=lambda each: each.half_width(level))
    if n_rows < 2 and not mean.is_a_share:
        return Estimated(estimate, -np.inf, np.inf)
    bounds, trials = (
        ((0.0, 1.0), n_rows / board.inflation) if mean.is_a_share else ((-np.inf, np.inf), None)
    )
    ends = within_bounds(
        estimate, board.inflation * variance.value, variance.quantile(level), bounds, trials, n_rows
    )
    return Estimated(estimate, *ends)


def find_gaps(board: Scoreboard, subgroups: Subgroups) -> list[Gap]:
    """Join the two sides' intervals as Newcombe (1998) does, at Bonferroni's level for all gaps."""
    if not subgroups:
        return []
    splits, means, pairs = board.study.splits, list(_means(board.cases(board.best))), []
    for subgroup in subgroups:
        column, codes = subgroup.categories.name, subgroup.codes[splits.rows]
        names = [str(name).removeprefix(f"{column} = ") for name in subgroup.categories]
        sizes = np.bincount(subgroup.codes[splits.tested], minlength=len(names))
        largest, *others = np.argsort(-sizes, kind="stable")[:MOST_LEVELS]
        for code in sorted(others):
            sides = np.flatnonzero(codes == code), np.flatnonzero(codes == largest)
            named = str(column or "subgroup"), names[code], names[largest]
            pairs += [
                (named, mean, sides, int(sizes[code]))
                for mean in means
                if all(mean.weights[side].any() for side in sides)
            ]
    level, gaps = EachAgainstOne(max(1, len(pairs))).level_of_each(board.level), []
    for named, mean, sides, n_rows in pairs:
        own, other = (_with_interval(board, mean, side, level) for side in sides)
        gap = own.estimate - other.estimate
        below = np.hypot(own.estimate - own.lower, other.upper - other.estimate)
        above = np.hypot(own.upper - own.estimate, other.estimate - other.lower)
        gaps.append(Gap(*named, mean.name, gap, gap - below, gap + above, n_rows))
    return gaps


def gaps(summary: ResultSummary, *, whole: bool) -> Section | None:
    named = [gap for gap in summary.gaps if gap.rows >= fewest_to_name(summary.rows)]
    if not named:
        return None
    clear = [gap for gap in named if gap.is_clear]
    shown = named if whole or len(named) <= MOST_ON_A_SCREEN else clear[:MOST_ON_A_SCREEN]
    rows, columns = [], list(dict.fromkeys(gap.column for gap in named))
    for gap in shown:
        level = gap.level if len(columns) == 1 else f"{gap.column} = {gap.level}"
        places = decimals(Estimated(gap.difference, gap.lower, gap.upper))
        what = GAP_NAMES.get(gap.metric, metric_name(gap.metric))
        figures = number(gap.difference, places, signed=True), span(gap, places, signed=True)
        rows.append([what, level, gap.against, *figures, "*" * gap.is_clear])
    header = [
        "measure",
        columns[0] if len(columns) == 1 else "subgroup",
        "against",
        "gap",
        interval_heading(summary),
        "",
    ]
    text = (
        f"Of {count(len(named), 'gap')}, {len(clear) or 'none'} "
        f"{'are' if len(clear) > 1 else 'is'} beyond chance (*), allowing for their number. A gap "
        "that is not may still be as large as its interval. Which gaps are acceptable is not a "
        "question for the data."
    )
    return Section(
        "Gaps between subgroups", TextTable(header, rows, "lllrrl") if rows else None, [text]
    )


def _table(asked: Asked) -> pd.DataFrame:
    if not (subgroups := asked.row_names().subgroups):
        raise asked.refusal("it takes a run with --by (by=)")
    board = asked.board()
    alone = rescored(board, outcomes={asked.model: board.study.outcomes[asked.model]})
    columns = list(Gap.__struct_fields__[:-1])
    return frame_of(find_gaps(alone, subgroups), columns, ["difference", "lower", "upper"])


GAPS = Analysis(
    WHERE_IT_FAILS,
    lambda summary: [gaps(summary, whole=True)],
    lambda subject: {"gaps": find_gaps(subject.board, subject.row_names.subgroups)},
    tables={"gaps": _table},
)
