"""Cox's (1972) partial likelihood, with Efron's (1977) rule for ties, as R's survival has it."""

import numpy as np

from heldout.tasks.losses import Link, Loss
from heldout.tasks.target import Target

EVENTS_A_PARAMETER, EVENTS_A_LEVEL = 10, 5
"""So many make a penalty needless (Peduzzi and others, 1995)."""
WIDEST_RANGE = 300.0
"""Of the log hazards. Beyond it, their exponentials would leave the range of floats."""


def cox_outcomes(target: Target) -> np.ndarray:
    """Return each row's rank in time, its event, and whether its time is within the horizon."""
    assert target.event is not None and target.horizon is not None
    _, rank = np.unique(target.values, return_inverse=True)
    return np.column_stack([rank, target.event, target.values <= target.horizon]).astype(float)


class _RiskSets:
    """A step for each event. Of d tied events, the k-th has k/d of each of them taken out."""

    def __init__(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> None:
        self.rank, self.event = outcomes[:, 0].astype(np.intp), outcomes[:, 1]
        self.largest = raw.max()
        self.log_hazard = np.maximum(raw[:, 0] - self.largest, -WIDEST_RANGE)
        self.hazard = weights * np.exp(self.log_hazard)
        tied = np.bincount(self.rank, self.event).astype(np.intp)
        self.n_times, self.time = len(tied), np.repeat(np.arange(len(tied)), tied)
        earlier_steps = (np.cumsum(tied) - tied)[self.time]
        self.n_tied = tied[self.time]
        self.taken_out = (np.arange(len(self.time)) - earlier_steps) / self.n_tied
        self.step_weight = np.bincount(self.rank, weights * self.event)[self.time] / self.n_tied
        self.at_risk = self.sum_at_risk(self.hazard)
        self.baseline_hazard = self.step_weight / self.at_risk

    def sum_at_risk(self, of_rows: np.ndarray) -> np.ndarray:
        """Return for each step the sum over the rows that are at risk in it."""
        from_then_on = np.cumsum(np.bincount(self.rank, of_rows)[::-1])[::-1]
        of_tied = np.bincount(self.rank, of_rows * self.event)
        return from_then_on[self.time] - self.taken_out * of_tied[self.time]

    def sum_of_steps(self, of_steps: np.ndarray) -> np.ndarray:
        """Return for each row the sum over the steps in which it is at risk."""
        until_then = np.cumsum(self.by_time(of_steps))
        return (
            until_then[self.rank] - self.event * self.by_time(self.taken_out * of_steps)[self.rank]
        )

    def by_time(self, of_steps: np.ndarray) -> np.ndarray:
        return np.bincount(self.time, of_steps, self.n_times)

    @property
    def expected(self) -> np.ndarray:
        """Each row's weighted number of expected events."""
        return self.hazard * self.sum_of_steps(self.baseline_hazard)

    def means(self, Z: np.ndarray) -> np.ndarray:
        """Return steps by columns: the means of the rows at risk, weighted by their hazards."""
        return np.column_stack([self.sum_at_risk(self.hazard * z) / self.at_risk for z in Z.T])


class CoxLoss(Loss):
    """Its outcomes are ``cox_outcomes``. It is no sum over rows, since each event has rivals."""

    link = Link.LOG_HAZARD
    keeps_usual_errors = True
    has_intercept = False

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([self.level(np.zeros((len(outcomes), 1)), outcomes, weights)])

    def total_and_gradient(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        sets = _RiskSets(raw, outcomes, weights)
        total = sets.step_weight @ np.log(sets.at_risk) - (weights * sets.event) @ sets.log_hazard
        return float(total), (sets.expected - weights * sets.event)[:, None]

    def curvature(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return _RiskSets(raw, outcomes, weights).expected

    def information(
        self, Z: np.ndarray, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        sets = _RiskSets(raw, outcomes, weights)
        means = sets.means(Z)
        return Z.T @ (sets.expected[:, None] * Z) - means.T @ (sets.step_weight[:, None] * means)

    def scores(
        self, Z: np.ndarray, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """These are the score residuals of Lin and Wei (1989)."""
        sets, scores = _RiskSets(raw, outcomes, weights), super().scores(Z, raw, outcomes, weights)
        for score, means in zip(scores.T, sets.means(Z).T, strict=True):
            score += weights * sets.event * sets.by_time(means / sets.n_tied)[sets.rank]
            score -= sets.hazard * sets.sum_of_steps(sets.baseline_hazard * means)
        return scores

    def level(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> float:
        """The logarithm of the baseline's cumulative hazard at the horizon.

        Where no event comes by then, half an event stands in.
        """
        sets = _RiskSets(raw, outcomes, weights)
        is_within = np.bincount(sets.rank, outcomes[:, 2])[sets.time] > 0
        hazard = sets.baseline_hazard[is_within].sum() or 0.5 * weights.mean() / sets.hazard.sum()
        return float(np.log(hazard) - sets.largest)

    def needs_no_penalty(self, X: np.ndarray, outcomes: np.ndarray) -> bool:
        """Where events are many, and no column is the same in nearly all rows that have one."""
        of_events = X[outcomes[:, 1] == 1]
        if len(of_events) <= X.shape[1]:
            return False
        centred = of_events - np.median(of_events, axis=0)
        n_parameters = np.linalg.matrix_rank(centred - centred.mean(axis=0))
        are_many = len(of_events) >= EVENTS_A_PARAMETER * n_parameters
        return bool(are_many and np.count_nonzero(centred, axis=0).min() >= EVENTS_A_LEVEL)


def baseline_hazards(
    log_hazards: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return a multiple of the baseline's cumulative hazard, at each rank in time."""
    sets = _RiskSets(log_hazards[:, None], outcomes, weights)
    return np.cumsum(sets.by_time(sets.baseline_hazard))
