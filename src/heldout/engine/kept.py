"""The models of some splits, kept after their round so that a later job need not fit them again."""

import pickle
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from heldout.engine.jobs import Workspace
from heldout.model.model import Model
from heldout.plain_data import AnyValue
from heldout.procedure.blending import AnyProcedure, Blending


class Kept(AnyValue):
    """A model that may get lost, since its seed can make it again.

    No checkpoint stores it, and it leaves its process only if it can be pickled.
    """

    def to_json(self, attachments: list[Any]) -> None:
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return self._unpickled, (pickle.dumps(self.value, pickle.HIGHEST_PROTOCOL),)
        except Exception:  # a user's estimator may raise anything
            return Kept, (None,)

    @classmethod
    def _unpickled(cls, content: bytes) -> Self:
        try:
            return cls(pickle.loads(content))
        except Exception:  # such as a class that only the other process knows by that name
            return cls(None)


@dataclass(frozen=True, eq=False)
class SplitModel:
    """One model of one split: how to fit it, and what was kept of it."""

    procedure: AnyProcedure
    """A blend must have its mixture."""
    train: np.ndarray
    seeds: list[int]
    """One for each member of a blend, and else just one."""
    kept: list[Kept] = field(compare=False)

    def model(self, workspace: Workspace) -> Model:
        blend, training = self.procedure, workspace.training(self.train)
        if not isinstance(blend, Blending):
            return self.kept[0].value or blend.fit(training, self.seeds[0])
        assert blend.mixture is not None
        members = {
            name: kept.value or blend.members[name].fit(training, seed)
            for name, seed, kept in zip(blend.mixture.weights, self.seeds, self.kept, strict=True)
        }
        return blend.model_of(members, blend.mixture, training)
