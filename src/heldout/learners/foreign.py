"""The adapter that makes any estimator a learner. Its traits are guessed from class names."""

import functools
import operator
from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.utils import get_tags

from heldout.data.dataset import Dataset
from heldout.errors import InputError
from heldout.learners.base import Compiler, Learner, Traits
from heldout.learners.settings import Settings
from heldout.learners.tree import TreeLearner
from heldout.model.foreign.adapted_booster import adapted, cannot_be_cloned, fails_on
from heldout.model.foreign.fit import as_given, fit, fresh
from heldout.model.foreign.logistic import DEPRECATED
from heldout.model.foreign.parts import is_ours, library_name, nested, open_parameters, owner_of
from heldout.model.foreign.predict import categories_in
from heldout.model.foreign.private import BaseSearchCV
from heldout.model.model import Learned
from heldout.model.predictors.estimators import TREE_TYPES, Foreign
from heldout.plain_data import AnyValue
from heldout.tasks.target import Target
from heldout.tree.base import TreeEstimator

COMPLEXITIES = (
    "hidden_layer_sizes",
    "n_neighbors",
    "max_depth",
    "C",
    "alpha",
    "var_smoothing",
    "n_components",
)
"""An estimator's complexity is taken to be the first of these that a known library gave it."""


def learner_of(estimator: Any) -> Learner:
    """Make a learner of an estimator. A subclass of ours may fit differently, and so is foreign."""
    if type(estimator) in TREE_TYPES.values():
        return TreeLearner(estimator)
    own = getattr(estimator, "_learner", None) if is_ours(estimator) else None
    return own if isinstance(own, Learner) else ForeignLearner(adapted(estimator, cannot_be_cloned))


@dataclass(frozen=True)
class ForeignLearner(Learner):
    estimator: Any

    takes_encoded_rows = False

    @property
    def traits(self) -> Traits:
        return functools.reduce(operator.or_, map(_guess_traits, nested(self.estimator)), Traits())

    @property
    def searches(self) -> bool:
        """Whether it is one of scikit-learn's searches, which has a ``best_estimator_``."""
        return isinstance(self.estimator, BaseSearchCV)

    @property
    def complexity(self) -> str | None:
        names: tuple[str, ...] = COMPLEXITIES
        if self.traits.boosts:
            names = ("n_estimators", "max_iter", "iterations")
        elif any(_is_named(part, "PolynomialFeatures") for part in nested(self.estimator)):
            names = ("degree",)
        settings = self.parameters()
        known = [
            path
            for path, value in settings.items()
            if library_name(owner_of(path, settings, self.estimator))
            and not (isinstance(value, str) and value == DEPRECATED)
        ]
        # Of equal names, the last belongs to the step that predicts.
        paths = {path.rpartition("__")[2]: path for path in known}
        return next((paths[name] for name in names if name in paths), None)

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)

    @property
    def takes_terms(self) -> bool:
        is_linear = type(self.estimator).__module__.startswith("sklearn.linear_model")
        is_linear = is_linear or isinstance(self.estimator, LinearSVC | LinearSVR)
        return is_linear and get_tags(self.estimator).input_tags.sparse

    def parameters(self) -> Settings:
        return open_parameters(self.estimator)

    def with_settings(self, settings: Settings) -> Self:
        changed = clone(self.estimator).set_params(**clone(settings, safe=False))
        return replace(self, estimator=changed)

    @property
    def compilers(self) -> tuple[Compiler, ...]:
        trees = [part for part in nested(self.estimator) if isinstance(part, TreeEstimator)]
        return TreeLearner(trees[0]).compilers if trees else ()

    def shared_form(self, seed: int, target: Target | None) -> Any:
        return fresh(self.estimator, seed, target)

    def fit(self, data: Dataset, seed: int) -> Learned:
        names = None
        if data.schema is not None:
            if self.is_frozen:
                raise InputError(
                    "A frozen model needs the columns as it was fitted on them, and Prepared "
                    "changes them. Pass it without Prepared."
                )
            # A copy, since other models share the prepared rows and this one may write to them.
            names = given_names(data)
            data = replace(data, X=as_given(data.X.copy(), names), schema=None)
        estimator = adapted(self.estimator, fails_on(data, list(nested(self.estimator))))
        fitted = fit(fresh(estimator, seed, data.target), data)
        return Learned(Foreign(AnyValue(fitted), names, categories_in(data.X)))


def given_names(data: Dataset) -> list[str] | None:
    """The names under which a foreign estimator gets prepared columns, if it gets a frame."""
    return data.schema.names if data.schema is not None and data.schema.named else None


def _guess_traits(estimator: Any) -> Traits:
    """Guess the traits of one estimator, leaving aside those inside it."""
    if isinstance(estimator, TreeEstimator):
        return TreeLearner(estimator).traits
    if isinstance(own := getattr(estimator, "_traits", None), Traits):
        return own
    averages = _is_named(estimator, "Forest", "ExtraTrees", "Bagging")
    boosts = _is_named(estimator, "Boost", "XGB", "LGBM")
    return Traits(
        averages=averages,
        boosts=boosts,
        is_tree=_is_named(estimator, "Tree"),
        slow=averages or boosts or _is_named(estimator, "MLP", "SVC", "SVR", "SearchCV"),
        restrains_itself=type(estimator).__name__.endswith("CV"),
    )


def _is_named(estimator: Any, *words: str) -> bool:
    return any(word in type(estimator).__name__ for word in words)
