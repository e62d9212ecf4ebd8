"""Permutation importance: what the held-out score loses when one column is shuffled."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.analysis.inference.differences import difference
from heldout.analysis.scoreboard import Scoreboard
from heldout.dataset.cells import named_columns
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import take_rows
from heldout.engine.fits import Fit
from heldout.engine.runner import Runner
from heldout.errors import InputError
from heldout.model.model import Model
from heldout.predictions import Outcome, Predicted, concatenate
from heldout.procedure.procedure import Procedure
from heldout.seeds import seed_for
from heldout.summary.diagnosis import Importance

MOST_COLUMNS = 500


@dataclass(frozen=True, eq=False)
class ShuffledColumns(Fit):
    """Predicts once for each column, with its cells drawn from the training rows."""

    def predict(self, model: Model, data: Dataset) -> list[Predicted]:
        if model.schema is None:
            data = data.as_given()
        rng, rows = np.random.default_rng(self.seed), take_rows(data.X, self.test)
        by_column = []
        for j in range(rows.shape[1]):
            donors, changed = rng.choice(self.train, len(self.test)), rows.copy()
            if isinstance(rows, pd.DataFrame):
                changed.isetitem(j, data.X.iloc[donors, j].array)
            else:
                changed[:, j] = data.X[donors, j]
            by_column.append(model.predict(changed, data.target))
        return by_column


def check_shuffleable(data: Dataset) -> None:
    if sparse.issparse(data.X) or data.X.shape[1] > MOST_COLUMNS:
        raise InputError(f"Importance takes a dense table of at most {MOST_COLUMNS} columns.")


def importances(
    procedure: Procedure, board: Scoreboard, data: Dataset, runner: Runner
) -> list[Importance]:
    """Return Breiman's (2001) importances, the largest first, with paired intervals."""
    name, splits, seed = board.best, board.study.splits, board.judging.seed
    jobs = (
        ShuffledColumns(name, j, seed_for(seed, name, j), procedure, train, test)
        for j, (train, test) in enumerate(splits)
    )
    finished = runner.run(jobs, len(splits), data)[name]
    if finished.failure is not None:
        raise InputError(f"The model failed on shuffled columns: {finished.failure}")
    rows = []
    for j, column in enumerate(named_columns(data.X)):
        outcome = Outcome(concatenate([fit.predictions[j] for fit in finished.outputs]))
        shuffled = Scoreboard(
            replace(board.study, outcomes={name: outcome}), board.measure, board.judging
        )
        first, second = board.statistic(name), shuffled.statistic(name)
        if not board.measure.greater_is_better:
            first, second = second, first
        lost = difference(first, second, board.level, plain=False)
        rows.append(Importance(column, lost.estimate, lost.lower, lost.upper))
    return sorted(rows, key=lambda row: -row.estimate)
