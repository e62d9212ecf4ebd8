"""A target and predictions of it, as plain values.

The interval of a squared error takes the variance of its variance, which is an eighth power of the
target. Floats end near 1e308, so that is safe from 1e-30 to 1e30.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from heldout.errors import InputError, quote, unknown
from heldout.plain_data import require, require_numbers
from heldout.tasks.magnitudes import LARGEST, check_not_huge

if TYPE_CHECKING:
    from heldout.tasks.task import Task

MAX_CODES = 20
"""Whole numbers with more distinct values than this are a quantity, not class codes."""
MAX_CLASSES = 1_000

OUTLOOK = np.dtype(
    [(name, np.int64) for name in ("series", "origin", "step")]
    + [(name, float) for name in ("anchor", "spread", "growth", "floor", "scale")]
)
"""How a row of a series is forecast: from which period, and how many steps ahead. A number's
forecast is ``anchor`` plus ``spread`` times the prediction, and at least ``floor``. The spread is
``growth`` times that of one period ahead. ``scale`` is that of MASE, or 0 if it has none."""

Costs = Mapping[tuple[Any, Any], float]

Needs = Literal["pred", "proba", "score", "order"]


def spelling(value: Any) -> str:
    """A label as text, the same whether a whole number arrived as ``2`` or as ``2.0``."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def folded(label: str) -> str:
    """A label without what only its typing decides: case, spaces and a full stop."""
    words = unicodedata.normalize("NFKC", label).casefold().split()
    return " ".join(words).removesuffix(".")


def similar_sets(labels: Iterable[str]) -> list[list[str]]:
    """Return each set of two or more labels that look like spellings of one."""
    spellings: dict[str, list[str]] = {}
    for label in labels:
        spellings.setdefault(folded(label), []).append(label)
    return [similar for similar in spellings.values() if len(similar) > 1]


def other_spelling(label: str) -> str:
    """``2.0`` for ``2`` and the reverse: pandas writes codes as fractions once one is missing."""
    if re.fullmatch(r"-?\d+(\.0)?", label) is None:
        return label
    return label[:-2] if label.endswith(".0") else f"{label}.0"


@dataclass(frozen=True, eq=False)
class Declared:
    """What a user has said of a target, beside its column. Any other column has the same rows."""

    pos_label: Any = None
    costs: Costs | None = None
    classes: Sequence[Any] | np.ndarray | None = None
    """Fixes the classes and their order, and may hold some that no row has."""
    event: pd.Series | None = None
    horizon: float | None = None
    exposure: pd.Series | None = None


