"""All that a check may look at, and the trials by which it confirms a suspicion."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from heldout.analyses.checks.findings import Finding, Refit, Severity
from heldout.analyses.checks.survey import Series, Survey, series_of
from heldout.analyses.periods import PeriodScore
from heldout.data.dataset import Dataset, Source
from heldout.data.profile import Profile
from heldout.data.schemes import Holdout
from heldout.data.splits import Pair, Splits, from_pairs
from heldout.data.splitting import inner_splits
from heldout.digits import decimals, metric_name, number, with_interval
from heldout.errors import count
from heldout.fitting.blending import AnyProcedure
from heldout.fitting.crossfit import crossfit
from heldout.fitting.runner import Runner
from heldout.inference.baseline import baseline_outcomes
from heldout.inference.comparison import clearly_better
from heldout.inference.differences import difference
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.scores import Promise, Score
from heldout.inference.study import Outcome, Study
from heldout.learners.base import LARGE_TABLE, TINY_TABLE
from heldout.model.model import Model

MOST_ROWS_NAMED = 100
TRIAL_FOLDS = 5
TRIAL_ROWS = 1_000
"""A trial takes no further split once it has this many held-out rows."""

LEAST_CHANGE = 0.1
"""As a share of the better score's distance from a perfect one: RMSE 10 to 11, AUC 0.80 to 0.78."""
LEAST_POINTS = 0.01
"""For a metric between fixed bounds, where near the top even a doubled distance is slight."""


@dataclass(frozen=True, eq=False)
class Evidence:
    survey: Survey
    source: Source
    board: Scoreboard | None = None
    """None where only the data is checked."""
    procedures: Mapping[str, AnyProcedure] = field(default_factory=dict)
    runner: Runner = field(default_factory=Runner)
    model: Model | None = None
    """The chosen model, fitted on all rows, where the verb has fitted it."""
    season: int = 1
    """Of a forecast, in periods."""

    @property
    def data(self) -> Dataset:
        return self.survey.data

    @cached_property
    def series(self) -> Series | None:
        return series_of(self.survey)

    @property
    def chosen(self) -> AnyProcedure | None:
        """The procedure of the chosen model; None if there is none to refit."""
        return None if self.board is None else self.procedures.get(self.board.best)

    @cached_property
    def settled(self) -> AnyProcedure | None:
        """The same with the settings that its search chose, which is much quicker to refit."""
        chosen = self.chosen
        if chosen is None or self.model is None or not chosen.searches:
            return chosen
        return chosen.settled_as(self.model)

    @cached_property
    def trial_splits(self) -> list[Pair]:
        """The first few of the run's splits. Those of leave-one-out are merged into folds."""
        assert self.board is not None
        splits = self.board.study.splits
        pairs = []
        for j in np.flatnonzero(splits.repeat == 0)[:TRIAL_FOLDS]:
            if splits.kind == "leave-one-out":
                test = splits.rows[splits.split_of_prediction % TRIAL_FOLDS == j]
                pairs.append((np.setdiff1d(np.arange(splits.n_rows), test), test))
            else:
                pairs.append((splits.train(j), splits.test(j)))
            if sum(len(test) for _, test in pairs) >= TRIAL_ROWS:
                break
        return pairs

    def trial(
        self, procedures: Mapping[str, AnyProcedure], pairs: Iterable[Pair]
    ) -> Scoreboard | None:
        """Fit procedures on some splits, and set them beside the chosen model on the same rows.

        That is not fitted again: it has the first prediction that the run made for each row.
        Returns None if the run predicted none of the rows, or no split has any to train on.
        """
        assert self.board is not None
        study = self.board.study
        predicted_rows, first_prediction = np.unique(study.splits.rows, return_index=True)
        pairs = [(train, test[np.isin(test, predicted_rows)]) for train, test in pairs]
        pairs = [(train, test) for train, test in pairs if len(train) and len(test)]
        if not pairs:
            return None
        splits = from_pairs("holdout", "a trial", len(self.data), pairs, [0] * len(pairs))
        if len(pairs) > 1:
            splits = replace(splits, kind="forward" if study.splits.kind == "forward" else "folds")
        places = first_prediction[np.searchsorted(predicted_rows, splits.rows)]
        own = Outcome(study.outcomes[self.board.best].held_out.take(places))
        return self._scoreboard(procedures, self.data, splits, {self.board.best: own})

    def retried(
        self, finding: Finding, how: str, pairs: Iterable[Pair], otherwise: str
    ) -> Finding | None:
        """Refit the chosen model on these splits, and add the outcome. None if there is no score.

        A clear loss is a warning, and an error if it takes the score out of the run's interval.
        ``otherwise`` says how the run itself was scored, and may name the trial's ``{rows}``.
        """
        if self.board is None or self.settled is None:
            return None
        trial, best = self.trial({how: self.settled}, pairs), self.board.best
        if trial is None or trial.statistic(how).undefined:
            return None
        otherwise = otherwise.format(rows=count(len(trial.study.splits.rows), "row"))
        message = f"{finding.message} {how}, {best} scores {against_text(trial, how, best)}"
        if not _surely_better(trial, best, how):
            return replace(finding, message=f"{message} {otherwise}: no clear loss.")
        refit = refuting(self.board, trial, how, how)
        severity: Severity = "error" if refit else "warning"
        return replace(finding, severity=severity, message=f"{message} {otherwise}.", refit=refit)

    def refitted(self, data: Dataset) -> Scoreboard:
        """Score the chosen model afresh, on the same rows with other roles."""
        assert self.board is not None
        assert self.settled is not None
        own = self.board.study.splits
        # A run that held out only some of many rows, as under a time limit, had no time for more.
        was_hurried = own.kind in ("folds", "holdout") and TINY_TABLE < len(own.tested) < own.n_rows
        cv = Holdout(1 / TRIAL_FOLDS) if was_hurried or len(data) > LARGE_TABLE else TRIAL_FOLDS
        splits = inner_splits(cv, data, self.board.judging.seed)
        assert splits is not None
        return self._scoreboard({self.board.best: self.settled}, data, splits, {})

    def _scoreboard(
        self,
        procedures: Mapping[str, AnyProcedure],
        data: Dataset,
        splits: Splits,
        known: dict[str, Outcome],
    ) -> Scoreboard:
        assert self.board is not None
        judging = self.board.judging
        outcomes = known | crossfit(procedures, data, splits, judging.seed, self.runner)
        baselines = baseline_outcomes(data, splits, self.board.measure)
        study = Study(data.target, data.roles, splits, outcomes | baselines)
        return Scoreboard(study, self.board.measure, judging)


