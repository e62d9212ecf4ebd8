"""Held-out predictions as plain values: what the engine makes and every analysis reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from heldout.dataset.roles import Roles
from heldout.dataset.target import Target
from heldout.errors import InputError
from heldout.splits.splits import Splits

Needs = Literal["pred", "proba", "score"]

BASELINE = "baseline"
LAST_VALUE = "baseline_last"


@dataclass(frozen=True, eq=False)
class Predicted:
    """What a model said about some rows. A part that it does not give is None."""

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


def spread_columns(
    columns: np.ndarray, seen: np.ndarray, target: Target, fill: float
) -> np.ndarray:
    """One column for each class of the target, from one for each that a model saw."""
    if columns.ndim != 2 or columns.shape[1] < len(seen) or (seen < 0).any():
        raise InputError("It does not give one column for each class that it was trained on.")
    full = np.full((len(columns), target.n_classes), fill, dtype=float)
    full[:, seen] = columns[:, : len(seen)]
    return full


def concatenate(pieces: Sequence[Predicted]) -> Predicted:
    """The pieces end to end, with the parts that all of them have."""
    parts = zip(*(vars(piece).values() for piece in pieces), strict=True)
    return Predicted(*(None if any(p is None for p in ps) else np.concatenate(ps) for ps in parts))


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one model fared on all splits."""

    held_out: Predicted = field(default_factory=Predicted)
    """In the order of ``Splits.rows``."""
    training: Sequence[tuple[np.ndarray, Predicted]] = ()
    """For some splits, training rows and what the model said about them."""
    apparent: Predicted | None = None
    """All rows, predicted by the model fitted on all rows. The .632 estimates need it."""
    fit_seconds: float | None = None
    """The mean over splits."""
    details: Sequence[dict[str, Any]] = ()
    """For each split, what the fit chose and how large the model came out."""
    notes: Sequence[str] = ()
    failure: str | None = None

    @property
    def size(self) -> float:
        """The mean count of the numbers that a fit keeps; infinite where that is not known."""
        return float(np.mean([fit.get("size", np.inf) for fit in self.details] or np.inf))


@dataclass(frozen=True, eq=False)
class Study:
    """Everything that scores, intervals and comparisons are a function of."""

    target: Target
    roles: Roles
    splits: Splits
    outcomes: dict[str, Outcome]

    @property
    def candidates(self) -> list[str]:
        """The models that compete. Baselines are the yardstick."""
        models = [name for name in self.outcomes if name not in (BASELINE, LAST_VALUE)]
        return models or list(self.outcomes)