@dataclass(frozen=True, eq=False)
class Target:
    """The target of some rows: numbers, or positions in ``classes``."""

    values: np.ndarray
    classes: np.ndarray | None = None
    positive: int | None = None
    costs: np.ndarray | None = None
    """``costs[actual, predicted]``."""
    name: str = "y"
    declared_task: str | None = None
    """The name of its task, where having classes or none does not tell that."""
    exposure: np.ndarray | None = None
    """Of counts, what each was counted over. Predictions are then of one unit of that."""
    event: np.ndarray | None = None
    """Of times, whether each ended in the event."""
    event_value: str | None = None
    """The cell that stands for the event, where a user had to name it."""
    horizon: float | None = None
    """The time by which the risk of the event is predicted."""
    outlook: np.ndarray | None = None
    """Of rows of series, an ``OUTLOOK`` for each."""
    top: float | None = None
    """The share of the rows that is acted on, the highest first."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def task(self) -> "Task":
        """What kind of target it is, bound to these rows."""
        from heldout.tasks.catalogue import task_of  # which imports this module

        return task_of(self)

    @property
    def may_be_counts(self) -> bool:
        """Whether the classes are so many whole numbers that they may be a quantity."""
        return self.classes is not None and self.classes.dtype.kind == "i" and self.n_classes > 4

    @property
    def class_labels(self) -> list[Any]:
        """The classes as the user spelled them. A target that has none gives an empty list."""
        return [] if self.classes is None else self.classes.tolist()

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @cached_property
    def class_names(self) -> list[str]:
        return [spelling(label) for label in self.class_labels]

    @property
    def pos_label(self) -> Any:
        return None if self.positive is None else self.class_labels[self.positive]

    @property
    def labels(self) -> np.ndarray:
        """The target as the user spelled it, which is what estimators are given."""
        return self.decode(self.values)

    def take(self, rows: np.ndarray | slice) -> "Target":
        taken: dict[str, Any] = {name: each[rows] for name, each in self.by_row.items()}
        return replace(self, **taken)

    def as_values(self, pred: np.ndarray) -> np.ndarray:
        """Return predictions for these rows in the form of their values."""
        if self.outlook is not None and self.classes is None:
            anchor = self.outlook["anchor"]
            values = np.maximum(anchor + self.outlook["spread"] * pred, self.outlook["floor"])
            return np.where(np.abs(values) < 1e-13 * np.abs(anchor), 0, values)  # but for rounding
        return pred if self.exposure is None else pred * self.exposure

    def as_predictions(self, values: np.ndarray) -> np.ndarray:
        """Return values of these rows in the form of predictions."""
        if self.outlook is not None and self.classes is None:
            return (values - self.outlook["anchor"]) / self.outlook["spread"]
        return values if self.exposure is None else values / self.exposure

    def without_rows(self) -> "Target":
        """Only the task, the classes and the costs, which is what a model keeps."""
        return self.take(np.arange(0))

    def of_present_classes(self) -> "Target":
        """The target with only the classes that its rows have.

        They are sorted as scikit-learn does, unless their order has a meaning.
        """
        if self.classes is None:
            return self
        present = np.flatnonzero(np.bincount(self.values))
        kept = present if self.task.has_order else present[np.argsort(self.classes[present])]
        if np.array_equal(kept, np.arange(self.n_classes)):
            return self
        position = np.full(self.n_classes, -1)
        position[kept] = np.arange(len(kept))
        costs = None if self.costs is None else self.costs[np.ix_(kept, kept)]
        target = replace(
            self, values=position[self.values], classes=self.classes[kept], costs=costs
        )
        if self.positive is not None and len(kept) == 2:
            return replace(target, positive=int(position[self.positive]))
        return replace(target, positive=positive_class(target, None))

    def with_options(self, pos_label: Any, costs: Costs | None) -> "Target":
        """The target under an estimator's own positive class and costs, where it has any."""
        target = self
        if pos_label is not None and self.n_classes > 1:
            target = replace(target, positive=positive_class(self, pos_label))
        if costs is not None and self.classes is not None:
            target = replace(target, costs=cost_matrix(self, _of_own_classes(costs, self)))
        return target

    def decode(self, values: np.ndarray) -> np.ndarray:
        return values if self.classes is None else self.classes[values]

    def encode(self, labels: Any) -> np.ndarray:
        """The position in ``classes`` of each label, or -1 where it is none of them."""
        codes, distinct = pd.factorize(labels)
        return np.array([*(self._position(label) for label in distinct.tolist()), -1])[codes]

    def find(self, label: Any) -> int:
        """The position of a class that the user names in an option."""
        position = self._position(label)
        if position >= 0:
            return position
        raise unknown("class", label, self.class_names)

    def shares(self, weights: np.ndarray | None = None) -> np.ndarray:
        totals = np.bincount(self.values, weights, minlength=self.n_classes)
        return totals / totals.sum()

    def decide(self, proba: np.ndarray) -> np.ndarray:
        """The likeliest class or, with costs, the one with the least expected cost."""
        return proba.argmax(axis=-1) if self.costs is None else (proba @ self.costs).argmin(axis=-1)

    def cost_table(self) -> dict[tuple[Any, Any], float] | None:
        """The costs in the form that estimators take."""
        if self.costs is None:
            return None
        labels, cells = self.class_labels, np.ndenumerate(self.costs)
        return {(labels[a], labels[p]): float(cost) for (a, p), cost in cells}

    def check(self) -> None:
        """Raise ``DamagedError`` unless the parts of a stored target fit together."""
        from heldout.tasks.catalogue import TASKS

        require(self.declared_task in (None, *TASKS), "its task is unknown")
        if self.classes is not None:
            is_distinct = (
                self.classes.ndim == 1 and len(set(self.class_labels)) == self.n_classes > 0
            )
            require(is_distinct, "the classes must be a list of distinct labels")
        positives = (0, 1) if self.n_classes == 2 else (None,)
        require(self.positive in positives, "the positive class is wrong")
        if self.costs is not None:
            require_numbers("costs", self.costs, (self.n_classes, self.n_classes))

    @cached_property
    def _positions(self) -> dict[Any, int]:
        spellings = self.class_labels, self.class_names
        return {key: i for keys in spellings for i, key in enumerate(keys)}

    def _position(self, label: Any) -> int:
        position = self._positions.get(label, self._positions.get(spelling(label)))
        if position is not None:
            return position
        alike = [
            k for k, name in enumerate(self.class_names) if folded(name) == folded(spelling(label))
        ]
        return alike[0] if len(alike) == 1 else -1

    @property
    def by_row(self) -> dict[str, np.ndarray]:
        """The fields that have a value for each row."""
        arrays = {
            "values": self.values,
            "exposure": self.exposure,
            "event": self.event,
            "outlook": self.outlook,
        }
        return {name: each for name, each in arrays.items() if each is not None}


