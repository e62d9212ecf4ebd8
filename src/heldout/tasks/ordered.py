"""Predicting one of some classes that have an order, such as low, medium and high."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, logit
from scipy.stats import rankdata

from heldout.errors import InputError, quote, quoted
from heldout.tasks.classes import Classes
from heldout.tasks.losses import Link, Loss, Objective
from heldout.tasks.metrics import means
from heldout.tasks.metrics.measure import Cases, Draws, Measure, effective_size, ratio
from heldout.tasks.target import Declared, Predicted, Target, spelling
from heldout.tasks.task import LinearWords

KEEPS_CUTS_APART = 1e-4
"""Each class counts as having so many more rows, so that no two cuts cross where one has none."""
LEAST_GAP = 1e-10


class ProportionalOddsLoss(Loss):
    """The log loss of McCullagh's (1980) model. Its outcomes are 0 and 1 for each class.

    A class lies between two cuts, with the raw outputs a > b. Its probability, σ(a) - σ(b), is
    σ(a) · σ(-b) · (1 - exp(b - a)), and the last factor depends on the intercepts alone. A linear
    model's parameters are the first intercept, the slopes, and what each later intercept adds.
    """

    link = Link.CUMULATIVE
    shares_slopes = True

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        counts = weights @ outcomes + 0.5
        return -logit(np.cumsum(counts)[:-1] / counts.sum())

    def total_and_gradient(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        above, below = outcomes[:, 1:], outcomes[:, :-1]  # the class that is next to each cut
        losses = -(above * log_expit(raw) + below * log_expit(-raw)).sum(axis=1)
        gradient = (above + below) * expit(raw) - above
        between = outcomes[:, 1:-1] + KEEPS_CUTS_APART / len(raw)
        gaps = raw[:, :-1] - raw[:, 1:]
        wide = np.maximum(gaps, LEAST_GAP)  # below that the loss goes on in a straight line
        slopes = np.exp(-wide) / np.expm1(-wide)
        losses += (between * (slopes * (gaps - wide) - np.log(-np.expm1(-wide)))).sum(axis=1)
        gradient[:, :-1] += between * slopes
        gradient[:, 1:] -= between * slopes
        return float(weights @ losses), weights[:, None] * gradient

    def curvature(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._at_cuts(raw, outcomes, weights).sum(axis=1)

    def information(
        self, Z: np.ndarray, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        at_cuts, gaps = self._at_cuts(raw, outcomes, weights), raw[0, :-1] - raw[0, 1:]
        of_gaps = weights @ outcomes[:, 1:-1] * np.exp(-gaps) / np.expm1(-gaps) ** 2
        steps = np.diff(np.eye(raw.shape[1]), axis=0)
        of_cuts = np.diag(at_cuts.sum(axis=0)) + steps.T @ (of_gaps[:, None] * steps)
        with_cuts = Z.T @ at_cuts[:, 1:]
        shared = super().information(Z, raw, outcomes, weights)
        return np.block([[shared, with_cuts], [with_cuts.T, of_cuts[1:, 1:]]])

    def scores(
        self, Z: np.ndarray, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        _, gradient = self.total_and_gradient(raw, outcomes, weights)
        return np.hstack([gradient.sum(axis=1, keepdims=True) * Z, gradient[:, 1:]])

    def _at_cuts(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        is_beside = outcomes[:, 1:] + outcomes[:, :-1]
        return weights[:, None] * is_beside * expit(raw) * expit(-raw)


def _ranked_probability_score(cases: Cases) -> np.ndarray:
    """Epstein's (1969): the mean over the cuts of the Brier score of lying below each."""
    assert cases.predicted.proba is not None
    predicted = np.cumsum(cases.predicted.proba, axis=1)[:, :-1]
    is_below = cases.target.values[:, None] <= np.arange(predicted.shape[1])
    return ((predicted - is_below) ** 2).mean(axis=1)


class QuadraticKappa(Measure):
    """Cohen's (1968) kappa, with a mistake counted by the square of how many classes it is off."""

    name = "quadratic_kappa"
    is_within_periods = True
    is_known_for_a_constant = True

    def bounds(self, target: Target) -> tuple[float, float]:
        return -1.0, 1.0

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        observed, by_chance = np.zeros((2, len(draws)))
        for rows in cases.by_period():
            actual, pred, weights = cases.target.values[rows], cases.pred[rows], cases.weights[rows]
            parts = 1, actual, pred, actual**2 + pred**2, (actual - pred) ** 2
            weight, of_actual, of_pred, squares, errors = draws.total(
                unit[rows], *(weights * part for part in parts)
            )
            expected = squares - 2 * np.nan_to_num(ratio(of_actual * of_pred, weight))
            observed += errors
            by_chance += np.where(expected > 1e-12 * squares, expected, 0)
        return 1 - ratio(observed, by_chance)

    def trials(self, cases: Cases) -> float:
        return effective_size(cases.weights)

    def why_undefined(self, cases: Cases) -> str:
        return "all rows are, and are predicted to be, of one class"


