"""Scoring each candidate on inner splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError
from heldout.metrics.means import RowMean
from heldout.metrics.measure import Cases, Measure, mean_of_defined
from heldout.metrics.ranking import ROC_AUC
from heldout.models.shared.family import Answer
from heldout.models.shared.linear import exact_leave_one_out
from heldout.models.shared.sweep import Sweep
from heldout.models.tuning.decision import Decision, Wishes
from heldout.predictions import Predicted, concatenate
from heldout.splits.splits import Splits


@dataclass
class Trial:
    """How one candidate fared. Scores are before any root."""

    decision: Decision
    score: float = np.nan
    split_scores: list[float] = field(default_factory=list)
    failure: str | None = None
    kept: list[Predicted] = field(default_factory=list)
    times_held_out: float = 1.0


def search(
    candidates: Sequence[Any], data: Dataset, splits: Splits, measure: Measure, wishes: Wishes
) -> list[Trial]:
    """Predictions are reduced to scores at once, unless the metric or the decision needs them
    all."""
    times = splits.times_held_out
    trials = [Trial(wishes.fixed(), times_held_out=times) for _ in candidates]
    single_rows = splits.kind == "leave-one-out"
    averages = isinstance(measure, RowMean) or measure is ROC_AUC
    keep = wishes.need_predictions or single_rows or not averages
    parts: list[Cases] = []
    for rows, answers in _answers(candidates, data, splits):
        parts.append(Cases(data.target.take(rows), Predicted(), data.weights[rows]))
        for trial, answer in zip(trials, answers, strict=True):
            if isinstance(answer, str):
                trial.failure = trial.failure or answer
            elif keep:
                trial.kept.append(answer)
            else:
                trial.split_scores.append(_score(trial, measure, parts[-1], answer))
    for trial in trials:
        if trial.failure is None and keep and parts:
            _score_kept(trial, measure, wishes, parts, single_rows)
        if trial.failure is None and averages and not single_rows:
            scores, sizes = np.array(trial.split_scores), np.array([p.weights.sum() for p in parts])
            if (defined := ~np.isnan(scores)).any():
                trial.score = float(np.average(scores[defined], weights=sizes[defined]))
    return trials


def _answers(
    candidates: Sequence[Any], data: Dataset, splits: Splits
) -> Iterator[tuple[np.ndarray, Sequence[Answer]]]:
    if splits.leaves_each_row_out and (exact := exact_leave_one_out(candidates, data)):
        yield np.arange(len(data)), [Predicted(column) for column in exact[0].T]
        return
    on_split = Sweep(candidates).open(data)
    for train, test in splits:
        # Training rows of one class say nothing about any setting, and most models refuse them.
        if np.ptp(data.target.values[train]) > 0:
            yield test, on_split(train, test)


def _score(trial: Trial, measure: Measure, truth: Cases, said: Predicted) -> float:
    said = trial.decision.apply(said, truth.target)
    trial.failure = trial.failure or said.lacking(measure.needs)
    return np.nan if trial.failure else measure.value(Cases(truth.target, said, truth.weights))


def _score_kept(
    trial: Trial, measure: Measure, wishes: Wishes, parts: list[Cases], single_rows: bool
) -> None:
    target = replace(parts[0].target, values=np.concatenate([part.target.values for part in parts]))
    pooled = Cases(
        target, concatenate(trial.kept), np.concatenate([part.weights for part in parts])
    )
    if wishes.need_predictions:
        try:
            trial.decision = wishes.learn(pooled, measure)
        except InputError as error:
            trial.failure = str(error)
            return
    trial.score = _score(trial, measure, pooled, pooled.predicted)
    if single_rows:  # ten batches of rows stand in for folds, to give a standard error
        parts = [pooled.take(slice(k, None, 10)) for k in range(min(10, len(pooled)))]
        trial.kept = [part.predicted for part in parts]
    trial.split_scores = [
        _score(trial, measure, *pair) for pair in zip(parts, trial.kept, strict=True)
    ]
    trial.kept = []


def standard_error(trial: Trial) -> float:
    """Of the mean of one pass over the rows: repeats add splits, and no evidence."""
    scores = np.array(trial.split_scores)
    degrees = max(1, np.count_nonzero(~np.isnan(scores)) / trial.times_held_out - 1)
    return float(np.sqrt(mean_of_defined((scores - mean_of_defined(scores)) ** 2) / degrees))
