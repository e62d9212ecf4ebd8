"""The chosen model's scores and its calibration within each subgroup."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from heldout.analyses.analysis import WHERE_IT_FAILS, Analysis, Asked, Subject, frame_of
from heldout.analyses.calibration import WithInterval, calibration_line, share_of_positives
from heldout.analyses.page import Section, score_columns, table_of_columns, table_of_numbers
from heldout.data.column import fewest_to_name
from heldout.digits import Estimated, decimals, number, with_interval
from heldout.errors import InputError, count, quote, series
from heldout.inference.scoreboard import Scoreboard, half_width
from heldout.inference.scores import Score
from heldout.inference.study import Study
from heldout.plain_data import Count, Number
from heldout.tasks.metrics.budget import AtTop
from heldout.tasks.metrics.confusion import positive_scores
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.target import spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

FEWEST_EVENTS, FEWEST_UNITS = 10, 10
"""A subgroup with fewer gets no slope, or no interval: the sandwich variance would be too small."""


class SubgroupScore(Score, frozen=True):
    subgroup: str
    rows: Count


class SubgroupCalibration(Struct, frozen=True):
    """The mean target in a subgroup, or its share of events, beside the mean prediction."""

    subgroup: str
    rows: Count
    events: Count | None
    predicted: Number
    observed: Number
    lower: Number
    upper: Number
    slope: Number
    slope_lower: Number
    slope_upper: Number


def subgroup_scores(
    board: Scoreboard, subgroup: pd.Categorical, measures: list[Measure]
) -> list[SubgroupScore]:
    """Score the chosen model, which was trained on all subgroups, within each."""
    return [
        SubgroupScore(**structs.asdict(score), subgroup=name, rows=n_rows)
        for name, n_rows, score in scores_by_part(board, board.study, subgroup, measures)
    ]


def scores_by_part(
    board: Scoreboard, study: Study, part_of_row: pd.Categorical, measures: list[Measure]
) -> Iterator[tuple[str, int, Score]]:
    """Yield a part's name, its number of rows and a score, for each part and each metric."""
    for name, part, is_one_group in parts_of(board, study, part_of_row):
        for measure in measures:
            score = part.score(board.best, measure)
            if is_one_group and not score.note:
                score = structs.replace(score, note="the interval is for this group's rows alone")
            if study.splits.estimate != "oob" and not score.note:
                score = structs.replace(score, note="out of bag, with no blending")
            yield name, len(part.study.splits.tested), score


def parts_of(
    board: Scoreboard, study: Study, part_of_row: pd.Categorical
) -> Iterator[tuple[str, Scoreboard, bool]]:
    """Yield each part's name, the chosen model's board on it, and whether it is a single group."""
    best = board.best
    for code, name in enumerate(part_of_row.categories):
        inside = part_of_row.codes[study.splits.rows] == code
        if not inside.any():
            continue
        own = study.outcomes[best]
        outcome = own.with_only(own.held_out.take(np.flatnonzero(inside)))
        part = replace(study, splits=study.splits.only(inside), outcomes={best: outcome})
        groups = part.roles.groups
        is_one_group = groups is not None and np.ptp(groups[part.splits.rows]) == 0
        if is_one_group:  # which says nothing of other groups, so the interval is for this one
            part = replace(part, roles=replace(part.roles, groups=None))
        yield name, Scoreboard(part, board.measure, board.judging), is_one_group


def calibration_of_subgroup(board: Scoreboard, name: str) -> SubgroupCalibration | None:
    """Set the mean target beside the mean prediction, on a board of just one subgroup's rows."""
    cases, study = board.cases(board.best), board.study
    target, weights, n_rows = cases.target, cases.weights, len(study.splits.tested)
    if cases.task.column_kind == "number":
        if cases.predicted.pred is None:
            return None
        predicted = float(np.average(cases.pred, weights=weights))
        return SubgroupCalibration(name, n_rows, None, predicted, *_line_of_numbers(board, cases))
    if target.positive is None or cases.predicted.proba is None:
        return None
    events = int(np.count_nonzero(study.target.values[study.splits.tested] == target.positive))
    slope = (np.nan, np.nan, np.nan)
    if min(events, n_rows - events) >= FEWEST_EVENTS:
        line = calibration_line(board, board.best)[0]
        slope = line.estimate, line.lower, line.upper
    predicted = float(np.average(positive_scores(cases), weights=weights))
    observed = share_of_positives(board, target.values == target.positive, weights)
    return SubgroupCalibration(name, n_rows, events, predicted, *observed, *slope)