RPS = means.RowMean("rps", _ranked_probability_score, means.zero_to_one, needs="proba")
QUADRATIC_KAPPA = QuadraticKappa()


class Ordered(Classes):
    name = "ordered"
    loss = ProportionalOddsLoss()
    is_plain = False
    has_order = True
    least_leaf = 10

    metrics = (RPS, QUADRATIC_KAPPA, *Classes.metrics)
    key_metrics = ("rps", "quadratic_kappa", "accuracy", "log_loss")
    squared_error = RPS
    meanings: ClassVar[Mapping[str, str]] = {
        **Classes.meanings,
        "rps": (
            "The ranked probability score judges the probabilities, and a far class costs more "
            "than a near one: 0 is perfect."
        ),
        "quadratic_kappa": (
            "Quadratic kappa is agreement beyond chance, where far mistakes count more: 1 is "
            "perfect, 0 chance."
        ),
    }

    @classmethod
    def read(cls, column: pd.Series, declared: Declared) -> Target:
        """Two classes have no more to say in an order, but that the higher is the positive one."""
        order = _own_order(column) if declared.classes is None else list(declared.classes)
        names = [spelling(label) for label in order]
        if len(order) < 2 or len(set(names)) < len(names):
            raise InputError(
                f"The order must list two or more classes once each, not {quoted(names, limit=20)}."
            )
        if len(order) == 2:
            pos_label = order[1] if declared.pos_label is None else declared.pos_label
            return Classes.read(column, replace(declared, classes=order, pos_label=pos_label))
        return super().read(column, replace(declared, classes=order))

    def cautions(self, assumed: Collection[str]) -> Iterator[str]:
        if absent := np.array(self.target.class_names)[self.target.shares() == 0].tolist():
            yield f"No row is {quoted(absent, 'or')}, so no model will predict that."

    def objective(self, weights: np.ndarray, loss: str | None = None) -> Objective:
        if self.target.n_classes < 2:
            raise InputError("All training rows are of one class.")
        return super().objective(weights, loss)

    def boosted_objective(self, weights: np.ndarray, loss: str | None = None) -> Objective:
        """Each class has its own trees, which can follow odds that are not proportional."""
        return self.plain().task.objective(weights, loss)

    def plain(self, weights: np.ndarray | None = None) -> Target:
        return replace(self.target, declared_task=None)

    def to_split_on(self, weights: np.ndarray) -> np.ndarray:
        return rankdata(self.target.values)

    def default_metric(self, *, leave_one_out: bool) -> Measure:
        return RPS if self.target.costs is None else means.COST

    def metric_for(self, predictions: Sequence[Predicted]) -> Measure:
        if self.target.costs is None and any(each.proba is None for each in predictions):
            return QUADRATIC_KAPPA
        return self.default_metric(leave_one_out=False)

    def as_numbers(self, values: np.ndarray) -> np.ndarray:
        return values.astype(float)

    @property
    def description(self) -> str:
        names = self.target.class_names
        listed = " < ".join(names) if len(names) <= 7 else f"{names[0]} to {names[-1]}"
        return f"{len(names)} ordered classes, {listed}"

    def methods(self) -> Iterator[str]:
        yield f"The classes had the order {quoted(self.target.class_names, limit=30)}."

    def linear_model(self, loss: str | None = None) -> LinearWords:
        return LinearWords(
            "proportional-odds regression",
            "An odds ratio multiplies the odds of a higher class {change}. Any interval is that of "
            "the odds ratio.",
            ratio="odds ratio",
            last_lines=("probability of a class above the cut = 1 / (1 + exp(-log odds))",),
            sum_name="log odds",
        )


def _own_order(column: pd.Series) -> list[Any]:
    """Return the order that numbers or ordered categories have."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        return column.cat.categories.tolist()
    labels = column.astype(object).drop_duplicates()
    numbers = pd.to_numeric(labels, errors="coerce")
    if numbers.isna().any():
        raise InputError(
            f"The classes of {quote(column.name)} have no order of their own. List "
            f"{quoted(labels)} from the lowest up: --order A,B,C (order=)."
        )
    return labels.iloc[np.argsort(numbers.to_numpy(dtype=float))].tolist()
