"""What is known of times to an event, where the follow-up of some rows ended first.

A row whose follow-up ended is taken to have had the same outlook as those that were still followed.
"""

from functools import cached_property

import numpy as np

from heldout.tasks.target import Target


class FollowUp:
    """The rows at each distinct time. At a tied time, events leave before censorings."""

    def __init__(self, target: Target, weights: np.ndarray | None = None) -> None:
        assert target.event is not None
        self.event = target.event
        self.weights = np.ones(len(target)) if weights is None else weights
        self.times, self.rank = np.unique(target.values, return_inverse=True)
        self.events = np.bincount(self.rank, self.weights * self.event)
        self.censored = np.bincount(self.rank, self.weights * ~self.event)
        self.at_risk = np.cumsum((self.events + self.censored)[::-1])[::-1]

    @cached_property
    def censoring_hazard(self) -> np.ndarray:
        """At each time but the last."""
        return self.censored[:-1] / (self.censored[:-1] + self.at_risk[1:])

    @cached_property
    def still_followed(self) -> np.ndarray:
        """The chance of not being censored before each time: the reverse Kaplan-Meier curve."""
        return np.cumprod(np.append(1, 1 - self.censoring_hazard))

    @cached_property
    def cumulative_hazard(self) -> np.ndarray:
        """Nelson and Aalen's, at each time."""
        return np.cumsum(self.events / self.at_risk)

    def reaches(self, horizon: float) -> bool:
        """Whether the risk by this time can be told: some row gets so far, or none is left."""
        return bool(self.times[-1] >= horizon or self.censored[-1] == 0)

    def by(self, horizon: float) -> "AtHorizon":
        return AtHorizon(self, horizon)


class AtHorizon:
    """The rows as cases, which have the event by a time, and controls, which are followed beyond.

    Rows that are censored earlier are neither, and the others make up for them by their
    ``inverse_weights`` (Graf and others, 1999). Rows censored at that very time are controls only
    where they outnumber those beyond it, as when a study ends there.
    """

    def __init__(self, follow_up: FollowUp, horizon: float) -> None:
        self.follow_up, times = follow_up, follow_up.times
        passed = int(np.searchsorted(times, horizon, "right"))
        self.is_case = follow_up.event & (follow_up.rank < passed)
        ends_there = passed == len(times) or (
            times[passed - 1] == horizon
            and follow_up.censored[passed - 1] > follow_up.at_risk[passed]
        )
        self._n_losing = passed - ends_there
        """The number of first times, at which a censored row is lost."""
        self.is_control = ~self.is_case & (follow_up.rank >= self._n_losing)
        self._until = np.minimum(follow_up.rank, self._n_losing)
        is_known = self.is_case | self.is_control
        self.inverse_weights = is_known / follow_up.still_followed[self._until]

    def completed(self, values: np.ndarray) -> np.ndarray:
        """Return a value for every row, from those of the cases and the controls.

        Their mean is that under the inverse weights. Each row also gets its influence on that mean
        through the curve of censoring, so that the values vary as the mean does. This is the
        infinitesimal jackknife, and with ``is_case`` it gives Andersen's pseudo-values of the risk.
        """
        follow_up, n_losing = self.follow_up, self._n_losing
        weighted = values * self.inverse_weights
        totals = np.bincount(self._until, follow_up.weights * weighted, n_losing + 1)
        mean_of_later = np.cumsum(totals[::-1])[::-1][1:] / follow_up.at_risk[1 : n_losing + 1]
        owed = np.cumsum(np.append(0, mean_of_later * follow_up.censoring_hazard[:n_losing]))
        is_lost = ~(self.is_case | self.is_control)
        return (
            weighted
            + is_lost * np.append(mean_of_later, 0)[self._until]
            - owed[self._until + is_lost]
        )

    @cached_property
    def pseudo_values(self) -> np.ndarray:
        """Their weighted mean is 1 less the Kaplan-Meier estimate."""
        return self.completed(self.is_case.astype(float))
