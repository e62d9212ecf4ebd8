"""All that a check may look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from heldout.analysis.baseline import baseline_outcomes
from heldout.analysis.scoreboard import Scoreboard
from heldout.checks.survey import Survey
from heldout.dataset.dataset import Dataset, Source
from heldout.digits import decimals, metric_name, number, with_interval
from heldout.engine.crossfit import crossfit
from heldout.engine.runner import Runner
from heldout.learners.base import LARGE_TABLE
from heldout.predictions import Study
from heldout.procedure.procedure import Procedure
from heldout.splits.choose import inner_splits
from heldout.splits.schemes import Holdout
from heldout.summary.findings import MOST_ROWS


@dataclass(frozen=True, eq=False)
class Evidence:
    survey: Survey
    source: Source
    board: Scoreboard | None = None
    """None where only the data is checked."""
    procedures: Mapping[str, Procedure] = field(default_factory=dict)
    runner: Runner = field(default_factory=Runner)

    @property
    def data(self) -> Dataset:
        return self.survey.data

    @property
    def chosen(self) -> Procedure | None:
        """The procedure of the chosen model; None if there is none to refit."""
        return None if self.board is None else self.procedures.get(self.board.best)

    def row_names(self, rows: np.ndarray) -> tuple[Any, ...]:
        return tuple(self.source.index[rows[:MOST_ROWS]].tolist())

    def refitted(
        self, procedures: Mapping[str, Procedure], data: Dataset | None = None
    ) -> Scoreboard:
        """A quick trial, to confirm a suspicion."""
        assert self.board is not None
        data, judging = data or self.data, self.board.judging
        splits = inner_splits(5 if len(data) <= LARGE_TABLE else Holdout(0.2), data, judging.seed)
        assert splits is not None
        outcomes = crossfit(procedures, data, splits, judging.seed, self.runner)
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
