"""What the chosen model adds to a score that is already in use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct

from heldout.analyses.analysis import EVALUATIONS, HOW_GOOD, Analysis, Asked, Subject, frame_of
from heldout.analyses.page import Section, table_of_numbers
from heldout.analyses.set_up import interval_heading
from heldout.digits import Estimated, decimals, metric_name, number, span
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.two_runs import corrected_difference
from heldout.plain_data import Number
from heldout.tasks.metrics.budget import priorities
from heldout.tasks.metrics.measure import Cases, Draws, Measure, ratio
from heldout.tasks.target import Needs, Target

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

THRESHOLDS_OF_RISK = (0.05, 0.1, 0.2, 0.3, 0.5)


class Added(Struct, frozen=True):
    """The chosen model's score minus an existing one's, corrected for the choice."""

    against: str
    metric: str
    existing: Number
    difference: Number
    lower: Number
    upper: Number
    within_groups: bool = False
    """Whether both rank only the rows that were held out together."""


@dataclass(frozen=True)
class NetBenefit(Measure):
    """Hits less false alarms times the odds of a threshold (Vickers and Elkin, 2006)."""

    threshold: float
    needs: Needs

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"net benefit at {self.threshold}"

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        hits, odds = cases.task.hits(cases.weights), self.threshold / (1 - self.threshold)
        is_treated = priorities(cases) >= self.threshold
        return is_treated * (hits - odds * (1 - hits)), np.ones(len(cases))

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        return ratio(*draws.total(unit, *(cases.weights * part for part in self.fraction(cases))))

    def bounds(self, target: Target) -> tuple[float, float]:
        return -self.threshold / (1 - self.threshold), 1.0

    def why_undefined(self, cases: Cases) -> str:
        return "the risk by the horizon cannot be told"


def _measures(board: Scoreboard) -> Iterator[Measure]:
    yield from board.measures
    task = board.study.target.task
    if task.metrics_at_top and task.hits_are_rows:
        needs: Needs = "proba" if "proba" in task.predicts else "pred"
        yield from (NetBenefit(threshold, needs) for threshold in THRESHOLDS_OF_RISK)


def _compute(subject: Subject) -> dict[str, Any]:
    board, found = subject.board, []
    for name in (each for each in (*board.study.given, *subject.frozen) if each != board.best):
        shared = board.as_far_as(name)
        for measure in _measures(board):
            own, existing = (shared.statistic_of(each, measure) for each in (board.best, name))
            if within := own.is_tilted and shared.study.roles.declared_groups is not None:
                own, existing = own.within_splits(), existing.within_splits()
            if own.undefined or existing.undefined:
                continue
            optimism = measure.shown(board.statistic_of(board.best, measure).estimate)
            optimism -= board.expected(measure).estimate
            gap = corrected_difference(own, existing, (optimism, 0.0), board.level)
            ends = gap.estimate, gap.lower, gap.upper
            score = measure.shown(existing.estimate)
            found.append(Added(name, measure.name, score, *ends, within_groups=within))
    return {"added": found}


def _gain(row: Added) -> tuple[str, str, int]:
    places = decimals(Estimated(row.difference, row.lower, row.upper))
    return number(row.difference, places, signed=True), span(row, places, signed=True), places


def added_in_words(summary: ResultSummary) -> Iterator[str]:
    for row in summary.added:
        if row.metric == summary.metric:
            change, ends, places = _gain(row)
            where = "within the held-out groups" if row.within_groups else "on the same rows"
            yield (
                f"{row.against} scores {metric_name(row.metric)} {number(row.existing, places)} "
                f"{where}, and {summary.best} changes that by {change} ({ends})."
            )


def added(summary: ResultSummary, *, whole: bool) -> Iterator[Section]:
    task = summary.bound_task
    wanted = {summary.metric, task.squared_error.name, *task.key_metrics[:3]}
    for name in dict.fromkeys(row.against for row in summary.added):
        rows, has_benefit = [], False
        for row in summary.added:
            is_benefit = row.metric.startswith("net benefit")
            if row.against == name and (whole or is_benefit or row.metric in wanted):
                change, ends, places = _gain(row)
                title = metric_name(row.metric) + " within groups" * row.within_groups
                rows.append([title, number(row.existing, places), change, ends])
                has_benefit |= is_benefit
        table = table_of_numbers(["metric", name, "change", interval_heading(summary)], rows)
        text = "A net benefit of 0.01 is one more hit in 100 rows, with no more false alarms."
        yield Section(f"What {summary.best} adds to {name}", table, [text] * has_benefit)


def _table(asked: Asked) -> pd.DataFrame:
    if asked.model != asked.summary.best or not asked.summary.added:
        raise asked.refusal(
            "it takes the chosen model of a run with --given (given=) or a frozen model"
        )
    columns = list(Added.__struct_fields__)
    return frame_of(asked.summary.added, columns, columns[2:-1])


ADDED = Analysis(
    HOW_GOOD,
    lambda summary: added(summary, whole=True),
    _compute,
    tables={"added": _table},
    verbs=EVALUATIONS,
)