def joined(targets: Sequence[Target]) -> Target:
    """The rows of several parts of one target, end to end."""
    arrays: dict[str, Any] = {
        name: np.concatenate([each.by_row[name] for each in targets]) for name in targets[0].by_row
    }
    return replace(targets[0], **arrays)


def refuse_rows(is_wrong: np.ndarray, column: pd.Series, rule: str, advice: str) -> None:
    """Raise ``InputError`` at the first row that breaks a rule, which is a clause."""
    if is_wrong.any():
        row = int(is_wrong.argmax())
        cell = spelling(column.iloc[row])
        raise InputError(f"{rule}, but row {column.index[row]} holds {cell}. {advice}")


def known_labels(target: Target, column: pd.Series, subject: str) -> np.ndarray:
    """Encode labels, all of which must be classes of the target."""
    codes = target.encode(column)
    if (codes < 0).any():
        row = int(np.argmax(codes < 0))
        problem = unknown("class", column.iloc[row], target.class_names)
        raise InputError(f"{subject} has an unknown label in row {column.index[row]}. {problem}")
    return codes


def finite_numbers(column: pd.Series, subject: str) -> np.ndarray:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if not np.isfinite(numbers).all():
        row = int(np.argmax(~np.isfinite(numbers)))
        held = "is empty" if pd.isna(column.iloc[row]) else f"holds {quote(column.iloc[row])}"
        raise InputError(
            f"{subject} must hold finite numbers, but row {column.index[row]} {held}. "
            "Correct or remove that row."
        )
    return numbers


def target_numbers(column: pd.Series, subject: str) -> np.ndarray:
    """Read numbers that are in the units of the target: itself, or predictions of it."""
    numbers = finite_numbers(column, subject)
    check_not_huge(numbers, column.index, subject)
    return numbers


