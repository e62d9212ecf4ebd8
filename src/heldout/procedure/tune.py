"""A search: every candidate of a grid on inner splits of the training rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError, check_choice, describe
from heldout.learners.shared.ridge import LeaveOneOutFit, exact_leave_one_out
from heldout.model.decision import Decision
from heldout.model.search import Search
from heldout.preparation.training import Training
from heldout.procedure.information import CRITERIA, check_scorable, criterion_of
from heldout.procedure.sweep import Sweep
from heldout.seeds import draw_seed
from heldout.splits.choose import inner_splits, without_few_groups
from heldout.splits.schemes import Holdout
from heldout.splits.splits import Splits
from heldout.tasks.catalogue import find_measure
from heldout.tasks.target import Answer, Predicted
from heldout.tuning.choice import choose
from heldout.tuning.grid import list_settings
from heldout.tuning.options import Tuning
from heldout.tuning.search import CandidateScore, score_candidates

if TYPE_CHECKING:
    from heldout.procedure.procedure import Procedure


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
    data = replace(data, target=data.target.with_options(tuning.pos_label, tuning.costs))
    tuning.decision.check(data.target, base.learner.gives_probabilities)

    if tuning.rule in CRITERIA:
        scores = _by_criterion(candidates, data, tuning)
        search = choose(scores, settings, tuning, sign=-1, shown=float)
    else:
        splits = _inner_splits(tuning, data, own_seed, is_penalty=base.learner.is_penalised)
        single_rows = splits is not None and splits.kind == "leave-one-out"
        measure = find_measure(tuning.metric, data.target, leave_one_out=single_rows)
        scores = [CandidateScore(tuning.decision.fixed()) for _ in candidates]
        if splits is not None:
            answers = _answers(candidates, data, splits, seed)
            scores = score_candidates(len(scores), answers, data, splits, measure, tuning.decision)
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
    if not tuning.grid and not tuning.decision.need_predictions:
        return None
    if is_penalty and isinstance(tuning.cv, Integral | Holdout):
        data = data if tuning.decision.need_predictions else without_few_groups(data)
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
    if tuning.decision.need_predictions:
        raise InputError(
            f"rule={tuning.rule!r} holds no rows out, so it cannot also calibrate or learn "
            "a threshold."
        )
    scores = []
    for candidate in candidates:
        check_scorable(candidate, tuning.rule)
        scores.append(CandidateScore(tuning.decision.fixed()))
        try:
            scores[-1].score = criterion_of(candidate, data, tuning.rule)
        except Exception as error:  # a user's pipeline may raise anything
            scores[-1].failure = describe(error)
    return scores
