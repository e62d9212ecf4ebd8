"""Whether the held-out predictions are nearly perfect, and which columns they then rest on."""

import numpy as np
from scipy import sparse

from heldout.checks.evidence import Evidence
from heldout.dataset.cells import named_columns
from heldout.engine.crossfit import refit
from heldout.engine.jobs import single_threaded
from heldout.metrics.ranking import ROC_AUC
from heldout.model.recombination import Recombiner, features_for, one_each
from heldout.splits.splits import at_most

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
    if cases.target.classes is None:
        return pred is not None and _distance(pred, y, False) < UNEXPLAINED_VARIANCE * y.var()
    if len(tested) - np.bincount(tested).max() < max(FEWEST_IN_OTHER_CLASSES, fewest_rows / 5):
        return False
    if pred is not None and _distance(pred, y, True) <= UNAVOIDED_MISTAKES * _variation(y, True):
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
    names, has_classes = list(named_columns(data.X)), data.target.classes is not None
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
        name: _distance(before, shuffled, has_classes)
        for name, shuffled in zip(features, after.reshape(len(features), -1), strict=True)
    }
    least = NEEDED_FROM * _variation(data.target.values[rows], has_classes)
    return sorted((name for name in moved if moved[name] > least), key=lambda name: -moved[name])


def _distance(first: np.ndarray, second: np.ndarray, has_classes: bool) -> float:
    return float(np.mean(first != second if has_classes else (first - second) ** 2))


def _variation(y: np.ndarray, has_classes: bool) -> float:
    """Return the distance of the targets from the best constant."""
    return float(1 - np.bincount(y).max() / len(y) if has_classes else y.var())
