"""Permutation importance: what the held-out score loses when one column is shuffled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.analysis.inference.differences import difference
from heldout.analysis.scoreboard import Scoreboard
from heldout.dataset.cells import named_columns
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import take_rows
from heldout.engine.jobs import Fit
from heldout.engine.runner import Runner
from heldout.errors import InputError
from heldout.fitting.estimators import seed_for
from heldout.fitting.predict import predict
from heldout.predictions import Outcome, Predicted, concatenate
from heldout.summary.diagnosis import Importance

MOST_COLUMNS = 500


@dataclass(frozen=True, eq=False)
class ShuffledColumns(Fit):
    """Predicts once for each column, with its cells drawn from the training rows."""

    def ask(self, fitted: Any, data: Dataset) -> list[Predicted]:
        rng, rows, said = np.random.default_rng(self.seed), take_rows(data.X, self.asked), []
        for j in range(rows.shape[1]):
            donors, changed = rng.choice(self.train, len(self.asked)), rows.copy()
            if isinstance(rows, pd.DataFrame):
                changed.isetitem(j, data.X.iloc[donors, j].array)
            else:
                changed[:, j] = data.X[donors, j]
            said.append(predict(fitted, changed, data.target))
        return said


def check_shuffleable(data: Dataset) -> None:
    if sparse.issparse(data.X) or data.X.shape[1] > MOST_COLUMNS:
        raise InputError(f"Importance takes a dense table of at most {MOST_COLUMNS} columns.")


def importances(model: Any, board: Scoreboard, data: Dataset, runner: Runner) -> list[Importance]:
    """Breiman (2001), with the interval of a paired difference. The largest comes first."""
    name, splits, seed = board.best, board.study.splits, board.judging.seed
    jobs = (
        ShuffledColumns(name, j, model, seed_for(seed, name, j), *pair)
        for j, pair in enumerate(splits)
    )
    pieces = runner.run(jobs, len(splits), data)[name]
    if pieces[0].failure is not None:
        raise InputError(f"The model failed on shuffled columns: {pieces[0].failure}")
    rows = []
    for j, column in enumerate(named_columns(data.X)):
        outcome = Outcome(concatenate([piece.predictions[j] for piece in pieces]))
        shuffled = Scoreboard(
            replace(board.study, outcomes={name: outcome}), board.measure, board.judging
        )
        shuffled.units = board.units  # so that both scores are of the same bootstrap draws
        first, second = (board.statistic(name), shuffled.statistic(name))[:: board.measure.sign]
        lost = difference(first, second, board.level, plain=False)
        rows.append(Importance(column, lost.estimate, lost.lower, lost.upper))
    return sorted(rows, key=lambda row: -row.estimate)
