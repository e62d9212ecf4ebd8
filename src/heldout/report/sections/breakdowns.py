"""The chosen model's scores by class, by subgroup, by period and by split."""

from collections.abc import Iterable, Sequence
from math import isnan
from statistics import median

from heldout.dataset.rare import fewest_to_name
from heldout.dataset.target import spelling
from heldout.digits import Estimated, decimals, metric_name, number, with_interval
from heldout.errors import count, quote, series
from heldout.report.page import Section, TextTable, table_of_numbers
from heldout.summary.result import ResultSummary
from heldout.summary.scores import Score, SubgroupCalibration

CLASS_METRICS = ("sensitivity", "precision", "f1")

Column = dict[str, str]
"""The text of each cell, by the name of its row."""


def by_class(summary: ResultSummary, *, whole: bool) -> Section | None:
    scores = summary.class_scores
    if all(isnan(score.estimate) for score in scores if score.metric == "sensitivity"):
        return None
    named = [(spelling(score.label), score) for score in scores]
    metrics = [*CLASS_METRICS, "roc_auc"] if whole and summary.pos_label is None else CLASS_METRICS
    text = ["These are not corrected for picking the best model."] if summary.expected else []
    return Section("By class", _table("class", _score_columns(named, metrics)), text)


def by_subgroup(summary: ResultSummary) -> Section | None:
    fewest = fewest_to_name(summary.rows)
    scores = [score for score in summary.subgroup_scores if score.rows >= fewest]
    too_small = {score.subgroup for score in summary.subgroup_scores if score.rows < fewest}
    if not scores:
        return None
    familiar = "mae" if summary.task == "regression" else "accuracy"
    metrics = dict.fromkeys([summary.metric, familiar])
    columns = [
        ("rows", {score.subgroup: number(score.rows, 0) for score in scores}),
        *_score_columns([(score.subgroup, score) for score in scores], metrics),
    ]
    if summary.pos_label is not None and summary.subgroup_calibration:
        events = {row.subgroup: number(row.events, 0) for row in summary.subgroup_calibration}
        columns.insert(1, ("events", events))
    title = f"By {series(summary.subgroup_columns) or 'subgroup'}"
    text = [f"Not shown, as too small to be named: {count(len(too_small), 'subgroup')}."]
    return Section(title, _table(_subgroup_heading(summary), columns), text if too_small else [])


def calibration_by_subgroup(summary: ResultSummary) -> Section | None:
    fewest = fewest_to_name(summary.rows)
    subgroups = [row for row in summary.subgroup_calibration if row.rows >= fewest]
    if not subgroups:
        return None
    means = [Estimated(row.observed, row.lower, row.upper) for row in subgroups]
    places = int(median(map(decimals, means)))
    rows = [
        [
            row.subgroup,
            number(row.predicted, places),
            with_interval(observed, places),
            "-" if isnan(row.slope) else with_interval(_slope(row), 2),
        ]
        for row, observed in zip(subgroups, means, strict=True)
    ]
    subject = f"mean {summary.target}"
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


def _slope(row: SubgroupCalibration) -> Estimated:
    return Estimated(row.slope, row.slope_lower, row.slope_upper)


def _subgroup_heading(summary: ResultSummary) -> str:
    """Several columns name themselves in each row."""
    return summary.subgroup_columns[0] if len(summary.subgroup_columns) == 1 else "subgroup"


def by_period(summary: ResultSummary) -> Section | None:
    scores = summary.period_scores
    if not scores:
        return None
    columns = [
        ("rows", {score.period: number(score.rows, 0) for score in scores}),
        *_score_columns([(score.period, score) for score in scores], [summary.metric]),
    ]
    verdicts: Column = {score.period: score.verdict for score in scores if score.verdict}
    if verdicts:
        columns.append(("promise", verdicts))
    return Section("By period", _table("period", columns), figures=["periods"])


def by_fold(summary: ResultSummary) -> Section | None:
    """Give each split's own score. Those of forward splits stand under their periods."""
    if not summary.fold_scores or summary.period_scores:
        return None
    places, columns = decimals(summary.selected), dict[str, Column]()
    for score in summary.fold_scores:
        name = str(score.fold + 1)
        if summary.splits.repeats > 1:
            name = f"{score.repeat + 1}.{name}"
        columns.setdefault(score.model, {})[name] = number(score.estimate, places)
    title = "repeat.fold" if summary.splits.repeats > 1 else "fold"
    text = "Splits share their training rows, so the spread of these scores is not an interval."
    table = _table(title, list(columns.items()))
    return Section(f"The {metric_name(summary.metric)} in each split", table, [text])


def _score_columns(
    named_scores: Sequence[tuple[str, Score]], metrics: Iterable[str]
) -> list[tuple[str, Column]]:
    """One titled column for each metric, with the same number of decimals in all its cells."""
    columns = []
    for metric in metrics:
        scores = {name: score for name, score in named_scores if score.metric == metric}
        if scores:
            places = int(median(decimals(score) for score in scores.values()))
            cells = {name: with_interval(score, places) for name, score in scores.items()}
            columns.append((metric_name(metric), cells))
    return columns


def _table(row_title: str, columns: list[tuple[str, Column]]) -> TextTable:
    _, first_column = columns[0]
    rows = [[name, *(cells.get(name, "-") for _, cells in columns)] for name in first_column]
    return table_of_numbers([row_title, *(title for title, _ in columns)], rows)
