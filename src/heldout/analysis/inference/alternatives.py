"""What else a user might take: the best single model for a blend, and the simplest good one."""

import numpy as np

from heldout.analysis.inference.comparison import compare
from heldout.analysis.inference.selection import allowance
from heldout.analysis.scoreboard import Scoreboard
from heldout.summary.result import BlendSummary


def blend_summary(board: Scoreboard) -> BlendSummary | None:
    """Describe the chosen blend or else the best one, beside the best model that is no blend."""
    outcomes = board.study.outcomes
    ranked = [name for name in board.ranking if name in board.rivals]
    blends = [name for name in ranked if outcomes[name].weights]
    singles = [name for name in ranked if name not in blends]
    if not blends or not singles:
        return None
    name = board.best if board.best in blends else blends[0]
    return BlendSummary(dict(outcomes[name].weights), compare(board, name, singles[0]))


def simplest_as_good(board: Scoreboard) -> str | None:
    """Return what ``prefer="simple"`` would choose, unless that is the chosen model."""
    if len(board.rivals) < 2 or board.judging.prefer != "best":
        return None
    leader = next(name for name in board.ranking if name in board.rivals)
    best, outcomes = board.statistic(leader), board.study.outcomes
    for name in sorted(board.rivals, key=lambda name: outcomes[name].size):
        size = outcomes[name].size
        if not (np.isfinite(size) and size < outcomes[board.best].size):
            return None
        own = board.statistic(name)
        behind = board.measure.sign * (best.estimate - own.estimate)
        if behind <= allowance(own, best, board.level, board.judging.margin):
            return name
    return None