def _line_of_numbers(board: Scoreboard, cases: Cases) -> tuple[float, ...]:
    """Return the mean target and the slope of the targets on the predictions, with their ends.

    The mean's interval is that of the mean error, so it says whether the two means differ.
    """
    actual, shares = cases.task.observed(cases.weights), cases.weights / cases.weights.sum()

    def with_ends(estimate: float, influence: np.ndarray) -> WithInterval:
        reach = half_width(board, influence) if board.units.count >= FEWEST_UNITS else np.nan
        return float(estimate), estimate - reach, estimate + reach

    errors = actual - cases.pred
    mean = with_ends(shares @ actual, shares * (errors - shares @ errors))
    x, y = cases.pred - shares @ cases.pred, actual - shares @ actual
    if np.ptp(cases.pred) == 0 or len(board.study.splits.tested) < FEWEST_UNITS:
        return *mean, np.nan, np.nan, np.nan
    slope = (shares @ (x * y)) / (shares @ x**2)
    return *mean, *with_ends(slope, shares * x * (y - slope * x) / (shares @ x**2))


def subgroups_table(asked: Asked) -> pd.DataFrame:
    summary = asked.summary
    if asked.model != summary.best:
        raise InputError(
            f'Only the chosen model, {quote(summary.best)}, has the table "subgroups".'
        )
    if not summary.subgroup_calibration:
        raise InputError(
            'The table "subgroups" needs a run with --by (by=), and predictions of numbers or '
            "probabilities of two classes."
        )
    columns = list(SubgroupCalibration.__struct_fields__)
    table = frame_of(summary.subgroup_calibration, columns, columns[columns.index("predicted") :])
    return table.drop(columns="events") if summary.pos_label is None else table


def by_subgroup(summary: ResultSummary) -> Section | None:
    fewest = fewest_to_name(summary.rows)
    scores = [score for score in summary.subgroup_scores if score.rows >= fewest]
    too_small = {score.subgroup for score in summary.subgroup_scores if score.rows < fewest}
    if not scores:
        return None
    of_labels = [] if summary.top is None else ["precision", "sensitivity"]
    metrics = dict.fromkeys([summary.metric, *of_labels, summary.bound_task.plain_metric.name])
    columns = [
        ("rows", {score.subgroup: number(score.rows, 0) for score in scores}),
        *score_columns([(score.subgroup, score) for score in scores], metrics),
    ]
    if summary.pos_label is not None and summary.subgroup_calibration:
        events = {row.subgroup: number(row.events, 0) for row in summary.subgroup_calibration}
        columns.insert(1, ("events", events))
    title = f"By {series(summary.subgroup_columns) or 'subgroup'}"
    text = [f"Not shown, as too small to be named: {count(len(too_small), 'subgroup')}."]
    table = table_of_columns(_subgroup_heading(summary), columns)
    return Section(title, table, text if too_small else [])


def calibration_by_subgroup(summary: ResultSummary) -> Section | None:
    fewest = fewest_to_name(summary.rows)
    subgroups = [row for row in summary.subgroup_calibration if row.rows >= fewest]
    if not subgroups:
        return None
    means = [Estimated(row.observed, row.lower, row.upper) for row in subgroups]
    slopes = [Estimated(row.slope, row.slope_lower, row.slope_upper) for row in subgroups]
    places = int(median(map(decimals, means)))
    rows = [
        [
            row.subgroup,
            number(row.predicted, places),
            with_interval(observed, places),
            "-" if isnan(row.slope) else with_interval(slope, 2),
        ]
        for row, observed, slope in zip(subgroups, means, slopes, strict=True)
    ]
    subject = f"mean {summary.target}" if summary.roles.event is None else "risk"
    if summary.pos_label is not None:
        subject = f"share of {quote(spelling(summary.pos_label))}"
    text = (
        f"Where the predicted {subject} lies outside the interval of the observed one, the model "
        "is off in that subgroup. A slope under 1 means that its predictions are too extreme "
        "there. Small subgroups get no slope."
    )
    header = [_subgroup_heading(summary), "predicted", "observed", "calibration slope"]
    title = f"Calibration by {series(summary.subgroup_columns) or 'subgroup'}"
    return Section(title, table_of_numbers(header, rows), [text])


def _subgroup_heading(summary: ResultSummary) -> str:
    """Several columns name themselves in each row."""
    return summary.subgroup_columns[0] if len(summary.subgroup_columns) == 1 else "subgroup"


def _compute(subject: Subject) -> dict[str, Any]:
    board, subgroups = subject.board, subject.row_names.subgroups
    columns = [subgroup.categories.name for subgroup in subgroups]
    scores, calibration = [], []
    for subgroup in subgroups:
        # A budget is spent on all subgroups together, so the labels tell what it does in each.
        measures = [each for each in board.measures if not isinstance(each, AtTop)]
        scores += subgroup_scores(board, subgroup, measures)
        for name, part, _ in parts_of(board, board.study, subgroup):
            calibration.append(calibration_of_subgroup(part, name))
    return {
        "subgroup_columns": [str(name) for name in columns if name is not None],
        "subgroup_scores": scores,
        "subgroup_calibration": [row for row in calibration if row is not None],
    }


SUBGROUPS = Analysis(
    WHERE_IT_FAILS,
    lambda summary: [by_subgroup(summary), calibration_by_subgroup(summary)],
    _compute,
    tables={"subgroups": subgroups_table},
)
