"""Scores of any metric on one scale: 0 for the baseline's, and 1 for a perfect one."""

import numpy as np

from heldout.analysis.inference.differences import difference
from heldout.inference.scoreboard import Scoreboard
from heldout.predictions import BASELINE

WORTH_HAVING = 0.03
"""The least gain in skill that matters."""
ONE_SIDED_90 = 0.8
"""The level of a two-sided interval, each end of which holds nine times in ten."""


def room(board: Scoreboard) -> float:
    """Return a perfect score minus the baseline's, or NaN if that is zero or unbounded."""
    perfect = board.measure.perfect(board.study.target)
    distance = float(perfect - board.statistic(BASELINE).estimate)
    return distance if np.isfinite(distance) and distance != 0 else np.nan


def skills(board: Scoreboard, model: str) -> tuple[float, float]:
    """Return the model's skill on its training rows, and on the held-out ones."""
    statistic = board.statistic(model)
    return _skill(board, statistic.training), _skill(board, statistic.estimate)


def clearly_better(board: Scoreboard, model: str, than: str) -> bool:
    """Say whether a model leads by enough to matter, and by more than chance would explain."""
    first, second = board.statistic(model), board.statistic(than)
    if first.undefined or second.undefined:
        return False
    gain = board.measure.sign * (first.estimate - second.estimate)
    worth_having = np.nan_to_num(WORTH_HAVING * abs(room(board)))
    p_value = difference(first, second, ONE_SIDED_90, plain=False).p_value
    return bool(gain > worth_having and p_value < 1 - ONE_SIDED_90)


def _skill(board: Scoreboard, score: float) -> float:
    """Convert a score, before any root is taken. NaN where the metric has no best value."""
    return (score - board.statistic(BASELINE).estimate) / room(board)
