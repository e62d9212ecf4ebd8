"""Metrics of the order that scores put the rows in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heldout.errors import quote, quoted
from heldout.tasks.metrics.measure import (
    Cases,
    Draws,
    Measure,
    averaged_trials,
    class_sizes,
    effective_size,
    mean_of_defined,
    ratio,
)
from heldout.tasks.target import Needs, Predicted, Target


@dataclass(frozen=True)
class Ranking(Measure):
    """ROC AUC, with pairs taken within any folds, or average precision, within any periods."""

    name: str
    counts_pairs: bool
    """True for ROC AUC, and false for average precision."""
    needs: Needs = "score"
    by_class: bool = True
    ranks: bool = True
    is_within_periods: bool = True
    is_known_for_a_constant: bool = False

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        values = [self._one_class(cases, k, unit, draws) for k in _scored_classes(cases.target)]
        return mean_of_defined(np.array(values))

    def trials(self, cases: Cases) -> float:
        sizes = class_sizes(cases)
        scored = [sizes[k] for k in _scored_classes(cases.target)]
        if not self.counts_pairs:
            return averaged_trials(scored)
        # Classes that are pooled count for fewer rows if their weights differ.
        pooling = min(1.0, effective_size(cases.weights) / sum(sizes)) if len(sizes) > 2 else 1.0
        trials = []
        for size in scored:
            rest = sum(sizes) - size
            # At AUC 1/2, this many coin tosses vary as the Mann-Whitney statistic does.
            trials.append(3 * size * rest * pooling / (size + rest * pooling))
        return averaged_trials(trials)

    def why_undefined(self, cases: Cases) -> str:
        target = cases.target
        if np.ptp(target.values) == 0:
            return f"every row is {quote(target.class_names[target.values[0]])}"
        return "no fold holds both a row of the class and a row of another"

    def remark(self, cases: Cases) -> str:
        target = cases.target
        absent = np.array(target.class_names)[target.shares() == 0]
        if target.positive is None and len(absent):
            return f"the mean over the classes present: no row is {quoted(absent, 'or', 4)}"
        if self.counts_pairs and cases.fold is not None and target.positive is not None:
            n_folds, n_usable = folds_with_pairs(cases)
            if n_usable < n_folds:
                parts = "folds" if cases.period is None else "periods"
                return f"from the {n_usable} of {n_folds} {parts} that hold both classes"
        return ""

    def _one_class(self, cases: Cases, label: int, unit: np.ndarray, draws: Draws) -> np.ndarray:
        """Return the value in each draw, for one class against the rest."""
        from heldout.tasks.metrics import sweeps  # Numba takes a third of a second to import

        key = label, self.counts_pairs
        if key not in cases.memo:
            cases.memo[key] = self._order(cases, label)
        order, ends = cases.memo[key]
        sweep = sweeps.ordered_pairs if self.counts_pairs else sweeps.summed_precision
        is_positive = cases.target.values[order] == label
        return ratio(*sweep(is_positive, cases.weights[order], unit[order], ends, draws.counts))

    def _order(self, cases: Cases, label: int) -> tuple[np.ndarray, np.ndarray]:
        """Sort the cases by fold and by falling score. Also return what ends at each of them."""
        from heldout.tasks.metrics import sweeps

        assert cases.predicted.ranking is not None
        score = np.ascontiguousarray(cases.predicted.ranking[:, label])
        fold = cases.fold if self.counts_pairs else cases.period
        order = np.argsort(-score)
        if fold is not None:
            narrow = fold[order].astype(np.min_scalar_type(fold.max()))  # sorts more quickly
            order = order[np.argsort(narrow, kind="stable")]

        ranked = score[order]
        ends = np.full(len(order), sweeps.FOLD_ENDS, dtype=np.uint8)
        ends[:-1] = np.where(ranked[1:] == ranked[:-1], sweeps.TIE_GOES_ON, sweeps.TIE_ENDS)
        if fold is not None:
            ends[np.flatnonzero(np.diff(fold[order]))] = sweeps.FOLD_ENDS
        return order.astype(np.min_scalar_type(len(order))), ends


def delong_influence(cases: Cases) -> np.ndarray:
    """Return each row's influence on the AUC.

    That is its placement among the rows of the other class, less the mean placement. It is scaled
    so that the squares add up to the variance of DeLong, DeLong and Clarke-Pearson (1988).
    """
    assert cases.predicted.ranking is not None
    _, rank = np.unique(cases.predicted.ranking[:, cases.target.positive], return_inverse=True)
    is_positive = cases.target.values == cases.target.positive
    influence = np.zeros(len(cases))
    for in_class, sign in ((is_positive, 1), (~is_positive, -1)):
        others_at_rank = np.bincount(rank, cases.weights * ~in_class)
        others_below = np.cumsum(others_at_rank) - others_at_rank / 2  # a tie counts as half
        placement = (others_below / others_at_rank.sum())[rank[in_class]]
        share = cases.weights[in_class] / cases.weights[in_class].sum()
        n_rows = in_class.sum()
        bessel = np.sqrt(n_rows / max(1, n_rows - 1))
        influence[in_class] = sign * share * (placement - share @ placement) * bessel
    return influence


def folds_with_pairs(cases: Cases) -> tuple[int, int]:
    """Return how many folds there are, and how many of them hold more than one stratum."""
    assert cases.fold is not None
    strata = cases.task.strata
    n_strata = strata.max() + 1
    folds_and_strata = np.flatnonzero(np.bincount(cases.fold * n_strata + strata))
    strata_in_fold = np.bincount(folds_and_strata // n_strata)
    return int((strata_in_fold > 0).sum()), int((strata_in_fold > 1).sum())


def _scored_classes(target: Target) -> Sequence[int]:
    return range(target.n_classes) if target.positive is None else [target.positive]


ROC_AUC = Ranking("roc_auc", counts_pairs=True, is_known_for_a_constant=True)
AVERAGE_PRECISION = Ranking("average_precision", counts_pairs=False)


def load_kernel() -> None:
    """Load or compile the kernel of ROC AUC now, where the wait costs less than it would later."""
    two_rows = Target(np.arange(2), np.arange(2), positive=1)
    ROC_AUC.value(Cases(two_rows, Predicted(proba=np.eye(2)), np.ones(2)))
