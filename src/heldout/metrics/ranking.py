"""Metrics of the order that scores put the rows in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heldout.dataset.target import Target
from heldout.errors import quote, quoted
from heldout.metrics.measure import (
    Cases,
    Draws,
    Measure,
    averaged_trials,
    class_sizes,
    effective_size,
    mean_of_defined,
    ratio,
)
from heldout.predictions import Needs


@dataclass(frozen=True)
class Ranking(Measure):
    """ROC AUC, with pairs taken within folds, or average precision, with all rows pooled."""

    name: str
    counts_pairs: bool
    needs: Needs = "score"
    by_class: bool = True
    ranks: bool = True

    def applies(self, target: Target) -> bool:
        return target.classes is not None

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        values = [self._one_class(cases, k, unit, draws) for k in _scored_classes(cases.target)]
        return mean_of_defined(np.array(values))

    def trials(self, cases: Cases) -> float:
        sizes, rows = class_sizes(cases), effective_size(cases.weights)
        scored = [sizes[k] for k in _scored_classes(cases.target)]
        if not self.counts_pairs:
            return averaged_trials(scored)
        # At AUC 1/2, this many coin tosses vary as the Mann-Whitney statistic does.
        rest = [sum(sizes) - size for size in scored]
        scale = min(1.0, rows / sum(sizes)) if len(sizes) > 2 else 1.0
        return averaged_trials(
            [3 * a * b * scale / (a + b * scale) for a, b in zip(scored, rest, strict=True)]
        )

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
            folds, usable = folds_with_pairs(cases)
            if usable < folds:
                return f"from the {usable} of {folds} folds that hold both classes"
        return ""

    def _one_class(self, cases: Cases, k: int, unit: np.ndarray, draws: Draws) -> np.ndarray:
        from heldout.metrics import sweeps  # Numba takes a third of a second to import

        assert cases.predicted.ranking is not None
        score = np.ascontiguousarray(cases.predicted.ranking[:, k])
        fold = cases.fold if self.counts_pairs else None
        order = np.argsort(-score)
        if fold is not None:
            order = order[
                np.argsort(fold[order].astype(np.min_scalar_type(fold.max())), kind="stable")
            ]
        ends = np.full(len(order), sweeps.FOLD_ENDS, dtype=np.uint8)
        ranked = score[order]
        ends[:-1] = (ranked[1:] != ranked[:-1]) * sweeps.TIE_ENDS
        if fold is not None:
            ends[:-1][np.diff(fold[order]) != 0] = sweeps.FOLD_ENDS
        sweep = sweeps.ordered_pairs if self.counts_pairs else sweeps.summed_precision
        positive = cases.target.values[order] == k
        return ratio(*sweep(positive, cases.weights[order], unit[order], ends, draws.counts))


def delong_influence(cases: Cases) -> np.ndarray:
    """Each row's placement among the other class, less the AUC, scaled so that the squares add up
    to the variance of DeLong, DeLong and Clarke-Pearson (1988)."""
    assert cases.predicted.ranking is not None
    level = np.unique(cases.predicted.ranking[:, cases.target.positive], return_inverse=True)[1]
    positive, influence = cases.target.values == cases.target.positive, np.zeros(len(cases))
    for own, sign in ((positive, 1), (~positive, -1)):
        others = np.bincount(level, cases.weights * ~own)
        below = ((np.cumsum(others) - others / 2) / others.sum())[level[own]]
        share = cases.weights[own] / cases.weights[own].sum()
        influence[own] = (
            sign * share * (below - share @ below) * np.sqrt(own.sum() / max(1, own.sum() - 1))
        )
    return influence


def folds_with_pairs(cases: Cases) -> tuple[int, int]:
    """How many folds there are, and how many of them hold more than one class."""
    assert cases.fold is not None
    k = cases.target.n_classes
    classes_a_fold = np.bincount(np.unique(cases.fold * k + cases.target.values) // k)
    return int((classes_a_fold > 0).sum()), int((classes_a_fold > 1).sum())


def _scored_classes(target: Target) -> Sequence[int]:
    return range(target.n_classes) if target.positive is None else [target.positive]


ROC_AUC = Ranking("roc_auc", counts_pairs=True)
AVERAGE_PRECISION = Ranking("average_precision", counts_pairs=False)
