"""Each split by itself: its score, and what its fit chose."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import Struct

from heldout.analyses.analysis import EVALUATIONS, TRUST, WHY, Analysis, Asked, Subject
from heldout.analyses.page import Section, TextColumn, as_details, table_of_columns
from heldout.analyses.scores import ModelSummary
from heldout.analyses.set_up import setting_text
from heldout.digits import decimals, metric_name, number
from heldout.errors import series
from heldout.inference.scoreboard import Scoreboard
from heldout.plain_data import Count, Number, Setting
from heldout.tasks.metrics.measure import Measure

if TYPE_CHECKING:
    from heldout.analyses.summary import EvaluationSummary, ResultSummary

MOST_SPLITS_LISTED = 50

FEATURE = "feature"
"""Stands in the place of a setting's name, for a feature that selection kept."""

MOST_NUMBERS_LISTED = 4


class FoldScore(Struct, frozen=True):
    """One metric of one model on the held-out rows of one split."""

    repeat: Count
    fold: Count
    rows: Count
    model: str
    metric: str
    estimate: Number


def _rows_right(board: Scoreboard) -> list[int]:
    """Count the classes that the chosen model predicts right in each split."""
    cases, splits = board.cases(board.best), board.study.splits
    if not cases.target.n_classes or cases.predicted.pred is None:
        return []
    is_right = cases.pred == cases.target.values
    return np.bincount(splits.split_of_prediction[is_right], minlength=len(splits)).tolist()


def fold_scores(
    board: Scoreboard, models: Iterable[str], measures: Iterable[Measure]
) -> list[FoldScore]:
    """Score each model on each split that it was fitted on. NaN is for an undefined score."""
    splits, models = board.study.splits, list(models)
    places = list(zip(splits.repeat, splits.fold, np.diff(splits.starts), strict=True))
    scores = []
    for measure in measures:
        for model in models:
            if not board.study.outcomes[model].held_out.lacking(measure.needs):
                values = board.as_far_as(model).statistic_of(model, measure).split_scores
                scores += [
                    FoldScore(
                        int(repeat), int(fold), int(rows), model, measure.name, measure.shown(value)
                    )
                    for (repeat, fold, rows), value in zip(places, values, strict=False)
                ]
    return scores


def _compute(subject: Subject) -> dict[str, Any]:
    board = subject.board
    study = board.study
    if not 1 < len(study.splits) <= MOST_SPLITS_LISTED or study.splits.kind == "bootstrap":
        return {}
    baselines = [name for name in study.outcomes if name not in study.candidates]
    scores = fold_scores(board, dict.fromkeys([board.best, *baselines]), [board.measure])
    return {"fold_scores": scores, "right_in_folds": _rows_right(board)}


def by_fold(summary: ResultSummary) -> Section | None:
    """Give each split's own score. Those of forward splits stand under their periods."""
    if not summary.fold_scores or summary.period_scores:
        return None
    places, columns = decimals(summary.selected), dict[str, TextColumn]()
    for score in summary.fold_scores:
        name = str(score.fold + 1)
        if summary.splits.repeats > 1:
            name = f"{score.repeat + 1}.{name}"
        columns.setdefault(score.model, {})[name] = number(score.estimate, places)
    own = zip(
        columns.get(summary.best, ()), summary.right_in_folds, summary.fold_scores, strict=False
    )
    if right := {name: f"{n:,} of {score.rows:,} right" for name, n, score in own}:
        columns[f"rows of {summary.best}"] = right
    title = "repeat.fold" if summary.splits.repeats > 1 else "fold"
    text = "Splits share their training rows, so the spread of these scores is not an interval."
    table = table_of_columns(title, list(columns.items()))
    return Section(f"The {metric_name(summary.metric)} in each split", table, [text])


class Choice(NamedTuple):
    setting: str
    value: Setting
    splits: int
    """How many splits chose this value."""
    share: float


def tally_choices(model: ModelSummary) -> list[Choice]:
    """List the settings by name and then the features, each with its commonest value first."""
    counts: Counter[tuple[str, Setting]] = Counter()
    for fit in model.fits:
        counts.update(fit.settings.items())
        counts.update((FEATURE, name) for name in fit.features)
    choices = [
        Choice(setting, value, times, times / len(model.fits))
        for (setting, value), times in counts.most_common()
    ]
    return sorted(choices, key=lambda choice: (choice.setting == FEATURE, choice.setting))


def choices(summary: EvaluationSummary) -> Section | None:
    tally = tally_choices(summary.model_named(summary.best))
    if not tally:
        return None
    facts = [
        ("features kept" if setting == FEATURE else setting, _values_text(list(values)))
        for setting, values in groupby(tally, key=lambda choice: choice.setting)
    ]
    text = []
    if summary.final_settings:
        final = [f"{name} {setting_text(value)}" for name, value in summary.final_settings.items()]
        text.append(f"Refitted on all rows, it has {series(final, limit=12)}.")
    title = f"What {summary.best} chose (and in how many of the {summary.splits.count:,} splits)"
    return Section(title, facts=facts, text=text)


def _values_text(chosen: list[Choice]) -> str:
    """List one setting's values with their counts, or give the range of many numbers."""
    numbers = [choice.value for choice in chosen if isinstance(choice.value, int | float)]
    if len(numbers) == len(chosen) > MOST_NUMBERS_LISTED:
        values = np.repeat(numbers, [choice.splits for choice in chosen])
        low, median, high = map(setting_text, np.percentile(values, [0, 50, 100]).tolist())
        return f"{low} to {high}, median {median}"
    return series((f"{setting_text(each.value)} ({each.splits})" for each in chosen), limit=12)


def _choices_table(asked: Asked) -> pd.DataFrame:
    tally = tally_choices(asked.summary.model_named(asked.model))
    return pd.DataFrame(tally, columns=Choice._fields)


BY_FOLD = Analysis(
    TRUST,
    lambda summary: as_details(by_fold(summary)),
    _compute,
)
CHOICES = Analysis(
    WHY,
    lambda summary: as_details(choices(summary)),
    tables={"choices": _choices_table},
    verbs=EVALUATIONS,
)
