"""Metrics of acting on only a share of the rows, the highest first."""

import re
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from heldout.errors import InputError
from heldout.tasks.metrics.measure import Cases, Draws, Measure, effective_size, ratio
from heldout.tasks.target import Needs, Target

ROWS_AT_THE_LINE = 15
"""At least so many on either side show how many hits a slightly larger budget would bring."""


def read_budget(top: Any) -> int | float:
    """Return a budget as a whole number of rows, or as a share."""
    if isinstance(top, str) and (match := re.fullmatch(r"\s*(\d*\.?\d+)\s*(%?)\s*", top)):
        top = (
            float(match[1]) / 100
            if match[2]
            else int(match[1])
            if match[1].isdigit()
            else float(match[1])
        )
    if isinstance(top, Real) and not isinstance(top, bool):
        if 0 < float(top) < 1:
            return float(top)
        if float(top) >= 1 and (
            isinstance(top, Integral) or (float(top) > 1 and float(top).is_integer())
        ):
            return int(float(top))
    raise InputError(f"top must be a share, such as 0.05 or 5%, or a number of rows, not {top!r}.")


def rows_in_budget(top: Any) -> int | None:
    """Return the budget if it is a number of rows."""
    return budget if top is not None and isinstance(budget := read_budget(top), int) else None


def with_budget(target: Target, top: Any) -> Target:
    """Give a target the share of its rows that is acted on, if there is one."""
    if top is None:
        return target
    budget = read_budget(top)
    if why := target.task.why_no_budget():
        raise InputError(f"--top (top=) {why}.")
    if budget >= len(target):
        raise InputError(
            f"A budget of {budget:,} leaves nothing to choose among {len(target):,} rows. Give the "
            "share that it is of the rows to choose from, such as --top 5% (top=0.05)."
        )
    return replace(target, top=budget if budget < 1 else budget / len(target))


def priorities(cases: Cases) -> np.ndarray:
    """Return the number by which each row is chosen."""
    predicted, positive = cases.predicted, cases.target.positive
    if predicted.ranking is not None and (positive is not None or predicted.pred is None):
        return predicted.ranking[:, positive or 0]
    return cases.pred


def places(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of its fold's weight that is ahead of each row; and that with its ties."""
    if "places" not in cases.memo:
        fold = np.zeros(len(cases), np.intp) if cases.fold is None else cases.fold
        scores = priorities(cases)
        order = np.lexsort((-scores, fold))
        fold, scores = fold[order], scores[order]
        is_first = np.append(True, (fold[1:] != fold[:-1]) | (scores[1:] != scores[:-1]))
        tie = np.cumsum(is_first) - 1
        sizes, of_folds = (
            np.bincount(tie, cases.weights[order]),
            np.bincount(fold, cases.weights[order]),
        )
        ends = np.cumsum(sizes)[tie] - (np.cumsum(of_folds) - of_folds)[fold]
        both = np.empty((2, len(cases)))
        both[:, order] = np.nan_to_num(ratio(np.array([ends - sizes[tie], ends]), of_folds[fold]))
        cases.memo["places"] = both[0], both[1]
    return cases.memo["places"]


def share_chosen(cases: Cases, share: float) -> np.ndarray:
    """Return 1 for each row within the budget. Those that tie at its end get their chance."""
    ahead, with_ties = places(cases)
    return np.nan_to_num(ratio(share - ahead, with_ties - ahead)).clip(0, 1)


def hits_within(cases: Cases, share: float) -> np.ndarray:
    """Return each row's part of the hits that are chosen, with its effect on who else is.

    A row that is chosen pushes out one at the line. Over the rows as they are, those terms cancel.
    """
    hits, chosen = cases.task.hits(cases.weights), share_chosen(cases, share)
    reach = max(min(share, 1 - share) / 3, ROWS_AT_THE_LINE / len(cases))
    near = cases.weights * (share_chosen(cases, share + reach) - share_chosen(cases, share - reach))
    at_the_line = near @ hits / near.sum() if near.any() else 0.0
    return chosen * hits + at_the_line * (share - chosen)


def chosen_rows(cases: Cases, share: float) -> np.ndarray:
    """Say which rows are chosen. Of those that tie, the order of the table favours none."""
    ahead, with_ties = places(cases)
    turn = pd.Series(np.random.default_rng(0).permutation(len(cases)))
    ties = turn.groupby([ahead, np.zeros(len(cases)) if cases.fold is None else cases.fold])
    among_ties = (ties.rank() - 0.5) / ties.transform("size")
    return ahead + among_ties.to_numpy() * (with_ties - ahead) < share


def threshold_for_share(cases: Cases, share: float) -> float:
    """Return the threshold at or above which lies the nearest to this share of all the rows."""
    pooled = cases if cases.fold is None else replace(cases, fold=None)
    scores, misses = priorities(pooled), np.abs(places(pooled)[1] - share)
    if misses.min() > share:  # so many tie at the top that none is nearer
        return float(np.nextafter(scores.max(), np.inf))
    return float(scores[misses.argmin()])


@dataclass(frozen=True)
class AtTop(Measure):
    """The share is the target's ``top``. It is taken within any folds or periods."""

    kind: Literal["precision", "recall", "lift"]
    needs: Needs
    ranks: bool = True
    is_within_periods: bool = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.kind}_at_top"

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        parts = self.parts(cases, _share_of(cases.target))
        return ratio(*draws.total(unit, *(cases.weights * part for part in parts)))

    def parts(self, cases: Cases, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's numerator and denominator."""
        hits = cases.task.hits(cases.weights)
        of_all = {"precision": np.full(len(cases), share), "recall": hits, "lift": share * hits}
        return hits_within(cases, share), of_all[self.kind]

    def bounds(self, target: Target) -> tuple[float, float]:
        if self.kind == "precision":
            return 0.0, 1.0 if target.task.hits_are_rows else np.inf
        return 0.0, 1.0 if self.kind == "recall" else 1 / _share_of(target)

    def trials(self, cases: Cases) -> float | None:
        if not cases.task.hits_are_rows:
            return None
        hits = cases.task.hits(cases.weights)
        share = (
            _share_of(cases.target)
            if self.kind == "precision"
            else np.average(hits, weights=cases.weights)
        )
        return float(share * effective_size(cases.weights))

    def why_undefined(self, cases: Cases) -> str:
        return "there is no hit among these rows"


def _share_of(target: Target) -> float:
    assert target.top is not None
    return target.top


def at_top(needs: Needs) -> tuple[AtTop, ...]:
    return AtTop("precision", needs), AtTop("recall", needs), AtTop("lift", needs)
