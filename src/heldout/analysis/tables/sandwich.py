"""The sandwich variance of an estimate, from each held-out prediction's influence on it."""

import numpy as np

from heldout.analysis.inference.units import Units
from heldout.analysis.scoreboard import Scoreboard


def sandwich_variance(board: Scoreboard, influence: np.ndarray) -> float:
    """Sum the influences within each independent unit, and then their squares."""

    def over(units: Units) -> float:
        by_unit = np.bincount(units.of_row[board.study.splits.rows], influence)
        correction = units.count / max(1, units.count - 1) if units.clustered else 1
        return float(by_unit @ by_unit) * correction

    return board.inflation * max(sum(map(over, sources)) for sources in board.dependence.sources)


def half_width(board: Scoreboard, influence: np.ndarray) -> float:
    """Return the distance from an estimate to either end of its interval."""
    return float(board.quantile * np.sqrt(sandwich_variance(board, influence)))
