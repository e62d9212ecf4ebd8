"""Predicting a class: one of two, or one of many."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.digits import Estimate, counted, out_of
from heldout.errors import InputError, count, quote
from heldout.seeds import at_most
from heldout.tasks.losses import BinomialLoss, Link, Loss, MultinomialLoss
from heldout.tasks.metrics import confusion, means, ranking
from heldout.tasks.metrics.budget import at_top
from heldout.tasks.metrics.custom import UserMeasure
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.ranges import ClassSets
from heldout.tasks.target import (
    MAX_CLASSES,
    MAX_CODES,
    Declared,
    Needs,
    Predicted,
    Target,
    column_by_class,
    cost_matrix,
    known_labels,
    positive_class,
    spelling,
)
from heldout.tasks.task import (
    MOST_ROWS_TO_PAIR,
    ROWS_FOR_A_FUNCTION,
    LinearWords,
    Mixing,
    Output,
    Parts,
    ScoreOf,
    Task,
    first_best,
    parts_of_loss,
    score_of_constant,
    score_of_pairs,
)

AT_RANDOM = -1
"""In place of a class: guess each class as often as it occurs."""


SMALL = 2 * MAX_CODES
"""Whole numbers up to this size may well number classes."""
MANY_VALUES = 8
ROUND_STEP = 5

MANY_CLASSES = 20
LEAST_TO_MIX = 1e-6
"""A blend's weights are learned as if no probability were smaller."""
COMMON_CLASSES = 30
KEY_METRICS = ("accuracy", "roc_auc", "log_loss")
MEANINGS = {
    "roc_auc": "ROC AUC is how often {a_row} is ranked above another. Chance gives 0.5.",
    "average_precision": (
        "Average precision is the share of the alarms that are right, averaged over all thresholds."
    ),
    "balanced_accuracy": "Balanced accuracy is the accuracy if all classes were equally common.",
    "log_loss": "Log loss judges the probabilities: 0 is perfect, and a sure mistake costs much.",
    "brier": "The Brier score is the mean squared error of the probabilities: 0 is perfect.",
    "f1": "F1 is high only if many of a class's rows are found, and few others with them.",
    "mcc": "MCC is the correlation of the predicted class with the actual one: 0 is chance.",
    "kappa": "Kappa is the share of right rows beyond chance: 1 is perfect, 0 chance.",
    "specificity": "Specificity is the share of the other rows that get no false alarm.",
    "npv": "NPV is the share of the rows with no alarm that needed none.",
}


