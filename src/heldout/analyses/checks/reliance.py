"""Whether the chosen model is nearly perfect, and on which few columns it then relies."""

import numpy as np
from scipy import sparse

from heldout.analyses.checks.evidence import Evidence
from heldout.data.cells import named_columns
from heldout.fitting.crossfit import refit
from heldout.fitting.jobs import single_threaded
from heldout.model.recombination import Recombiner, features_for, one_each
from heldout.seeds import at_most
from heldout.tasks.metrics.ranking import ROC_AUC

FEWEST_ROWS = 20
FEWEST_IN_OTHER_CLASSES = 8
UNEXPLAINED_VARIANCE = 0.001
UNAVOIDED_MISTAKES = 0.02
"""As a share of those made by always guessing the commonest class."""
PERFECT_AUC = 0.999
ROWS_TO_SHUFFLE = 300
NEEDED_FROM = 0.05
"""The share of the target's variation by which shuffling a column must move the predictions."""


def is_nearly_perfect(evidence: Evidence, fewest_rows: int = FEWEST_ROWS) -> bool:
    """Say whether the chosen model makes almost no error, on rows enough for that to be odd."""
    board = evidence.board
    if board is None:
        return False
    tested = board.study.target.values[board.study.splits.tested]
    if len(tested) < fewest_rows:
        return False
    cases = board.cases(board.best)
    y, pred = cases.target.values, cases.predicted.pred
    task = cases.task
    unexplained = np.inf if pred is None else task.distance(pred, y)
    if task.column_kind == "number":
        return unexplained < UNEXPLAINED_VARIANCE * task.variation(y)
    if len(tested) - np.bincount(tested).max() < max(FEWEST_IN_OTHER_CLASSES, fewest_rows / 5):
        return False
    if unexplained <= UNAVOIDED_MISTAKES * task.variation(y):
        return True
    has_auc = cases.target.positive is not None and cases.predicted.ranking is not None
    return has_auc and ROC_AUC.value(cases) >= PERFECT_AUC


def needed_columns(evidence: Evidence) -> list[str]:
    """Return the columns whose shuffling changes the chosen model's predictions, most first."""
    board, chosen, data = evidence.board, evidence.chosen, evidence.data
    if board is None or chosen is None or sparse.issparse(data.X):
        return []
    model = evidence.model or refit(board.best, chosen, data, board.judging.seed, evidence.runner)
    rows = at_most(ROWS_TO_SHUFFLE, np.arange(len(data)))
    names = list(named_columns(data.X))
    features = [column.name for column in evidence.survey.features]
    sets = one_each([names.index(name) for name in features], len(names))
    places = np.arange(len(rows))
    donors = np.random.default_rng(0).permutation(places)
    with single_threaded():
        try:
            recombiner = Recombiner(model, [features_for(model, data.take(rows))], data.target)
            before = recombiner.as_they_are(places).pred
            after = recombiner.predict(places, donors, sets).pred
        except Exception:  # a user's model may refuse a row that cannot occur, in any way
            return []
    assert before is not None
    assert after is not None
    moved = {
        name: data.task.distance(before, shuffled)
        for name, shuffled in zip(features, after.reshape(len(features), -1), strict=True)
    }
    least = NEEDED_FROM * data.task.variation(data.target.values[rows])
    return sorted((name for name in moved if moved[name] > least), key=lambda name: -moved[name])
