"""Whether a difference between two scores is worth telling a user about."""

import numpy as np

from heldout.analysis.inference.differences import difference
from heldout.analysis.skill import clearly_better
from heldout.inference.scoreboard import Scoreboard
from heldout.summary.findings import Refit

LEAST_CHANGE = 0.1
"""As a share of the better score's distance from a perfect one: RMSE 10 to 11, AUC 0.80 to 0.78."""
LEAST_POINTS = 0.01
"""For a metric between fixed bounds, where near the top even a doubled distance is slight."""


def matters(board: Scoreboard, better: float, worse: float, share: float = LEAST_CHANGE) -> bool:
    """Say whether the second of two scores, as users see them, is worse by enough to matter."""
    measure = board.measure
    perfect = measure.perfect(board.study.target)
    least = share * abs(perfect - better if np.isfinite(perfect) else better)
    if measure.bounds(board.study.target)[1] == 1:
        least = max(least, LEAST_POINTS)
    return bool(measure.sign * (better - worse) > least)


def lies_beyond(board: Scoreboard, worse: float, lower: float, upper: float) -> bool:
    """Say whether a score is worse than all of an interval."""
    return worse < lower if board.measure.greater_is_better else worse > upper


def surely_better(board: Scoreboard, model: str, than: str) -> bool:
    """Say whether a model leads by enough to matter, and so surely that an alarm may rest on it."""
    if not leads(board, model, than):
        return False
    lead = difference(board.statistic(model), board.statistic(than), board.level, plain=False)
    if lead.p_value < 0.05:
        return True
    # A few wild errors make the paired test powerless, but leave the two intervals apart.
    leader, other = board.score(model, board.measure), board.score(than, board.measure)
    return leader.lower > other.upper or leader.upper < other.lower


def does_better(board: Scoreboard, model: str, than: str) -> bool:
    """Say whether a model's lead is good enough to advise it, which takes less than an alarm.

    Where errors have no bound, a few wild ones make a paired test powerless, however large the
    lead. There it is enough that the other's score lies beyond the interval of the leader.
    """
    if clearly_better(board, model, than):
        return True
    is_bounded = np.isfinite(board.measure.bounds(board.study.target)).all()
    if is_bounded or not leads(board, model, than):
        return False
    leader = board.score(model, board.measure)
    return lies_beyond(board, shown_score(board, than), leader.lower, leader.upper)


def shown_score(board: Scoreboard, model: str) -> float:
    """Return the model's score as users see it, without the cost of an interval."""
    return board.measure.shown(board.statistic(model).estimate)


def leads(board: Scoreboard, model: str, than: str) -> bool:
    """Say whether a model's estimate is better by enough to matter, chance or not."""
    return matters(board, shown_score(board, model), shown_score(board, than))


def refuting(board: Scoreboard, trial: Scoreboard, model: str, how: str) -> Refit | None:
    """Return a trial's score if it shows the run's own to be wrong: it is beyond that interval."""
    score, promised = trial.score(model, trial.measure), board.selected
    if not lies_beyond(board, score.estimate, promised.lower, promised.upper):
        return None
    if not matters(board, promised.estimate, score.estimate):
        return None
    return Refit(how, score.estimate, score.lower, score.upper)
