"""The scores within parts of the rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from heldout.analysis.inference.units import FEWEST_TIMES
from heldout.analysis.scoreboard import Row, Scoreboard
from heldout.metrics.measure import Measure
from heldout.predictions import Outcome

PERIODS = 8


def subgroup_scores(
    board: Scoreboard, subgroup: pd.Categorical, measures: list[Measure]
) -> list[Row]:
    """Of the chosen model, which was trained on all subgroups."""
    study, best, rows = board.study, board.best, []
    for code, name in enumerate(subgroup.categories):
        inside = subgroup.codes[study.splits.rows] == code
        if not inside.any():
            continue
        outcome = Outcome(study.outcomes[best].held_out.take(np.flatnonzero(inside)))
        part = replace(study, splits=study.splits.only(inside), outcomes={best: outcome})
        own = Scoreboard(part, board.measure, board.judging)
        size = len(np.unique(part.splits.rows))
        for score in (own.score(best, measure) for measure in measures):
            if study.splits.estimate != "oob":
                score["note"] = score["note"] or "out of bag, with no blending"
            rows.append({"subgroup": name, "rows": size, **score})
    return rows


def period_scores(board: Scoreboard) -> list[Row]:
    """The metric that ranks, in periods of about equal numbers of rows, named by their ends."""
    time, tested = board.study.roles.time, np.unique(board.study.splits.rows)
    if time is None:
        return []
    periods = int(np.clip(len(tested) // 30, 1, PERIODS))
    firsts = np.unique(np.sort(time[tested])[np.arange(periods) * len(tested) // periods])
    period = np.searchsorted(firsts, time, side="right") - 1
    names = [
        " to ".join(
            dict.fromkeys(map(_time_text, (first, time[tested][period[tested] == k].max())))
        )
        for k, first in enumerate(firsts)
    ]
    study = board.study
    if len(np.unique(time[tested])) < FEWEST_TIMES * len(firsts):
        study = replace(study, roles=replace(study.roles, time=None))
    if study.splits.kind == "forward":  # a period's pieces of two splits are no folds
        study = replace(study, splits=replace(study.splits, kind="holdout"))
    best, board = board.best, Scoreboard(study, board.measure, board.judging)
    board.best = best
    rows = subgroup_scores(board, pd.Categorical.from_codes(period, names), [board.measure])
    return [{"period": row.pop("subgroup"), **row} for row in rows]


def _time_text(time: np.generic) -> str:
    return str(
        np.datetime_as_string(time, "auto") if isinstance(time, np.datetime64) else time
    ).replace("T", " ")
