"""The chosen model's scores within parts of the rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from heldout.analysis.inference.units import FEWEST_TIMES
from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.tables.calibration import calibration_of_subgroup
from heldout.metrics.measure import Measure
from heldout.predictions import Study
from heldout.summary.scores import PeriodScore, Score, SubgroupCalibration, SubgroupScore
from heldout.tables.zones import in_zone, offset_names, times_of

MOST_PERIODS = 8
FEWEST_ROWS_PER_PERIOD = 30


def subgroup_scores(
    board: Scoreboard, subgroup: pd.Categorical, measures: list[Measure]
) -> list[SubgroupScore]:
    """Score the chosen model, which was trained on all subgroups, within each."""
    return [
        SubgroupScore(**structs.asdict(score), subgroup=name, rows=n_rows)
        for name, n_rows, score in _scores_by_part(board, board.study, subgroup, measures)
    ]


def subgroup_calibration(board: Scoreboard, subgroup: pd.Categorical) -> list[SubgroupCalibration]:
    """Say for each subgroup whether the chosen model predicts too much there, or too little."""
    parts = _parts(board, board.study, subgroup)
    rows = [calibration_of_subgroup(part, name) for name, part, _ in parts]
    return [row for row in rows if row is not None]


def period_scores(board: Scoreboard) -> list[PeriodScore]:
    """Score the chosen model by the metric that ranks, in periods of about equally many rows."""
    study, time = board.study, board.study.roles.time
    if time is None:
        return []
    tested_times = time[study.splits.tested]
    period = period_of_row(time, tested_times, study.roles.zone)
    if len(np.unique(tested_times)) < FEWEST_TIMES * len(period.categories):
        study = replace(study, roles=replace(study.roles, time=None))
    if study.splits.kind == "forward":
        # A period may hold pieces of two splits, and those are not folds.
        study = replace(study, splits=replace(study.splits, kind="holdout"))
    return [
        PeriodScore(**structs.asdict(score), period=name, rows=n_rows)
        for name, n_rows, score in _scores_by_part(board, study, period, [board.measure])
    ]


def _scores_by_part(
    board: Scoreboard, study: Study, part_of_row: pd.Categorical, measures: list[Measure]
) -> Iterator[tuple[str, int, Score]]:
    """Yield a part's name, its number of rows and a score, for each part and each metric."""
    for name, part, is_one_group in _parts(board, study, part_of_row):
        for measure in measures:
            score = part.score(board.best, measure)
            if is_one_group and not score.note:
                score = structs.replace(score, note="the interval is for this group's rows alone")
            if study.splits.estimate != "oob" and not score.note:
                score = structs.replace(score, note="out of bag, with no blending")
            yield name, len(part.study.splits.tested), score


def _parts(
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


def period_of_row(time: np.ndarray, tested_times: np.ndarray, zone: str | None) -> pd.Categorical:
    """Return the period of each row, named by its first and last tested times."""
    ordered = np.sort(tested_times)
    n_periods = int(np.clip(len(ordered) // FEWEST_ROWS_PER_PERIOD, 1, MOST_PERIODS))
    firsts = np.unique(ordered[np.arange(n_periods) * len(ordered) // n_periods])
    lasts = np.append(ordered[np.searchsorted(ordered, firsts[1:]) - 1], ordered[-1])
    names = [_period_name(first, last, zone) for first, last in zip(firsts, lasts, strict=True)]
    return pd.Categorical.from_codes(np.searchsorted(firsts, time, side="right") - 1, names)


def _period_name(first: np.generic, last: np.generic, zone: str | None) -> str:
    if first == last:
        return _time_text(first, zone)
    return f"{_time_text(first, zone)} to {_time_text(last, zone)}"


def _time_text(time: np.generic, zone: str | None) -> str:
    """Return a number, a local date, or a local time with its offset."""
    if not isinstance(time, np.datetime64):
        return str(time)
    if zone is None:
        return np.datetime_as_string(time, "auto").replace("T", " ")
    local = times_of(pd.Series(in_zone(np.array([time]), zone)))
    text = _time_text(local["clock"][0], None)
    return text + offset_names(local)[0] if ":" in text else text
