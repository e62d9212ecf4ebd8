"""Held-out predictions as plain values: what the engine makes and every analysis reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from heldout.dataset.roles import Roles
from heldout.dataset.target import Target
from heldout.errors import InputError
from heldout.splits.splits import Splits

Needs = Literal["pred", "proba", "score"]
Setting = bool | int | float | str | None

BASELINE = "baseline"
LAST_VALUE = "baseline_last"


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

    def lacking(self, needs: Needs) -> str | None:
        """Why a metric with these needs cannot be computed, if it cannot."""
        part, noun = {
            "pred": (self.pred, "predicted labels"),
            "proba": (self.proba, "probabilities"),
            "score": (self.ranking, "probabilities or scores"),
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
    joined = {}
    for name in ("pred", "proba", "score"):
        parts = [getattr(each, name) for each in predictions]
        if all(part is not None for part in parts):
            joined[name] = np.concatenate(parts)
    return Predicted(**joined)


@dataclass(frozen=True)
class FitDetails:
    """What one fit chose, and how large its model came out."""

    settings: dict[str, Setting] = field(default_factory=dict)
    features: list[str] | None = None
    """Those that a selection kept."""
    leaves: int | None = None
    size: int | None = None
    """The count of nodes, coefficients or stored cells, where the kind of model is known."""


def as_setting(value: Any) -> Setting:
    """A setting in the form in which it is shown and written as JSON."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    return value if value is None or isinstance(value, bool | int | float | str) else str(value)


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one model fared on all splits."""

    held_out: Predicted = field(default_factory=Predicted)
    """In the order of ``Splits.rows``."""
    training: Sequence[tuple[np.ndarray, Predicted]] = ()
    """For some splits, training rows and the model's predictions for them."""
    apparent: Predicted | None = None
    """All rows, predicted by the model fitted on all rows. Some bootstrap estimates need it."""
    fit_seconds: float | None = None
    """The mean over splits."""
    details: Sequence[FitDetails] = ()
    """For each split, what the fit chose and how large the model came out."""
    notes: Sequence[str] = ()
    failure: str | None = None
    n_splits: int | None = None
    """For a model that was dropped, the number of first splits that it has predictions for."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """For a blend, those of its members once it has learned from all rows."""
    overfit: float = 1.0
    """The share of its held-out squared error that its training rows lack; 1 where not known."""

    def with_only(self, held_out: Predicted) -> "Outcome":
        """Return the outcome of some of its predictions, by fits that are as steady as these."""
        return Outcome(held_out, details=self.details[:1], overfit=self.overfit)

    @property
    def size(self) -> float:
        """The mean count of the numbers that a fit keeps; infinite where that is not known."""
        return float(np.mean([fit.size or np.inf for fit in self.details] or np.inf))


@dataclass(frozen=True, eq=False)
class Study:
    """Everything that scores, intervals and comparisons are a function of."""

    target: Target
    roles: Roles
    splits: Splits
    outcomes: dict[str, Outcome]
    n_features: int = 0
    """Those that the models were fitted on, where that is known."""

    @property
    def candidates(self) -> list[str]:
        """The models that compete. Baselines are the yardstick."""
        models = [name for name in self.outcomes if name not in (BASELINE, LAST_VALUE)]
        return models or list(self.outcomes)

    def as_far_as(self, model: str) -> "Study":
        """Return the study on just the splits that this model was fitted on."""
        n_splits = self.outcomes[model].n_splits
        if n_splits is None:
            return self
        splits = self.splits.take(range(n_splits))
        outcomes = {
            name: replace(
                outcome,
                held_out=outcome.held_out.take(slice(len(splits.rows))),
                training=outcome.training[:n_splits],
                details=outcome.details[:n_splits],
                n_splits=None,
            )
            for name, outcome in self.outcomes.items()
            if (outcome.n_splits or n_splits) >= n_splits
        }
        return replace(self, splits=splits, outcomes=outcomes)