class Classes(Task):
    """Any number of classes but two. Each is scored against the rest."""

    name = "classification"
    column_kind = "category"
    estimator_type = "classifier"
    loss: ClassVar[Loss] = MultinomialLoss()
    link_of_means = Link.PROBABILITIES
    predicts = ("pred", "proba", "score")
    mixed_part = "proba"
    given_as: ClassVar[Mapping[str, Needs]] = {part: part for part in predicts}
    is_stratified = True

    metrics: ClassVar[tuple[Measure, ...]] = (
        means.ACCURACY,
        means.ERROR,
        confusion.BALANCED_ACCURACY,
        confusion.SENSITIVITY,
        confusion.SPECIFICITY,
        confusion.PRECISION,
        confusion.NPV,
        confusion.F1,
        confusion.MCC,
        confusion.KAPPA,
        ranking.ROC_AUC,
        ranking.AVERAGE_PRECISION,
        means.LOG_LOSS,
        means.BRIER,
        means.COST,
    )
    key_metrics: ClassVar[tuple[str, ...]] = (*KEY_METRICS, "balanced_accuracy")
    plain_metric = means.ACCURACY
    squared_error = means.BRIER
    meanings: ClassVar[Mapping[str, str]] = MEANINGS

    conformal = ClassSets
    decomposed_loss = "error rate"
    analyses = frozenset({"confusion", "curves", "calibration", "sample_size"})
    checks = frozenset({"class-imbalance", "rare-class", "miscalibrated"})

    @classmethod
    def read(cls, column: pd.Series, declared: Declared) -> Target:
        name, classes = str(column.name), declared.classes
        labels = _classes_of(column) if classes is None else _label_array(list(classes))
        if len(labels) > MAX_CLASSES:
            raise InputError(
                f"The target {quote(name)} has {len(labels):,} classes, and the limit is "
                f"{MAX_CLASSES:,}. Check that it is the right column, or merge rare classes."
            )
        target = cls.without_rows(name, labels, None, None)
        target = replace(target, values=known_labels(target, column, f"The target {quote(name)}"))
        positive = positive_class(target, declared.pos_label)
        return replace(target, positive=positive, costs=cost_matrix(target, declared.costs))

    @classmethod
    def of(cls, target: Target) -> Task:
        return TwoClasses(target) if cls is Classes and target.n_classes == 2 else cls(target)

    @classmethod
    def without_rows(cls, name: str, classes: Any, pos_label: Any, costs: Any) -> Target:
        return Target(
            np.empty(0, dtype=np.intp),
            classes=np.array(classes),
            positive=None if pos_label is None else list(classes).index(pos_label),
            costs=None if costs is None else np.array(costs, dtype=float),
            name=name,
            declared_task=None if cls.name == Classes.name else cls.name,
        )

    def encode(self, column: pd.Series, subject: str) -> np.ndarray:
        return known_labels(self.target, column, subject)

    def cells(self, values: np.ndarray) -> pd.Index:
        return pd.Index(self.target.classes).take(values)

    def check_learnable(self, *, is_assumed: bool) -> None:
        super().check_learnable(is_assumed=is_assumed)
        target, name = self.target, quote(self.target.name)
        if target.n_classes == len(target):
            raise InputError(
                f"Each row has its own class of {name}, so no class could be both learned and "
                'tested. If it is a quantity, pass --task regression (task="regression").'
            )
        if is_assumed and self._has_nearly_a_class_a_row:
            raise InputError(
                f"The target {name} has {target.n_classes:,} classes in {len(target):,} rows, such "
                f"as {quote(target.labels[0])}. If it is a quantity, write it as plain numbers. "
                'If these are classes, pass --task classification (task="classification").'
            )
        if is_assumed and target.costs is None and target.may_be_counts:
            _check_numbers_are_classes(name, np.array(target.classes))

    def cautions(self, assumed: Collection[str]) -> Iterator[str]:
        target, name = self.target, quote(self.target.name)
        if self._has_nearly_a_class_a_row:
            yield (
                f"{name} has {target.n_classes:,} classes in {len(target):,} rows, so few can be "
                "both learned and tested."
            )
        if "task" in assumed and target.may_be_counts:
            yield (
                f"Each number in {name} is taken as a class. If they are counts, ratings or "
                "measurements, pass --task count, --task ordered or --task regression (task=)."
            )

    @property
    def _has_nearly_a_class_a_row(self) -> bool:
        return self.target.n_classes > max(MANY_CLASSES, len(self.target) / 2)

    @property
    def strata(self) -> np.ndarray:
        return self.target.values

    def indicators(self, values: np.ndarray) -> np.ndarray:
        return np.eye(self.target.n_classes)[values]

    @property
    def outcome_names(self) -> list[str]:
        return [f"share of {name}" for name in self.target.class_names]

    def typical(self, weights: np.ndarray | None) -> np.ndarray:
        return self.target.shares(weights)

    def typical_by(self, cell_of_row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The likeliest or the cheapest class."""
        shape = cell_of_row.max() + 1, self.target.n_classes
        totals = sparse.csr_array((weights, (cell_of_row, self.target.values)), shape=shape)
        return np.asarray(self.target.decide(totals)).ravel()

    def average(self, values: np.ndarray, weights: np.ndarray) -> Predicted:
        n_rows, n_classes = len(values), self.target.n_classes
        cells = values + n_classes * np.arange(n_rows)[:, None]
        votes = np.bincount(cells.ravel(), weights.ravel(), n_rows * n_classes)
        votes = votes.reshape(n_rows, n_classes)
        return Link.PROBABILITIES.predicted(votes / votes.sum(axis=1, keepdims=True))

    def best_constant(self, measure: Measure, weights: np.ndarray) -> int:
        """A class, or ``AT_RANDOM``.

        Guessing at random is best for a few metrics, such as the mean F1 of several classes. Where
        it makes no difference, the class is the likeliest or the cheapest.
        """
        target, shares = self.target, self.target.shares(weights)
        usual = int(target.decide(shares))
        if measure.needs != "pred" or measure is means.COST:
            return usual
        if isinstance(measure, means.RowMean):
            return int(shares.argmax())
        if isinstance(measure, UserMeasure):
            rows = at_most(ROWS_FOR_A_FUNCTION, np.arange(len(target)))
            target, weights = target.take(rows), weights[rows]
        else:  # one weighted case for each class says it all
            target, weights = replace(target, values=np.arange(len(shares))), shares
        options = [usual, *np.flatnonzero(shares).tolist()]
        scores = [score_of_constant(measure, target, weights, option) for option in options]
        guesses = Cases(target, Predicted(target.values), weights)
        if isinstance(measure, UserMeasure):
            guesses = guesses.take(at_most(MOST_ROWS_TO_PAIR, np.arange(len(guesses))))
        scores.append(self.chance_score(measure, guesses))
        return [*options, AT_RANDOM][first_best(measure, scores)]

    def constant(self, value: float, typical: np.ndarray, n_rows: int, seed: int) -> Predicted:
        labels = np.full(n_rows, value)
        if value == AT_RANDOM:
            labels = np.random.default_rng([seed, 5]).choice(len(typical), n_rows, p=typical)
        return Predicted(labels, np.tile(typical, (n_rows, 1)))

    def as_one(self, pred: np.ndarray) -> Any:
        return self.target.class_labels[pred[0]] if np.ptp(pred) == 0 else None

    def default_metric(self, *, leave_one_out: bool) -> Measure:
        if self.target.costs is not None:
            return means.COST
        if leave_one_out:
            # Leaving a row out lowers the share of its own class, which biases AUC and accuracy.
            return means.BRIER
        return ranking.ROC_AUC if isinstance(self, TwoClasses) else means.ACCURACY

    def metric_for(self, predictions: Sequence[Predicted]) -> Measure:
        if any(each.pred is None for each in predictions):
            return ranking.ROC_AUC
        can_rank = np.ptp(self.target.values) and all(
            each.ranking is not None for each in predictions
        )
        if self.target.costs is None and not can_rank:
            return means.ACCURACY
        return super().metric_for(predictions)

    def chance_score(self, measure: Measure, cases: Cases) -> float:
        """Pair each prediction with each class, weighted by its share, which is exact."""
        if isinstance(measure, UserMeasure):  # whose function may ignore weights
            return super().chance_score(measure, cases)
        shares = cases.target.shares(cases.weights)
        truth = np.repeat(np.arange(len(shares)), len(cases))
        return score_of_pairs(measure, cases, replace(cases.target, values=truth), shares[truth])

    def mistakes(self, cases: Cases) -> np.ndarray:
        """For a wrong class, the probability that the right one did not get."""
        actual, proba = cases.target.values, cases.predicted.proba
        is_wrong = cases.pred != actual
        if proba is None:
            return is_wrong.astype(float)
        return np.where(is_wrong, 1 - proba[np.arange(len(cases)), actual], 0)

    def usual_mistake(self, cases: Cases) -> tuple[Any, tuple[int, int]]:
        wrong = cases.pred[cases.pred != cases.target.values]
        return np.bincount(wrong).argmax(), (len(wrong), len(cases))

    def decompose(self, predictions: np.ndarray, truth: np.ndarray | None) -> Parts:
        return decompose_error_rate(predictions, self.target.values, truth)

    def mix(self, predictions: Sequence[Predicted], weights: Iterable[float]) -> Predicted:
        pairs = zip(weights, predictions, strict=True)
        mean = np.asarray(sum(weight * np.asarray(each.proba) for weight, each in pairs))
        return Predicted(self.target.decide(mean), mean)

    def distance(self, first: np.ndarray, second: np.ndarray) -> float:
        return float(np.mean(first != second))

    def variation(self, values: np.ndarray) -> float:
        return float(1 - np.bincount(values).max() / len(values))

    def as_numbers(self, values: np.ndarray) -> np.ndarray:
        """Whether each is the commonest class."""
        return (values == np.bincount(values).argmax()).astype(float)

    def as_ranks(self, values: np.ndarray) -> np.ndarray:
        """A column of 0 and 1 for each common class."""
        common = np.argsort(-np.bincount(values), kind="stable")[:COMMON_CLASSES]
        if len(common) == 2:  # the second column would only mirror the first
            common = common[:1]
        return (values[:, None] == common).astype(float)

    def r2_of_copying(self, sources: np.ndarray, rows: np.ndarray) -> float:
        by_chance, values = 1 - (self.target.shares() ** 2).sum(), self.target.values
        return float(1 - 2 * self.distance(values[sources], values[rows]) / by_chance)

    @property
    def output_labels(self) -> list[Any]:
        return self.target.class_labels

    def output_of(self, predicted: Predicted) -> Output:
        if predicted.proba is not None:
            return "probability"
        return "decision" if predicted.score is None else "score"

    def outputs(self, predicted: Predicted) -> np.ndarray:
        by_class = predicted.ranking
        if by_class is None:
            by_class = self.indicators(np.asarray(predicted.pred))
        return np.where(np.isfinite(by_class), by_class, 0)  # a class that the model never saw

    @property
    def description(self) -> str:
        return f"{self.name} into {self.target.n_classes} classes"

    def frame(self, predicted: Predicted) -> dict[str, Any]:
        columns = super().frame(predicted)
        if predicted.proba is not None:
            columns |= column_by_class("proba", predicted.proba, self.target)
        return columns

    def value_in_words(self, value: Any) -> str:
        return spelling(value)

    def how_good(self, score: ScoreOf) -> str | None:
        if right := score("accuracy"):
            return f"is right on {counted(right, 'rows')}"
        if pairs := score("roc_auc"):
            return f"ranks a class's own row above another in {counted(pairs, 'pairs')}"
        return None

    def meaning_of(self, metric: str) -> str | None:
        return self.meanings.get(metric, "").format(a_row=self._a_row) or None

    @property
    def _a_row(self) -> str:
        return "a class's own row"

    def constant_in_words(self, value: Any) -> str:
        return f"always says {quote(spelling(value))}"

    def baseline_in_words(
        self, own: Estimate, best: Estimate, model: str, error_of_median: float | None
    ) -> str:
        return f"That is right on {out_of(own.estimate)} rows."  # the headline has the model's

    def linear_model(self, loss: str | None = None) -> LinearWords:
        return LinearWords(
            "logistic regression",
            "A coefficient is what is added to a class's log odds against {first}, {change}.",
            last_lines=(
                "log odds of {first} = 0",
                "probability = exp(log odds) / the sum of exp(log odds) over all classes",
            ),
            sum_name="log odds of {label}",
        )

    def why_not(self, measure: Measure) -> str | None:
        lacks_costs = measure is means.COST and self.target.costs is None
        return "needs costs. Pass --cost ACTUAL PREDICTED VALUE (costs=)" if lacks_costs else None

    def mixing(self, predictions: Sequence[Predicted], measure: Measure) -> Mixing:
        """The log loss, whichever metric ranks."""
        own_class = np.arange(len(self.target)), self.target.values
        of_own_class = [np.asarray(each.proba)[own_class] for each in predictions]
        return np.maximum(of_own_class, LEAST_TO_MIX), lambda mean: -np.log(mean)


class TwoClasses(Classes):
    """One of them is the positive class, which scores and thresholds speak of."""

    loss = BinomialLoss()
    key_metrics = (*KEY_METRICS, "sensitivity", "specificity", "precision")
    metrics_at_top = at_top("score")
    analyses = Classes.analyses | {"thresholds"}
    checks = Classes.checks | {"reversed-scores"}

    def most_folds(self, folds: int) -> int:
        """AUC is taken within folds, so a fold without the rare class is wasted."""
        return min(folds, max(5, int(np.bincount(self.target.values).min())))

    @property
    def outcomes(self) -> np.ndarray:
        return (self.target.values[:, None] == 1).astype(float)

    @property
    def outcome_names(self) -> list[str]:
        return super().outcome_names[1:]

    @property
    def output_labels(self) -> list[Any]:
        return [self.target.pos_label]

    def outputs(self, predicted: Predicted) -> np.ndarray:
        return super().outputs(predicted)[:, self.target.positive, None]

    def hits(self, weights: np.ndarray) -> np.ndarray:
        return (self.target.values == self.target.positive).astype(float)

    def signed_errors(self, cases: Cases) -> np.ndarray | None:
        proba, positive = cases.predicted.proba, self.target.positive
        return None if proba is None else proba[:, positive] - (self.target.values == positive)

    def how_good(self, score: ScoreOf) -> str | None:
        positive = quote(spelling(self.target.pos_label))
        found, right = score("sensitivity"), score("precision")
        if found and right and found.estimate > 0:
            rows = counted(found, f"rows where {self.target.name} is {positive}")
            return (
                f"finds {rows}. When it says {positive}, it is right in {counted(right, 'cases')}"
            )
        if pairs := score("roc_auc"):
            ranks = f"ranks {self._a_row} above another in {counted(pairs, 'pairs')}"
            return f"{ranks}, but finds no such row at its threshold" if found else ranks
        return super().how_good(score)

    @property
    def _a_row(self) -> str:
        return f"a row that is {quote(spelling(self.target.pos_label))}"

    def baseline_in_words(
        self, own: Estimate, best: Estimate, model: str, error_of_median: float | None
    ) -> str:
        right = f"That is right on {out_of(own.estimate)} rows"
        return f"{right}, and {model} on {out_of(best.estimate)}."

    def linear_model(self, loss: str | None = None) -> LinearWords:
        return replace(
            super().linear_model(),
            how_to_read=(
                "An odds ratio multiplies the odds of {positive} {change}. Any interval is that of "
                "the odds ratio."
            ),
            ratio="odds ratio",
            last_lines=("probability = 1 / (1 + exp(-log odds))",),
        )


def _check_numbers_are_classes(name: str, classes: np.ndarray) -> None:
    """Ask for the task where whole numbers are too large and too many to be plainly classes."""
    if np.abs(classes).max() > SMALL and (
        len(classes) >= MANY_VALUES or _step(classes) >= ROUND_STEP
    ):
        raise InputError(
            f"The target {name} has {count(len(classes), 'value')} from {classes.min()} to "
            f"{classes.max()}, which may be a quantity or codes. "
            'Pass --task regression or --task classification (task="regression").'
        )


def both_classes(column: pd.Series) -> list[Any] | None:
    """Rows that are all 1, or all true, still belong to a task with two classes."""
    values = column.dropna().infer_objects()
    if values.nunique() != 1 or values.iloc[0] not in (0, 1):
        return None
    return [False, True] if values.dtype.kind == "b" else [0, 1]


def _classes_of(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _label_array(column.cat.remove_unused_categories().cat.categories.tolist())
    distinct = column.unique().tolist()
    numeric = all(isinstance(label, Real) for label in distinct)
    return _label_array(sorted(distinct, key=None if numeric else spelling))


def _label_array(labels: list[Any]) -> np.ndarray:
    """Labels in a type that scikit-learn takes for classes: booleans, integers or text."""
    if all(isinstance(label, bool | np.bool_) for label in labels):
        return np.array(labels, dtype=bool)
    if all(isinstance(x, Real) and float(x).is_integer() and abs(float(x)) < 2**63 for x in labels):
        return np.array(labels, dtype=np.int64)
    return np.array(list(dict.fromkeys(spelling(label) for label in labels)), dtype=str)


def decompose_error_rate(
    predictions: np.ndarray, y: np.ndarray, truth: np.ndarray | None = None
) -> Parts:
    """Decompose the error rate into the effects of James and Hastie (1997).

    Noise is the error of the true class, bias what the commonest prediction adds to that, and
    variance what straying from it adds. Where it is wrong, straying lowers the loss.
    """
    votes = _votes(predictions, int(max(np.nanmax(predictions), y.max())) + 1)
    of_commonest = (votes.argmax(axis=1) != y).astype(float)
    noise = None if truth is None else (truth != y).astype(float)
    return parts_of_loss(_error_rate(votes, y) - of_commonest, of_commonest, noise)


def _votes(predictions: np.ndarray, n_classes: int) -> np.ndarray:
    """Count the rounds that predict each class: a row for each case, and a column a class."""
    n_cases = predictions.shape[1]
    rounds, cases = np.nonzero(~np.isnan(predictions))
    cell = cases * n_classes + predictions[rounds, cases].astype(int)
    return np.bincount(cell, minlength=n_cases * n_classes).reshape(n_cases, n_classes)


def _error_rate(votes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return 1 - votes[np.arange(len(classes)), classes] / votes.sum(axis=1)


def are_round_amounts(column: pd.Series) -> bool:
    """Whether a few whole numbers are amounts such as 150, 200, 350 ..., and not codes."""
    if column.dtype.kind not in "iuf" or column.nunique() > MAX_CODES:
        return False
    distinct = np.unique(column.to_numpy(dtype=float))
    if len(distinct) < MANY_VALUES or not np.abs(distinct).max() < 2**53:
        return False
    step = _step(distinct)
    count_in_tens = step in (10, 100, 1000) and distinct[0] <= step  # as many lists of codes do
    return step >= ROUND_STEP and not count_in_tens


def _step(distinct: np.ndarray) -> int:
    return int(np.gcd.reduce(np.diff(distinct).astype(np.int64)))