def is_quantity(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    distinct = pd.unique(column.to_numpy(dtype=float))
    return len(distinct) > MAX_CODES or bool((distinct != np.floor(distinct)).any())


def positive_class(target: Target, pos_label: Any) -> int | None:
    if target.n_classes != 2:
        if pos_label is not None and target.n_classes > 2:
            raise InputError(
                f"A positive class needs two classes, but {quote(target.name)} has "
                f"{target.n_classes}. Leave it out: each class is then scored against the rest."
            )
        return None
    if pos_label is not None:
        return target.find(pos_label)
    names = [name.casefold() for name in target.class_names]
    for negative, positive in (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes")):
        if set(names) == {negative, positive}:
            return names.index(positive)
    counts = np.bincount(target.values, minlength=2)
    if not counts.all():
        return int(counts.argmax())
    return int(counts[1] <= counts[0])


def _of_own_classes(costs: Any, target: Target) -> Any:
    """A whole table of costs, without the classes that the rows of one split happen to lack.

    In a shorter list an unknown class is more likely a slip, and stays an error.
    """
    if not isinstance(costs, dict) or not all(isinstance(pair, tuple) for pair in costs):
        return costs
    named = list(dict.fromkeys(label for pair in costs for label in pair))
    present = target.encode(np.array(named, dtype=object)) >= 0
    if len(costs) < len(named) ** 2 or present.sum() < target.n_classes:
        return costs
    own = {label for label, found in zip(named, present, strict=True) if found}
    return {pair: cost for pair, cost in costs.items() if own.issuperset(pair)}


def cost_matrix(target: Target, costs: Costs | None) -> np.ndarray | None:
    if costs is None:
        return None
    if not isinstance(costs, Mapping):
        raise InputError(f"costs must be a dict of {{(actual, predicted): cost}}, not {costs!r}.")
    matrix = 1 - np.eye(target.n_classes)
    for pair, cost in costs.items():
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise InputError(f"Each key of costs must be (actual, predicted), not {pair!r}.")
        if not isinstance(cost, Real) or not np.isfinite(float(cost)):
            raise InputError(f"The cost of {pair!r} must be a finite number, not {cost!r}.")
        if abs(float(cost)) > LARGEST:
            raise InputError(
                f"The cost of {pair!r} is {float(cost):g}, which is too large to compute with: the "
                f"limit is {LARGEST:g}. Use a larger unit."
            )
        matrix[target.find(pair[0]), target.find(pair[1])] = cost
    if target.n_classes > 1 and np.ptp(matrix) == 0:
        raise InputError("All costs are equal, so no prediction is better than another.")
    return matrix


@dataclass(frozen=True, eq=False)
class Predicted:
    """What a model predicts for some rows. A part that it does not give is None."""

    pred: np.ndarray | None = None
    """Numbers, or positions in the target's classes."""
    proba: np.ndarray | None = None
    """One column a class of the target, in its order."""
    score: np.ndarray | None = None
    """Like ``proba``, on any scale on which higher means likelier."""

    def take(self, rows: np.ndarray | slice) -> "Predicted":
        return Predicted(*(None if part is None else part[rows] for part in vars(self).values()))

    @property
    def ranking(self) -> np.ndarray | None:
        return self.score if self.proba is None else self.proba

    @property
    def order(self) -> np.ndarray | None:
        """One number a row that ranks the rows: the predicted one, or else the only score."""
        return self.score[:, 0] if self.pred is None and self.score is not None else self.pred

    def lacking(self, needs: Needs) -> str | None:
        """Why a metric with these needs cannot be computed, if it cannot."""
        part, noun = {
            "pred": (self.pred, "predicted labels"),
            "proba": (self.proba, "probabilities"),
            "score": (self.ranking, "probabilities or scores"),
            "order": (self.order, "risks or scores"),
        }[needs]
        return f"the model gives no {noun}" if part is None else None


Answer = Predicted | str
"""One candidate's predictions for a split, or why it failed."""


def spread_columns(
    columns: np.ndarray, seen: np.ndarray, target: Target, fill: float
) -> np.ndarray:
    """One column for each class of the target, from one for each that a model saw."""
    if columns.ndim != 2 or columns.shape[1] < len(seen) or (seen < 0).any():
        raise InputError("It does not give one column for each class that it was trained on.")
    full = np.full((len(columns), target.n_classes), fill, dtype=float)
    full[:, seen] = columns[:, : len(seen)]
    return full


def in_classes_of(target: Target, predicted: Predicted, own: Target) -> Predicted:
    """Predictions in the classes of ``target``, from those in the classes of ``own``.

    A class that ``own`` lacks gets probability 0.
    """
    if own.classes is None or own.classes is target.classes:
        return predicted
    seen = target.encode(own.classes)
    return Predicted(
        None if predicted.pred is None else seen[predicted.pred],
        None if predicted.proba is None else spread_columns(predicted.proba, seen, target, 0),
        None if predicted.score is None else spread_columns(predicted.score, seen, target, -np.inf),
    )


def concatenate(predictions: Sequence[Predicted]) -> Predicted:
    """The predictions end to end, with the parts that all of them have."""
    shared = {}
    for name in ("pred", "proba", "score"):
        parts = [getattr(each, name) for each in predictions]
        if all(part is not None for part in parts):
            shared[name] = np.concatenate(parts)
    return Predicted(**shared)


def column_by_class(prefix: str, values: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    """Name each column of rows by classes, as in ``proba_yes``."""
    names = (f"{prefix}_{name}" for name in target.class_names)
    return dict(zip(names, values.T, strict=True))
