"""All that is done to get a model from training rows. It is what gets evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs
from sklearn.base import clone

from heldout.data.dataset import Dataset
from heldout.data.splitting import goes_forward
from heldout.fitting.search import tune
from heldout.fitting.tuning import Tuning
from heldout.learners.base import Learner, Traits
from heldout.learners.foreign import ForeignLearner, learner_of
from heldout.learners.preparation.prepare import Steps
from heldout.learners.preparation.training import Training
from heldout.learners.settings import (
    OF_MODEL,
    Settings,
    behind_wrapper,
    no_such_parameter,
    split_settings,
)
from heldout.model.model import Model
from heldout.model.predictors.estimators import Foreign


@dataclass(frozen=True, eq=False)
class Procedure:
    """A learner behind its preparation, with any tuning, on some of the columns.

    Its parameters are named as in ``Tuned(Prepared(learner))``: each layer that it has puts
    ``model__`` before those inside it.
    """

    learner: Learner
    steps: Steps | None = None
    tuning: Tuning | None = None
    feature_set: tuple[Any, ...] | None = None

    @property
    def untuned(self) -> "Procedure":
        """What a search starts from, once the columns have been taken."""
        return Procedure(self.learner, self.steps)

    @property
    def takes_encoded_rows(self) -> bool:
        return self.steps is not None or self.learner.takes_encoded_rows

    @property
    def traits(self) -> Traits:
        has_grid = self.tuning is not None and bool(self.tuning.grid)
        return self.learner.traits | Traits(restrains_itself=has_grid)

    @property
    def complexity(self) -> str | None:
        """The path of the parameter that makes it simpler or richer, if it has one."""
        path = self.learner.complexity
        return path and OF_MODEL * len(self._layers) + path

    @property
    def searches(self) -> bool:
        if self.tuning is not None:
            return True
        is_bare = self.steps is None
        return is_bare and isinstance(self.learner, ForeignLearner) and self.learner.searches

    @property
    def _layers(self) -> list[Steps | Tuning]:
        """From the inside out."""
        return [layer for layer in (self.steps, self.tuning) if layer is not None]

    def parameters(self) -> Settings:
        parameters = self.learner.parameters()
        for layer in self._layers:
            parameters = layer.options() | behind_wrapper(parameters)
        return parameters

    def with_settings(self, settings: Settings) -> "Procedure":
        """A copy with these parameters changed. Behind steps, ``model`` is another estimator."""
        tuning = self.tuning
        if tuning is not None:
            of_tuning, settings = split_settings(settings)
            tuning = replace(tuning, **of_tuning)
        own, of_learner = ({}, settings) if self.steps is None else split_settings(settings)
        learner = learner_of(own.pop("model")) if "model" in own else self.learner
        try:
            if of_learner:
                learner = learner.with_settings(of_learner)
            steps = self.steps and replace(self.steps, **own)
        except (ValueError, TypeError) as error:
            known = Procedure(learner, self.steps).parameters()
            for path in settings:
                if path not in known:
                    raise no_such_parameter(path, known) from error
            raise
        return Procedure(learner, steps, tuning, self.feature_set)

    def unrestrained(self) -> "Procedure":
        """A copy without the pruning or early stopping that would undo a change of complexity."""
        return replace(self, learner=self.learner.unrestrained())

    def settled_as(self, model: Model) -> "Procedure":
        """Replace its search by what that chose for this model. Its decision and its gap remain."""
        if self.tuning is None or model.search is None:
            assert isinstance(model.predictor, Foreign)
            chosen = clone(model.predictor.estimator.best_estimator_)
            return replace(self, learner=learner_of(chosen), steps=None)
        tuning = replace(self.tuning, grid=None, n_iter=None)
        deciding = (
            tuning.calibrate,
            tuning.threshold,
            tuning.sensitivity,
            tuning.top,
            model.target.costs,
        )
        is_needed = any(option is not None for option in deciding) or goes_forward(tuning.cv)
        best = self.untuned.with_settings(model.search.best_settings)
        return Procedure(best.learner, best.steps, tuning if is_needed else None, self.feature_set)

    def fit(self, training: Training, seed: int) -> Model:
        """Fit it. Each part that has no ``random_state`` of its own takes the seed."""
        training = training.with_columns(self.feature_set)
        if self.tuning is None:
            return self._fit_as_set(training, seed, Tuning())
        training = training.with_order_of(self.tuning.cv)
        choice = tune(self.untuned, self.tuning, training, seed)
        model = choice.candidate._fit_as_set(training, seed, self.tuning)
        return structs.replace(model, decision=choice.decision, search=choice.search)

    def _fit_as_set(self, training: Training, seed: int, tuning: Tuning) -> Model:
        """Fit it with no search. ``tuning`` may have its own positive class and costs."""
        schema = preparation = None
        rows: Dataset
        if self.steps is not None:
            prepared = training.prepared(self.steps, seed, self.learner.takes_terms)
            schema, preparation, rows = prepared.schema, prepared.preparation, prepared.data
        elif self.learner.takes_encoded_rows:
            schema, rows = training.encoded.schema, training.encoded
        else:
            rows = training.as_given().renumbered()
        rows = replace(rows, target=rows.target.with_options(tuning.pos_label, tuning.costs))
        limits = self.learner.limits_on(rows.target, rows.roles)
        learned = structs.replace(self.learner.fit_any_task(rows, seed), limits=limits)
        target = rows.target.without_rows()
        return Model(training.feature_set, schema, preparation, learned, None, target)


def bare_models(procedures: Mapping[str, Procedure]) -> list[str]:
    """Name the models that take the table as the user gave it, with no preparation of ours."""
    return [name for name, each in procedures.items() if not each.takes_encoded_rows]
