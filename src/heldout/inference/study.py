"""Held-out predictions as plain values: what the engine makes and every analysis reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from heldout.data.roles import Roles
from heldout.data.splits import Splits
from heldout.plain_data import Setting
from heldout.tasks.target import Predicted, Target

BASELINE = "baseline"
LAST_VALUE = "baseline_last"
LAST_SEASON = "baseline_season"
BASELINES = (BASELINE, LAST_VALUE, LAST_SEASON)


@dataclass(frozen=True)
class FitDetails:
    """What one fit chose, and how large its model came out."""

    settings: dict[str, Setting] = field(default_factory=dict)
    features: list[str] | None = None
    """Those that a selection kept."""
    leaves: int | None = None
    size: int | None = None
    """The count of nodes, coefficients or stored cells, where the kind of model is known."""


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
    given: Sequence[str] = ()
    """The outcomes that are existing scores. Like the baselines, they are a yardstick."""

    @property
    def candidates(self) -> list[str]:
        """The models that compete. Baselines are the yardstick."""
        models = [name for name in self.outcomes if name not in (*BASELINES, *self.given)]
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
