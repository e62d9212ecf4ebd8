"""A search: every candidate of a grid on inner splits of the training rows."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs
from scipy.stats import rankdata

from heldout.data.dataset import Dataset
from heldout.data.schemes import Holdout
from heldout.data.splits import Splits
from heldout.data.splitting import inner_splits, without_few_groups
from heldout.errors import InputError, check_choice, describe
from heldout.fitting.information import CRITERIA, check_scorable, criterion_of
from heldout.fitting.sweep import Sweep
from heldout.fitting.tuning import Tuning
from heldout.learners.preparation.training import Training
from heldout.learners.settings import Settings, list_settings, richness
from heldout.learners.shared.ridge import LeaveOneOutFit, exact_leave_one_out
from heldout.model.decision import Decision
from heldout.model.model import Blend, Model, Search
from heldout.model.preparation import Options
from heldout.plain_data import AnyValue
from heldout.seeds import draw_seed
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.budget import AtTop, with_budget
from heldout.tasks.metrics.means import RowMean
from heldout.tasks.metrics.measure import Cases, Measure, mean_of_defined
from heldout.tasks.metrics.ranking import ROC_AUC
from heldout.tasks.target import Answer, Predicted, concatenate, joined

if TYPE_CHECKING:
    from heldout.fitting.procedure import Procedure

BATCHES = 10
"""With leave-one-out, so many batches of rows stand in for folds, to give a standard error."""


@dataclass(frozen=True)
class Choice:
    candidate: Procedure
    decision: Decision
    search: Search


def tune(base: Procedure, tuning: Tuning, training: Training, seed: int) -> Choice:
    """Choose the settings of ``base``, and learn the decision that goes with them."""
    check_choice("rule", tuning.rule, ("best", "one_se", *CRITERIA))
    own_seed = draw_seed(tuning.random_state, seed)
    settings = list_settings(tuning.grid, tuning.n_iter, own_seed)
    candidates = [base.with_settings(each) for each in settings]
    if all(candidate.takes_encoded_rows for candidate in candidates):
        data = training.encoded
    else:
        data = training.as_given().renumbered()
    target = data.target.with_options(tuning.pos_label, tuning.costs)
    data = replace(data, target=with_budget(target, tuning.top))
    tuning.check_decision(data.target, base.learner.gives_probabilities)

    if tuning.rule in CRITERIA:
        scores = _by_criterion(candidates, data, tuning)
        search = choose(scores, settings, tuning, sign=-1, shown=float)
    else:
        splits = _inner_splits(tuning, data, own_seed, is_penalty=base.learner.is_penalised)
        single_rows = splits is not None and splits.kind == "leave-one-out"
        measure = find_measure(tuning.metric, data.target, leave_one_out=single_rows)
        scores = [CandidateScore(tuning.fixed_decision()) for _ in candidates]
        if splits is not None:
            answers = _answers(candidates, data, splits, seed)
            scores = score_candidates(len(scores), answers, data, splits, measure, tuning)
        search = choose(scores, settings, tuning, measure.sign, measure.shown)
    return Choice(candidates[search.best], scores[search.best].decision, search)


def leave_each_row_out(candidates: Sequence[Procedure], data: Dataset) -> LeaveOneOutFit | None:
    """Predict each row from all others with no refitting, if all the candidates allow that."""
    for candidate in candidates:
        if candidate.steps is not None or candidate.learner.limits_on(data.target, data.roles):
            return None
    forms = [candidate.learner.shared_form(0, data.target) for candidate in candidates]
    return exact_leave_one_out(forms, data)


def _inner_splits(tuning: Tuning, data: Dataset, seed: int, *, is_penalty: bool) -> Splits | None:
    """None where there is nothing to choose or to learn, or the rows cannot be split."""
    if not tuning.grid and not tuning.learns_decision:
        return None
    if is_penalty and isinstance(tuning.cv, Integral | Holdout):
        data = data if tuning.learns_decision else without_few_groups(data)
    splits = inner_splits(tuning.cv, data, seed)
    if splits is not None and splits.estimate != "oob":
        raise InputError("Tuned scores held-out rows alone. Use Bootstrap(estimate='oob').")
    return splits


def _answers(
    candidates: Sequence[Procedure], data: Dataset, splits: Splits, seed: int
) -> Iterator[tuple[np.ndarray, Sequence[Answer]]]:
    if splits.leaves_each_row_out and (exact := leave_each_row_out(candidates, data)):
        yield np.arange(len(data)), [Predicted(column) for column in exact.held_out.T]
        return
    on_split = Sweep(candidates, seed, data.target).open(data)
    for train, test in splits:
        # Training rows of one class say nothing about any setting, and most models refuse them.
        if np.ptp(data.target.values[train]) > 0:
            yield test, on_split(train, test)


def _by_criterion(
    candidates: Sequence[Procedure], data: Dataset, tuning: Tuning
) -> list[CandidateScore]:
    if tuning.learns_decision:
        raise InputError(
            f"rule={tuning.rule!r} holds no rows out, so it cannot also calibrate or learn "
            "a threshold."
        )
    if not data.task.is_plain:
        raise InputError(
            f"rule={tuning.rule!r} is for plain classes and numbers, and this task is "
            f"{data.task.name}. Leave it out, to choose by held-out scores."
        )
    scores = []
    for candidate in candidates:
        check_scorable(candidate, tuning.rule)
        scores.append(CandidateScore(tuning.fixed_decision()))
        try:
            scores[-1].score = criterion_of(candidate, data, tuning.rule)
        except Exception as error:  # a user's pipeline may raise anything
            scores[-1].failure = describe(error)
    return scores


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
    tuning: Tuning,
) -> list[CandidateScore]:
    """Score the candidates. ``answers`` gives each split's test rows and their predictions.

    Predictions are reduced to scores at once, unless the metric or the decision needs them all.
    """
    candidates = [
        CandidateScore(tuning.fixed_decision(), times_held_out=splits.times_held_out)
        for _ in range(n_candidates)
    ]
    single_rows = splits.kind == "leave-one-out"
    by_split = (isinstance(measure, RowMean | AtTop) or measure is ROC_AUC) and not single_rows
    keeps_predictions = tuning.learns_decision or not by_split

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
            _score_together(candidate, measure, tuning, parts, single_rows)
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
    tuning: Tuning,
    parts: list[Cases],
    single_rows: bool,
) -> None:
    """Learn the decision from the predictions of all splits, and then score them."""
    pooled = Cases(
        joined([part.target for part in parts]),
        concatenate([part.predicted for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )
    if tuning.learns_decision:
        try:
            candidate.decision = tuning.learn_decision(pooled, measure)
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


def choose(
    candidates: Sequence[CandidateScore],
    settings: list[Settings],
    tuning: Tuning,
    sign: int,
    shown: Callable[[float], float],
) -> Search:
    """Choose by the rule. ``sign`` is 1 if greater is better, and ``shown`` takes any root."""
    best = _best(candidates, settings, tuning.rule, sign)
    scores = np.full(len(candidates), np.nan)
    n_splits = max(len(candidate.split_scores) for candidate in candidates)
    split_scores = np.full((len(candidates), n_splits), np.nan)
    for number, candidate in enumerate(candidates):
        if candidate.failure is None:
            scores[number] = shown(candidate.score)
            split_scores[number] = [shown(score) for score in candidate.split_scores]
    return Search(
        candidates=AnyValue(settings),
        best=best,
        scores=scores,
        split_scores=split_scores,
        ranks=rankdata(np.nan_to_num(-sign * scores, nan=np.inf), method="min"),
        failures=[candidate.failure for candidate in candidates],
        options=Options(tuning.options()),
    )


def _best(
    candidates: Sequence[CandidateScore], settings: list[Settings], rule: str, sign: int
) -> int:
    """Ties go to the first. So does the choice where the rows are too few to score any."""
    failures = [candidate.failure for candidate in candidates if candidate.failure is not None]
    if len(failures) == len(candidates):
        raise InputError(f"All {len(candidates)} candidates failed; the first with {failures[0]}")
    if failures:
        warnings.warn(f"Some candidates failed and were skipped: {failures[0]}", stacklevel=2)
    merits = {
        number: np.nan_to_num(sign * candidate.score, nan=-np.inf)
        for number, candidate in enumerate(candidates)
        if candidate.failure is None
    }
    highest = max(merits.values())
    best = next(n for n, merit in merits.items() if np.isclose(merit, highest, rtol=1e-12, atol=0))
    if rule != "one_se" or not candidates[best].split_scores:
        return best
    least = merits[best] - candidates[best].standard_error - 1e-12 * abs(merits[best])
    near = [number for number, merit in merits.items() if merit >= least]
    return min(near, key=lambda number: richness(settings[number]), default=best)


def with_decision(model: Model, decision: Decision, **options: Any) -> Model:
    """Give a fitted model another decision. ``options`` say that in the terms of ``Tuned``."""
    if isinstance(model.predictor, Blend):
        assert model.learned.settings is not None
        settings = AnyValue(model.learned.settings.value | options)
        learned = structs.replace(model.learned, settings=settings)
        return structs.replace(model, decision=decision, learned=learned)
    search = model.search or choose([CandidateScore(decision)], [{}], Tuning(), 1, float)
    search = structs.replace(search, options=Options(search.options.value | options))
    return structs.replace(model, decision=decision, search=search)
