"""All that is done to get a model from training rows. It is what gets evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs
from sklearn.base import clone

from heldout.learners.base import Learner, Traits
from heldout.learners.foreign import ForeignLearner, learner_of
from heldout.model.model import Model
from heldout.model.predictors.foreign import Foreign
from heldout.preparation.training import Training
from heldout.procedure.candidate import Candidate
from heldout.procedure.tune import tune
from heldout.splits.choose import goes_forward
from heldout.tuning.grid import OF_MODEL, Settings, behind_wrapper, split_settings
from heldout.tuning.options import Tuning


@dataclass(frozen=True, eq=False)
class Procedure:
    """With a tuning, its parameters are named as ``Tuned`` names them."""

    candidate: Candidate
    """What a search starts from."""
    tuning: Tuning | None = None
    feature_set: tuple[Any, ...] | None = None

    @property
    def learner(self) -> Learner:
        return self.candidate.learner

    @property
    def traits(self) -> Traits:
        has_grid = self.tuning is not None and bool(self.tuning.grid)
        return self.learner.traits | Traits(restrains_itself=has_grid)

    @property
    def complexity(self) -> str | None:
        """The path of the parameter that makes it simpler or richer, if it has one."""
        path = self.candidate.complexity
        return path if path is None or self.tuning is None else OF_MODEL + path

    @property
    def searches(self) -> bool:
        if self.tuning is not None:
            return True
        is_bare = self.candidate.steps is None
        return is_bare and isinstance(self.learner, ForeignLearner) and self.learner.searches

    def parameters(self) -> Settings:
        if self.tuning is None:
            return self.candidate.parameters()
        return self.tuning.options() | behind_wrapper(self.candidate.parameters())

    def with_settings(self, settings: Settings) -> "Procedure":
        if self.tuning is None:
            return replace(self, candidate=self.candidate.with_settings(settings))
        own, of_candidate = split_settings(settings)
        candidate = self.candidate.with_settings(of_candidate)
        return replace(self, candidate=candidate, tuning=replace(self.tuning, **own))

    def unrestrained(self) -> "Procedure":
        """A copy without the pruning or early stopping that would undo a change of complexity."""
        return replace(self, candidate=replace(self.candidate, learner=self.learner.unrestrained()))

    def settled_as(self, model: Model) -> "Procedure":
        """Replace its search by what that chose for this model. Its decision and its gap remain."""
        if self.tuning is None or model.search is None:
            assert isinstance(model.predictor, Foreign)
            chosen = clone(model.predictor.estimator.best_estimator_)
            return replace(self, candidate=Candidate(learner_of(chosen)))
        tuning = replace(self.tuning, grid=None, n_iter=None)
        deciding = tuning.calibrate, tuning.threshold, tuning.sensitivity, model.target.costs
        is_needed = any(option is not None for option in deciding) or goes_forward(tuning.cv)
        candidate = self.candidate.with_settings(model.search.best_settings)
        return replace(self, candidate=candidate, tuning=tuning if is_needed else None)

    def fit(self, training: Training, seed: int) -> Model:
        """Fit it. Each part that has no ``random_state`` of its own takes the seed."""
        training = training.with_columns(self.feature_set)
        if self.tuning is None:
            return self.candidate.fit(training, seed)
        training = training.with_order_of(self.tuning.cv)
        choice = tune(self.candidate, self.tuning, training, seed)
        model = choice.candidate.fit(training, seed, self.tuning.pos_label, self.tuning.costs)
        return structs.replace(model, decision=choice.decision, search=choice.search)


def bare_models(procedures: Mapping[str, Procedure]) -> list[str]:
    """Name the models that take the table as the user gave it, with no preparation of ours."""
    return [name for name, each in procedures.items() if not each.candidate.takes_encoded_rows]
