"""All that a check may look at, and the quick trials by which it confirms a suspicion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from heldout.analysis.baseline import baseline_outcomes
from heldout.checks.change import shown_score
from heldout.checks.series import Series, series_of
from heldout.checks.survey import Survey
from heldout.dataset.dataset import Dataset, Source
from heldout.digits import decimals, metric_name, number, with_interval
from heldout.engine.crossfit import crossfit
from heldout.engine.runner import Runner
from heldout.inference.scoreboard import Scoreboard
from heldout.learners.base import LARGE_TABLE
from heldout.model.model import Model
from heldout.predictions import Outcome, Study
from heldout.procedure.blending import AnyProcedure
from heldout.splits.choose import inner_splits
from heldout.splits.schemes import Holdout
from heldout.splits.splits import Pair, Splits, from_pairs
from heldout.summary.findings import MOST_ROWS

TRIAL_FOLDS = 5
TRIAL_ROWS = 1_000
"""A trial takes no further split once it has this many held-out rows."""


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

    def row_names(self, rows: np.ndarray) -> tuple[Any, ...]:
        return tuple(self.source.index[rows[:MOST_ROWS]].tolist())

    def trial(
        self, procedures: Mapping[str, AnyProcedure], pairs: Sequence[Pair]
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

    def refitted(self, data: Dataset) -> Scoreboard:
        """Score the chosen model afresh, on the same rows with other roles."""
        assert self.board is not None
        assert self.settled is not None
        cv = TRIAL_FOLDS if len(data) <= LARGE_TABLE else Holdout(1 / TRIAL_FOLDS)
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
