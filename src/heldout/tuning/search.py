"""Scoring each candidate from its predictions on inner splits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError
from heldout.model.decision import Decision
from heldout.splits.splits import Splits
from heldout.tasks.metrics.means import RowMean
from heldout.tasks.metrics.measure import Cases, Measure, mean_of_defined
from heldout.tasks.metrics.ranking import ROC_AUC
from heldout.tasks.target import Answer, Predicted, concatenate
from heldout.tuning.decision import DecisionOptions

BATCHES = 10
"""With leave-one-out, so many batches of rows stand in for folds, to give a standard error."""


@dataclass
class CandidateScore:
    """How one candidate fared. Scores are before any root."""

    decision: Decision
    score: float = np.nan
    split_scores: list[float] = field(default_factory=list)
    failure: str | None = None
    times_held_out: float = 1.0

    @property
    def standard_error(self) -> float:
        """That of the mean of one pass over the rows, since repeats add splits and no evidence."""
        scores = np.array(self.split_scores)
        degrees = max(1, np.count_nonzero(~np.isnan(scores)) / self.times_held_out - 1)
        return float(np.sqrt(mean_of_defined((scores - mean_of_defined(scores)) ** 2) / degrees))


def score_candidates(
    n_candidates: int,
    answers: Iterable[tuple[np.ndarray, Sequence[Answer]]],
    data: Dataset,
    splits: Splits,
    measure: Measure,
    options: DecisionOptions,
) -> list[CandidateScore]:
    """Score the candidates. ``answers`` gives each split's test rows and their predictions.

    Predictions are reduced to scores at once, unless the metric or the decision needs them all.
    """
    candidates = [
        CandidateScore(options.fixed(), times_held_out=splits.times_held_out)
        for _ in range(n_candidates)
    ]
    single_rows = splits.kind == "leave-one-out"
    by_split = (isinstance(measure, RowMean) or measure is ROC_AUC) and not single_rows
    keeps_predictions = options.need_predictions or not by_split

    truths: list[Cases] = []
    kept: list[list[Predicted]] = [[] for _ in candidates]
    for rows, split_answers in answers:
        truths.append(Cases(data.target.take(rows), Predicted(), data.weights[rows]))
        for candidate, own, answer in zip(candidates, kept, split_answers, strict=True):
            if isinstance(answer, str):
                candidate.failure = candidate.failure or answer
            elif keeps_predictions:
                own.append(answer)
            else:
                cases = replace(truths[-1], predicted=answer)
                candidate.split_scores.append(_score(candidate, measure, cases))

    for candidate, own in zip(candidates, kept, strict=True):
        if candidate.failure is None and own:
            parts = [replace(a, predicted=b) for a, b in zip(truths, own, strict=True)]
            _score_together(candidate, measure, options, parts, single_rows)
        if candidate.failure is None and by_split:
            _average_splits(candidate, [truth.weights.sum() for truth in truths])
    return candidates


def _score(candidate: CandidateScore, measure: Measure, cases: Cases) -> float:
    decided = candidate.decision.apply(cases.predicted, cases.target)
    candidate.failure = candidate.failure or decided.lacking(measure.needs)
    return np.nan if candidate.failure else measure.value(replace(cases, predicted=decided))


def _score_together(
    candidate: CandidateScore,
    measure: Measure,
    options: DecisionOptions,
    parts: list[Cases],
    single_rows: bool,
) -> None:
    """Learn the decision from the predictions of all splits, and then score them."""
    pooled = Cases(
        replace(parts[0].target, values=np.concatenate([part.target.values for part in parts])),
        concatenate([part.predicted for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )
    if options.need_predictions:
        try:
            candidate.decision = options.learn(pooled, measure)
        except InputError as error:
            candidate.failure = str(error)
            return
    candidate.score = _score(candidate, measure, pooled)
    if single_rows:
        parts = [pooled.take(slice(k, None, BATCHES)) for k in range(min(BATCHES, len(pooled)))]
    candidate.split_scores = [_score(candidate, measure, part) for part in parts]


def _average_splits(candidate: CandidateScore, split_weights: list[float]) -> None:
    scores = np.array(candidate.split_scores)
    defined = ~np.isnan(scores)
    if defined.any():
        weights = np.array(split_weights)[defined]
        candidate.score = float(np.average(scores[defined], weights=weights))
