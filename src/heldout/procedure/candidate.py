"""A learner behind its preparation, with every setting fixed."""

from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from heldout.dataset.dataset import Dataset
from heldout.learners.base import Learner
from heldout.learners.foreign import learner_of
from heldout.model.model import Model
from heldout.preparation.steps import Steps
from heldout.preparation.training import Training
from heldout.tuning.grid import (
    OF_MODEL,
    Settings,
    behind_wrapper,
    no_such_parameter,
    split_settings,
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its parameters are named as ``Prepared`` names them: the learner's begin with ``model__``."""

    learner: Learner
    steps: Steps | None = None

    @property
    def takes_encoded_rows(self) -> bool:
        return self.steps is not None or self.learner.takes_encoded_rows

    @property
    def complexity(self) -> str | None:
        path = self.learner.complexity
        return path if path is None or self.steps is None else OF_MODEL + path

    def parameters(self) -> Settings:
        if self.steps is None:
            return self.learner.parameters()
        return self.steps.options() | behind_wrapper(self.learner.parameters())

    def with_settings(self, settings: Settings) -> "Candidate":
        """A copy with these parameters changed. Behind steps, ``model`` is another estimator."""
        own, of_learner = ({}, settings) if self.steps is None else split_settings(settings)
        learner = learner_of(own.pop("model")) if "model" in own else self.learner
        try:
            if of_learner:
                learner = learner.with_settings(of_learner)
            steps = self.steps and replace(self.steps, **own)
        except (ValueError, TypeError) as error:
            known = replace(self, learner=learner).parameters()
            for path in settings:
                if path not in known:
                    raise no_such_parameter(path, known) from error
            raise
        return Candidate(learner, steps)

    def fit(self, training: Training, seed: int, pos_label: Any = None, costs: Any = None) -> Model:
        """Fit it. ``pos_label`` and ``costs`` are those of a ``Tuned`` that has its own."""
        schema = preparation = None
        rows: Dataset
        if self.steps is not None:
            prepared = training.prepared(self.steps, seed, self.learner.takes_terms)
            schema, preparation, rows = prepared.schema, prepared.preparation, prepared.data
        elif self.learner.takes_encoded_rows:
            schema, rows = training.encoded.schema, training.encoded
        else:
            rows = training.as_given().renumbered()
        rows = replace(rows, target=rows.target.with_options(pos_label, costs))
        limits = self.learner.limits_on(rows.target, rows.roles)
        learned = structs.replace(self.learner.fit(rows, seed), limits=limits)
        target = rows.target.without_rows()
        return Model(training.feature_set, schema, preparation, learned, None, target)
