"""What every kind of target must say of itself. Code outside this package only asks it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from heldout.digits import Estimate
from heldout.errors import InputError, check_choice, quote
from heldout.tasks.limits import Limits
from heldout.tasks.losses import Link, Loss, Objective
from heldout.tasks.metrics.budget import AtTop
from heldout.tasks.metrics.custom import UserMeasure
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.ranges import Conformal
from heldout.tasks.target import Declared, Needs, Predicted, Target

ROWS_FOR_A_FUNCTION, MOST_ROWS_TO_PAIR = 5_000, 300
"""A user's function is called on a sample of the rows."""
CLEARLY_BETTER = 1e-9
FEW_ROWS = 500

Parts = dict[str, np.ndarray]


ScoreOf = Callable[[str], Estimate | None]
"""From a metric's name to the chosen model's score, or to None where that is undefined."""
Output = Literal["value", "probability", "score", "decision"]
"""What is explained: the predicted number; or of a class, the first that the model gives of its
probability, its score, and 1 where it is predicted and else 0."""
MOST_PAIRS = 2_000_000
Mixing = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]
"""A number for each model and row, and each row's loss as a function of its mean over models."""


@dataclass(frozen=True)
class LinearWords:
    """How a linear model of a task is named and read."""

    name: str
    how_to_read: str
    """It may name the ``{target}``, the ``{positive}`` or ``{first}`` class, and ``{change}``."""
    ratio: str | None = None
    """What e to the power of a coefficient is called, where that is how it is read."""
    last_lines: Sequence[str] = ()
    """Those of its equation, from the sums to a prediction. They may name the same."""
    sum_name: str = "{target}"
    """What a sum of terms is. ``{label}`` stands for its class."""


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """One kind of target, bound to the target of some rows. ``Target.task`` gives it."""

    target: Target

    name: ClassVar[str]
    """What users pass as ``task``. Stored runs hold it, so it never changes."""
    column_kind: ClassVar[Literal["number", "category"]]
    """How the target's cells are read, and how its values are compared."""
    estimator_type: ClassVar[str]
    """scikit-learn's word for the estimators that can be fitted on it."""
    loss: ClassVar[Loss]
    losses: ClassVar[Mapping[Measure, str]] = {}
    """For a metric that another loss suits better, the ``loss`` setting of the learners."""
    is_plain: ClassVar[bool] = True
    """Whether any estimator can take the target as it is. If not, ``plain`` stands in for it."""
    has_order: ClassVar[bool] = False
    """Whether the order of the classes has a meaning."""
    has_last_value: ClassVar[bool] = True
    """Whether a row's target is known at its time, so that a baseline can repeat it."""
    least_leaf: ClassVar[int] = 1
    """The rows that it takes for a leaf's mean to be of any use."""
    link_of_means: ClassVar[Link]
    """From a mean of ``indicators``, such as a leaf's, to a prediction."""
    link_to_recalibrate: ClassVar[Link | None] = None
    """The scale on which a predicted number is moved to suit new rows. Classes have none."""
    predicts: ClassVar[tuple[Needs, ...]]
    """The parts that a prediction may have."""
    mixed_part: ClassVar[Needs]
    """The one that a blend averages."""
    prediction: ClassVar[str] = "predicted"
    """The name of the column of predictions."""
    given_as: ClassVar[Mapping[str, Needs]] = {"pred": "pred"}
    """The part of a prediction that each of ``y_pred``, ``y_proba`` and ``y_score`` gives."""
    is_stratified: ClassVar[bool] = False

    metrics: ClassVar[tuple[Measure, ...]]
    """The built-in ones, in the order in which they are listed."""
    metrics_at_top: ClassVar[tuple[AtTop, ...]] = ()
    """Those of a budget: precision, recall and lift."""
    hits_are_rows: ClassVar[bool] = True
    """Whether a row is a hit or none, and not an amount of them."""
    key_metrics: ClassVar[tuple[str, ...]]
    """Those that are printed beside the one that ranks."""
    plain_metric: ClassVar[Measure]
    """The one that anyone can picture."""
    squared_error: ClassVar[Measure]
    meanings: ClassVar[Mapping[str, str]] = {}
    """A sentence on each metric that ``how_good`` does not put in words."""

    conformal: ClassVar[type[Conformal] | None]
    decomposed_loss: ClassVar[str]
    """The name of the loss that bias and variance add up to."""
    analyses: ClassVar[frozenset[str]] = frozenset()
    checks: ClassVar[frozenset[str]] = frozenset()
    """With ``analyses``: of those that suit only some tasks, the ones that suit this."""

    # Reading the target

    @classmethod
    @abstractmethod
    def read(cls, column: pd.Series, declared: Declared) -> Target:
        """Encode a named column that has no missing cells, or raise ``InputError``."""

    @classmethod
    def of(cls, target: Target) -> "Task":
        """Return the task of a target that this class has read."""
        return cls(target)

    @classmethod
    @abstractmethod
    def without_rows(cls, name: str, classes: Any, pos_label: Any, costs: Any) -> Target:
        """Return the target that a stored run describes. ``costs`` is a matrix."""

    @abstractmethod
    def encode(self, column: pd.Series, subject: str) -> np.ndarray:
        """Return further cells, such as predictions, in the form of the target's values."""

    def cells(self, values: np.ndarray) -> Any:
        """Return values as a column of a frame."""
        return values

    def check_learnable(self, *, is_assumed: bool) -> None:
        """Refuse a target that no model could be fitted on and judged by."""
        if np.ptp(self.target.values) == 0:
            only = "class" if self.column_kind == "category" else "value"
            raise InputError(
                f"The target {quote(self.target.name)} has only one {only}, "
                f"{quote(self.target.labels[0])}, so there is nothing to predict. Check that it is "
                "the right column."
            )

    def cautions(self, assumed: Collection[str]) -> Iterator[str]:
        """Yield notes on how the target was taken. ``assumed`` has the options that were open."""
        yield from ()

    # Splitting and fitting

    @property
    def strata(self) -> np.ndarray:
        """Each row's stratum, numbered from 0. Splits and samples keep their shares."""
        return np.zeros(len(self.target), dtype=np.intp)

    def most_folds(self, folds: int) -> int:
        """Return this number of folds, or a smaller one that suits the rows better."""
        return folds

    @abstractmethod
    def indicators(self, values: np.ndarray) -> np.ndarray:
        """Return rows by columns whose means are a prediction, by ``link_of_means``."""

    @property
    def outcomes(self) -> np.ndarray:
        """Rows by the columns whose means are worth learning, such as for a category's levels."""
        return self.indicators(self.plain().values)

    @property
    def outcome_names(self) -> list[str]:
        """What the mean of each column of ``outcomes`` is called."""
        return ["mean target"]

    def objective(self, weights: np.ndarray, loss: str | None = None) -> Objective:
        """Return what a linear or additive model with this ``loss`` setting minimises."""
        check_choice("loss", loss, (None,))
        return Objective(self.loss, self.outcomes, weights)

    @property
    def focused(self) -> "Task":
        """The task without what has no bearing on predictions, and would mislead a rich model."""
        return self

    def boosted_objective(self, weights: np.ndarray, loss: str | None = None) -> Objective:
        """Return what boosting minimises, which must be a sum over rows."""
        return self.objective(weights, loss)

    def deviance(self, cases: Cases) -> float | None:
        """Return that of predictions, for a task whose likelihood no metric gives."""
        return None

    def plain(self, weights: np.ndarray | None = None) -> Target:
        """Return plain numbers or classes, whose means are what is to be predicted."""
        return self.target

    def weights_of_plain(self, weights: np.ndarray | None) -> np.ndarray | None:
        """Return the weights that those means take."""
        return weights

    @property
    def limits_of_plain(self) -> Limits | None:
        """What the predictions of a model that was fitted to ``plain`` are held within."""
        return None

    def to_split_on(self, weights: np.ndarray) -> np.ndarray | None:
        """Return numbers that show a forest better than ``plain`` does which rows differ."""
        return None

    def limits(self, *, in_time: bool) -> Limits | None:
        """Return what predictions are held within, as far as the values show any limits."""
        return None

    # Means, and the best prediction without features

    @abstractmethod
    def typical(self, weights: np.ndarray | None) -> np.ndarray:
        """Return the weighted mean of the rows' ``indicators``."""

    @abstractmethod
    def typical_by(self, cell_of_row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the one value that stands for each cell of rows."""

    @abstractmethod
    def average(self, values: np.ndarray, weights: np.ndarray) -> Predicted:
        """Predict from a line of values for each row, such as those of its neighbours."""

    def is_best_at_the_mean(self, measure: Measure) -> bool:
        """Whether, of all constants, the metric is known to favour the mean."""
        return False

    @abstractmethod
    def best_constant(self, measure: Measure, weights: np.ndarray) -> float:
        """Return the value that scores best if it is predicted for all these rows."""

    @abstractmethod
    def constant(self, value: float, typical: np.ndarray, n_rows: int, seed: int) -> Predicted:
        """Predict what ``best_constant`` gave, for so many rows."""

    @abstractmethod
    def as_one(self, pred: np.ndarray) -> Any:
        """Return the label or number that sums up a baseline's predictions, or None if none can."""

    # Scoring

    @abstractmethod
    def default_metric(self, *, leave_one_out: bool) -> Measure: ...

    def metric_for(self, predictions: Sequence[Predicted]) -> Measure:
        """Return the default among the metrics that all these given predictions have."""
        return self.default_metric(leave_one_out=False)

    def can_score(self, measure: Measure) -> bool:
        if isinstance(measure, UserMeasure):
            return measure.needs in self.predicts
        if measure in self.metrics_at_top:
            return self.target.top is not None
        return measure in self.metrics and self.why_not(measure) is None

    def why_no_budget(self) -> str | None:
        """Say why its rows cannot be chosen by a budget, as the rest of a sentence."""
        if not self.metrics_at_top or self.target.outlook is not None:
            return "needs two classes, amounts, counts or an event, and no series"
        if self.target.costs is not None:
            return "and costs each fix the decision. Give one"
        if (self.target.values < 0).any():
            return f"speaks of shares of a total, and {quote(self.target.name)} has values below 0"
        return None

    def hits(self, weights: np.ndarray) -> np.ndarray:
        """Return what acting on each row would find."""
        return self.observed(weights)

    def why_not(self, measure: Measure) -> str | None:
        """Say why one of its metrics cannot score these rows, as the rest of a sentence."""
        return None

    @property
    def listed_metrics(self) -> list[Measure]:
        """Those that every run gives."""
        return list(filter(self.can_score, (*self.metrics_at_top, *self.metrics)))

    @abstractmethod
    def mixing(self, predictions: Sequence[Predicted], measure: Measure) -> Mixing:
        """Return what the weights of a blend are learned from, where this metric ranks."""

    def chance_score(self, measure: Measure, cases: Cases) -> float:
        """Return the score if predictions and truth were independent.

        Each prediction is paired with all other rows' targets or, past two million pairs, with a
        sample of them.
        """
        n_rows = len(cases)
        shuffled = np.random.default_rng(0).permutation(n_rows)
        shifts = range(int(np.clip(MOST_PAIRS // n_rows, 1, n_rows)))
        partner = np.concatenate([np.roll(shuffled, shift) for shift in shifts])
        return score_of_pairs(measure, cases, cases.target.take(partner), cases.weights[partner])

    def observed(self, weights: np.ndarray) -> np.ndarray:
        """Return the values that predictions should equal on average."""
        return self.target.values

    def signed_errors(self, cases: Cases) -> np.ndarray | None:
        """Return how far each prediction is too high, where that has a meaning."""
        if self.column_kind != "number" or cases.predicted.pred is None:
            return None
        return cases.pred - self.observed(cases.weights)

    @abstractmethod
    def mistakes(self, cases: Cases) -> np.ndarray:
        """Return how wrong each prediction is, to rank the worst by. A right one has 0."""

    @abstractmethod
    def usual_mistake(self, cases: Cases) -> tuple[Any, tuple[int, int] | None]:
        """Sum up one row's predictions as one value; for labels, also how many of all are wrong."""

    @abstractmethod
    def decompose(self, predictions: np.ndarray, truth: np.ndarray | None) -> Parts:
        """Take each row's loss apart into bias, variance and noise.

        ``predictions`` has a row for each round of training and a column for each row, with NaN
        where the round did not predict it. ``truth`` is the target without its noise, if known.
        """

    # Mixing predictions

    @abstractmethod
    def mix(self, predictions: Sequence[Predicted], weights: Iterable[float]) -> Predicted:
        """Return the weighted mean of some predictions. The weights add up to 1."""

    def bags_its_blend(self, n_rows: int) -> bool:
        """Whether so many rows say too little for a single selection of a blend's members."""
        return not self.is_plain and n_rows <= FEW_ROWS

    def lead_over_blend(self, n_rows: int) -> int:
        """Return by how many standard errors a model must lead a blend, to be taken before it."""
        return 1

    # What the checks go by

    def faces(self) -> Iterator[tuple[np.ndarray | None, Target]]:
        """Yield each plain target that a leak could give away, after its rows or None for all."""
        yield None, self.plain()

    @abstractmethod
    def distance(self, first: np.ndarray, second: np.ndarray) -> float:
        """Return the mean loss of taking some values for others."""

    @abstractmethod
    def variation(self, values: np.ndarray) -> float:
        """Return the ``distance`` of some values from the best constant."""

    @abstractmethod
    def as_numbers(self, values: np.ndarray) -> np.ndarray:
        """Return a number for each value, in which a trend or a change would show."""

    @abstractmethod
    def as_ranks(self, values: np.ndarray) -> np.ndarray:
        """Return a few columns that stand for the values, and that no outlier dominates."""

    @abstractmethod
    def r2_of_copying(self, sources: np.ndarray, rows: np.ndarray) -> float:
        """Return the share of the variation of some rows' targets that other rows' predict."""

    # Explaining

    @property
    def output_labels(self) -> list[Any]:
        """The class of each column of ``outputs``, or None for a column that is of none."""
        return [None]

    @abstractmethod
    def output_of(self, predicted: Predicted) -> Output: ...

    @abstractmethod
    def outputs(self, predicted: Predicted) -> np.ndarray:
        """Return rows by outputs: the numbers that effects and contributions are of."""

    # Frames and words

    @property
    def description(self) -> str:
        return self.name

    def frame(self, predicted: Predicted) -> dict[str, Any]:
        """Return the columns that ``predict`` gives."""
        assert predicted.pred is not None
        return {self.prediction: self.target.decode(predicted.pred)}

    @property
    def prediction_in_words(self) -> str:
        """What a predicted number is."""
        return f"predicted {self.target.name}"

    @abstractmethod
    def value_in_words(self, value: Any) -> str: ...

    @abstractmethod
    def how_good(self, score: ScoreOf) -> str | None:
        """Say what the chosen model does, as the rest of a sentence whose subject it is."""

    def methods(self) -> Iterator[str]:
        """Yield what the methods of a paper would say of the task."""
        yield from ()

    def meaning_of(self, metric: str) -> str | None:
        return self.meanings.get(metric, "").format(target=self.target.name) or None

    @abstractmethod
    def constant_in_words(self, value: Any) -> str:
        """Say what a baseline predicts, as the rest of a sentence whose subject it is."""

    @abstractmethod
    def baseline_in_words(
        self, own: Estimate, best: Estimate, model: str, error_of_median: float | None
    ) -> str:
        """Set a baseline's ``plain_metric`` beside that of the chosen model."""

    @abstractmethod
    def linear_model(self, loss: str | None = None) -> LinearWords:
        """Return the words on a linear model that was fitted with this ``loss`` setting."""


def score_of_pairs(measure: Measure, cases: Cases, truth: Target, weights: np.ndarray) -> float:
    """Score the predictions, repeated as often as it takes, against these targets."""
    paired = cases.take(np.tile(np.arange(len(cases)), len(truth) // len(cases)))
    return measure.value(Cases(truth, paired.predicted, paired.weights * weights))


def score_of_constant(
    measure: Measure, target: Target, weights: np.ndarray, constant: float
) -> float:
    return measure.value(Cases(target, Predicted(np.full(len(target), constant)), weights))


def first_best(measure: Measure, scores: list[float]) -> int:
    merits = np.nan_to_num(measure.sign * np.array(scores), nan=-np.inf, neginf=-np.inf)
    return int(np.argmax(merits >= merits.max() - CLEARLY_BETTER * max(1, abs(merits.max()))))


def parts_of_loss(
    variance: np.ndarray, bias_and_noise: np.ndarray, noise: np.ndarray | None
) -> Parts:
    if noise is None:
        noise = np.full(len(variance), np.nan)
    return {
        "loss": variance + bias_and_noise,
        "variance": variance,
        "bias_and_noise": bias_and_noise,
        "bias": bias_and_noise - noise,
        "noise": noise,
    }
