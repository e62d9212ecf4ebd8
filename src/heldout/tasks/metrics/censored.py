"""Metrics of a predicted risk, against times to an event that may be censored."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from heldout.tasks.censoring import AtHorizon, FollowUp
from heldout.tasks.metrics.means import RowMean, zero_to_one
from heldout.tasks.metrics.measure import Cases, Draws, Measure, effective_size, ratio

TOO_SHORT = "no row is followed as far as the horizon"
TRIALS_AN_EVENT = 3
"""At a concordance of 1/2, a few events among many rows vary as so many coin tosses each."""


def at_horizon(cases: Cases) -> AtHorizon:
    """Return the cases at the horizon, under their own curve of censoring."""
    assert cases.target.horizon is not None
    if AtHorizon not in cases.memo:
        cases.memo[AtHorizon] = FollowUp(cases.target, cases.weights).by(cases.target.horizon)
    return cases.memo[AtHorizon]


def reach_the_horizon(cases: Cases) -> bool:
    assert cases.target.horizon is not None
    return at_horizon(cases).follow_up.reaches(cases.target.horizon)


def _squared_errors(cases: Cases) -> np.ndarray:
    if not reach_the_horizon(cases):
        return np.full(len(cases), np.nan)
    known = at_horizon(cases)
    return known.completed((cases.pred - known.is_case) ** 2)


class Pairs(NamedTuple):
    """Two rows are a pair if one has an earlier place. Its weight is the product of theirs."""

    place: np.ndarray
    as_earlier: np.ndarray
    as_later: np.ndarray


class Concordance(Measure):
    """The share of the pairs in which the row with the earlier event has the higher risk.

    Pairs are taken within any folds. A draw of the rows is scored by each row's influence, which
    takes one pass where counting its pairs again would take a sort.
    """

    needs = "order"
    ranks = is_within_periods = is_known_for_a_constant = True

    @abstractmethod
    def pairs(self, cases: Cases) -> Pairs: ...

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        totals = draws.total(unit, *(cases.weights * part for part in self.fraction(cases)))
        return ratio(*totals).clip(0, 1)

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        if self not in cases.memo:
            cases.memo[self] = self._fraction(cases)
        return cases.memo[self]

    def trials(self, cases: Cases) -> float:
        pairs = self.pairs(cases)
        events = effective_size(cases.weights[pairs.as_earlier > 0])
        others = effective_size(cases.weights[pairs.as_later > 0])
        if (pairs.as_earlier * pairs.as_later).any():  # then the events are each other's rivals too
            return TRIALS_AN_EVENT * events
        return TRIALS_AN_EVENT * events * others / ((events + others) or 1)

    def why_undefined(self, cases: Cases) -> str:
        if self is not HARRELL_C and not reach_the_horizon(cases):
            return TOO_SHORT
        return "no row has the event while another is still followed"

    def _fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        """A row stands in each of its pairs for both members, so its departure counts twice."""
        risk, pairs = np.asarray(cases.predicted.order), self.pairs(cases)
        fold = np.zeros(len(cases), dtype=np.intp) if cases.fold is None else cases.fold
        order = np.lexsort((pairs.place, fold))
        numerator, denominator = np.zeros((2, len(cases)))
        for rows in np.split(order, np.flatnonzero(np.diff(fold[order])) + 1):
            weights = cases.weights[rows]
            right, total = _pairs_of_each(
                Pairs(*(part[rows] for part in pairs)), risk[rows], weights
            )
            share = weights @ right / (weights @ total or 1)
            numerator[rows], denominator[rows] = 2 * right - share * total, total
        return numerator, denominator


def _pairs_of_each(
    pairs: Pairs, risk: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight of each row's concordant pairs, and of all. Rows come sorted by place."""
    from heldout.tasks.metrics.sweeps import lower_among_later  # Numba is slow to import

    def with_later(place: np.ndarray, rank: np.ndarray, weight: np.ndarray) -> np.ndarray:
        from_each_on = np.append(np.cumsum(weight[::-1])[::-1], 0)
        later = from_each_on[np.searchsorted(place, place, "right")]
        return np.array([lower_among_later(place, rank, weight), later])

    _, rank = np.unique(risk, return_inverse=True)
    forward = with_later(pairs.place, rank, weights * pairs.as_later)
    mirrored = -pairs.place[::-1], rank.max() - rank[::-1], weights[::-1] * pairs.as_earlier[::-1]
    right, total = pairs.as_earlier * forward + pairs.as_later * with_later(*mirrored)[:, ::-1]
    return right, total


class HarrellsC(Concordance):
    """Over all follow-up (Harrell and others, 1982). It depends on how the rows were censored."""

    name = "harrell_c"

    def pairs(self, cases: Cases) -> Pairs:
        follow_up = at_horizon(cases).follow_up
        place = 2 * follow_up.rank + ~follow_up.event
        return Pairs(place, follow_up.event.astype(float), np.ones(len(cases)))


class UnosC(HarrellsC):
    """Of the events up to the horizon, weighted for censoring (Uno and others, 2011)."""

    name = "concordance"

    def pairs(self, cases: Cases) -> Pairs:
        known = at_horizon(cases)
        of_cases = known.is_case * known.inverse_weights**2 * reach_the_horizon(cases)
        return super().pairs(cases)._replace(as_earlier=of_cases)


class AucAtHorizon(Concordance):
    """Of the cases against the controls, weighted for censoring (Hung and Chiang, 2010)."""

    name = "roc_auc"

    def pairs(self, cases: Cases) -> Pairs:
        known = at_horizon(cases)
        weights = known.inverse_weights * reach_the_horizon(cases)
        place = known.is_control.astype(np.intp)
        return Pairs(place, weights * known.is_case, weights * known.is_control)


CONCORDANCE, HARRELL_C, AUC_AT_HORIZON = UnosC(), HarrellsC(), AucAtHorizon()
BRIER_AT_HORIZON = RowMean("brier", _squared_errors, zero_to_one, why_nan=TOO_SHORT)
