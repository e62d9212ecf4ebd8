"""``blend``: the weighted mean of other procedures' predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from heldout.dataset.dataset import Dataset
from heldout.learners.base import Traits
from heldout.model.model import BLEND, Blend, Learned, Model
from heldout.plain_data import AnyValue
from heldout.preparation.training import Training
from heldout.procedure.procedure import Procedure
from heldout.splits.choose import inner_splits
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import Predicted, Target, concatenate
from heldout.tuning.mixture import Mixture, equal_mixture, learn_mixture
from heldout.tuning.options import Tuning

OPTIONS = ("metric", "calibrate", "threshold", "sensitivity", "costs", "pos_label")
"""Those of ``Tuned`` that bear on a blend. The others are for its members."""


@dataclass(frozen=True, eq=False)
class Blending:
    """A run learns its mixture from the held-out predictions that the run has anyway.

    Fitted by itself with no mixture, it first makes such predictions on inner splits.
    """

    members: Mapping[str, Procedure]
    tuning: Tuning
    feature_set: tuple[Any, ...] | None = None
    """That of its members."""
    mixture: Mixture | None = None

    traits = Traits(averages=True, slow=True)
    searches = True

    def options(self) -> dict[str, Any]:
        return {name: getattr(self.tuning, name) for name in OPTIONS}

    def target_of(self, target: Target) -> Target:
        return target.with_options(self.tuning.pos_label, self.tuning.costs)

    def settled_as(self, model: Model) -> "Blending":
        """Fix the weights, the decision and each member's settings at those of a fitted blend."""
        blend = model.predictor
        assert isinstance(blend, Blend) and model.decision is not None
        members = {}
        for name, fitted in blend.members.items():
            member = self.members[name]
            members[name] = member.settled_as(fitted) if member.searches else member
        return replace(self, members=members, mixture=Mixture(blend.weights, model.decision))

    def fit(self, training: Training, seed: int) -> Model:
        mixture = self.mixture or self._mixture_from_inner_splits(training, seed)
        fitted = {name: self.members[name].fit(training, seed) for name in mixture.weights}
        return self.model_of(fitted, mixture, training)

    def model_of(self, fitted: Mapping[str, Model], mixture: Mixture, training: Training) -> Model:
        """Join members that were fitted on these training rows."""
        table = training.table.with_columns(self.feature_set)
        reads_rows = any(member.schema is not None for member in fitted.values())
        members = {name: self._within(fitted[name]) for name in mixture.weights}
        target = self.target_of(table.target.take(training.rows).of_present_classes())
        return Model(
            feature_set=self.feature_set,
            schema=table.encoded().schema if reads_rows else None,
            preparation=None,
            learned=Learned(Blend(members, mixture.weights), BLEND, AnyValue(self.options())),
            decision=mixture.decision,
            target=target.without_rows(),
        )

    def _within(self, member: Model) -> Model:
        """The member as it is once the blend has taken the columns of their feature set."""
        if member.feature_set == self.feature_set:
            return structs.replace(member, feature_set=None)
        return member

    def _mixture_from_inner_splits(self, training: Training, seed: int) -> Mixture:
        table: Dataset = training.table
        splits = inner_splits(self.tuning.cv, table.take_copies(training.rows), seed)
        tested: list[np.ndarray] = []
        predictions: dict[str, list[Predicted]] = {name: [] for name in self.members}
        for train, test in splits or ():
            inner = Training(table, training.rows[train])
            if np.ptp(table.target.values[inner.rows]) > 0:
                tested.append(training.rows[test])
                for name, member in self.members.items():
                    predictions[name].append(
                        member.fit(inner, seed).predict_rows(table, tested[-1])
                    )
        if not tested:
            return equal_mixture(list(self.members), self.tuning)
        rows = np.concatenate(tested)
        truth = Cases(self.target_of(table.target).take(rows), Predicted(), table.weights[rows])
        joined = {name: concatenate(by_split) for name, by_split in predictions.items()}
        return learn_mixture(joined, truth, self.tuning)


AnyProcedure = Procedure | Blending
"""Whatever can be fitted on training rows to give a model."""
