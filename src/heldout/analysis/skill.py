"""Scores of any metric on one scale: 0 for the baseline's, and 1 for a perfect one."""

import numpy as np

from heldout.analysis.inference.differences import paired_spread
from heldout.analysis.scoreboard import Scoreboard
from heldout.predictions import BASELINE

WORTH_HAVING = 0.03
ONE_SIDED_90 = 0.8


def skill(board: Scoreboard, value: float) -> float:
    """Of a value before any root. NaN where the metric has no best value."""
    return (value - board.statistic(BASELINE).estimate) / room(board)


def room(board: Scoreboard) -> float:
    """A perfect score minus the baseline's."""
    perfect = board.measure.bounds(board.study.target)[board.measure.greater_is_better]
    distance = float(perfect - board.statistic(BASELINE).estimate)
    return distance if np.isfinite(distance) and distance else np.nan


def skills(board: Scoreboard, model: str) -> tuple[float, float]:
    """On the training rows, and on the held-out ones."""
    statistic = board.statistic(model)
    return skill(board, statistic.training), skill(board, statistic.estimate)


def clearly_better(board: Scoreboard, model: str, than: str) -> bool:
    """By enough to matter, and by more than chance would give one time in ten."""
    first, second = board.statistic(model), board.statistic(than)
    if first.undefined or second.undefined:
        return False
    gain = board.measure.sign * (first.estimate - second.estimate)
    least = np.nan_to_num(WORTH_HAVING * abs(room(board)))
    return gain > max(least, paired_spread(first, second, plain=False).reach(ONE_SIDED_90))