@dataclass(frozen=True, eq=False)
class BesideTraining:
    data: Dataset
    source: Source
    profile: Profile
    """Of the rows that the model was trained on."""


@dataclass(frozen=True, eq=False)
class NewRows(BesideTraining):
    uses: int
    """The distinct models that have been scored on these rows, this one included."""
    promise: Promise
    periods: list[PeriodScore]
    sensitivity: tuple[float, Score] | None
    """That which the threshold was tuned for, and that on these rows."""


def row_names(index: pd.Index, rows: np.ndarray) -> tuple[Any, ...]:
    """Name the first of the rows at these positions, for a finding."""
    return tuple(index[rows[:MOST_ROWS_NAMED]].tolist())


def rescored(board: Scoreboard, **changes: Any) -> Scoreboard:
    """Return the scoreboard of the same study, with some of its fields changed."""
    return Scoreboard(replace(board.study, **changes), board.measure, board.judging)


def score_text(board: Scoreboard, model: str) -> str:
    """Such as ``ROC AUC 0.79 (0.75 to 0.83)``."""
    return f"{metric_name(board.measure.name)} {with_interval(board.score(model, board.measure))}"


def training_text(board: Scoreboard, model: str) -> str:
    """The model's score on its training rows, to as many places as ``score_text`` gives."""
    score = board.score(model, board.measure)
    return number(score.train, decimals(score))


def against_text(board: Scoreboard, model: str, other: str) -> str:
    """Such as ``ROC AUC 0.79 (0.75 to 0.83), against 0.86``."""
    places = decimals(board.score(model, board.measure))
    return f"{score_text(board, model)}, against {number(shown_score(board, other), places)}"


def matters(board: Scoreboard, better: float, worse: float, share: float = LEAST_CHANGE) -> bool:
    """Say whether the second of two scores, as users see them, is worse by enough to matter."""
    measure = board.measure
    perfect = measure.perfect(board.study.target)
    least = share * abs(perfect - better if np.isfinite(perfect) else better)
    if measure.bounds(board.study.target)[1] == 1:
        least = max(least, LEAST_POINTS)
    return bool(measure.sign * (better - worse) > least)


def lies_beyond(board: Scoreboard, worse: float, lower: float, upper: float) -> bool:
    """Say whether a score is worse than all of an interval."""
    return worse < lower if board.measure.greater_is_better else worse > upper


def _surely_better(board: Scoreboard, model: str, than: str) -> bool:
    """Say whether a model leads by enough to matter, and so surely that an alarm may rest on it."""
    if not leads(board, model, than):
        return False
    lead = difference(board.statistic(model), board.statistic(than), board.level, plain=False)
    if lead.p_value < 0.05:
        return True
    # A few wild errors make the paired test powerless, but leave the two intervals apart.
    leader, other = board.score(model, board.measure), board.score(than, board.measure)
    return leader.lower > other.upper or leader.upper < other.lower


def does_better(board: Scoreboard, model: str, than: str) -> bool:
    """Say whether a model's lead is good enough to advise it, which takes less than an alarm.

    Where errors have no bound, a few wild ones make a paired test powerless, however large the
    lead. There it is enough that the other's score lies beyond the interval of the leader.
    """
    if clearly_better(board, model, than):
        return True
    is_bounded = np.isfinite(board.measure.bounds(board.study.target)).all()
    if is_bounded or not leads(board, model, than):
        return False
    leader = board.score(model, board.measure)
    return lies_beyond(board, shown_score(board, than), leader.lower, leader.upper)


def shown_score(board: Scoreboard, model: str) -> float:
    """Return the model's score as users see it, without the cost of an interval."""
    return board.measure.shown(board.statistic(model).estimate)


def leads(board: Scoreboard, model: str, than: str) -> bool:
    """Say whether a model's estimate is better by enough to matter, chance or not."""
    return matters(board, shown_score(board, model), shown_score(board, than))


def refuting(board: Scoreboard, trial: Scoreboard, model: str, how: str) -> Refit | None:
    """Return a trial's score if it shows the run's own to be wrong: it is beyond that interval."""
    score, promised = trial.score(model, trial.measure), board.selected
    if not lies_beyond(board, score.estimate, promised.lower, promised.upper):
        return None
    if not matters(board, promised.estimate, score.estimate):
        return None
    return Refit(how, score.estimate, score.lower, score.upper)
