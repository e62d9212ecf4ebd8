"""Predictors that hold an estimator: one of our own trees, or a user's."""

import json
from typing import Any, Self

from msgspec import field

from heldout.data.features import Features
from heldout.inference.study import FitDetails
from heldout.model.foreign.boosters import library_of
from heldout.model.foreign.fit import as_given
from heldout.model.foreign.parts import nested
from heldout.model.foreign.predict import Categories, details, predict, with_categories
from heldout.model.predictors.linear import BasePredictor
from heldout.plain_data import AnyValue, require
from heldout.tasks.target import Predicted, Target
from heldout.tree.base import TreeEstimator, predicted_for
from heldout.tree.estimators import TreeClassifier, TreeRegressor
from heldout.tree.rule_classifier import RuleClassifier

TREE_TYPES: dict[str, type[TreeEstimator]] = {
    each.__name__: each for each in (TreeClassifier, TreeRegressor, RuleClassifier)
}


class TreeValue(AnyValue):
    """A fitted tree estimator, which is stored as the JSON of its ``to_json``."""

    def to_json(self, attachments: list[Any]) -> Any:
        return json.loads(self.value.to_json())

    @classmethod
    def from_json(cls, stored: Any, attachments: list[Any]) -> Self:
        known = isinstance(stored, dict) and stored.get("estimator") in TREE_TYPES
        require(known, "a tree must name its estimator")
        return cls(TREE_TYPES[stored["estimator"]].from_json(json.dumps(stored)))


class SingleTree(BasePredictor, frozen=True):
    """It takes encoded rows, with their categories and gaps, as well as prepared ones."""

    tree: TreeValue

    @property
    def estimator(self) -> Any:
        return self.tree.value

    def predict(self, X: Features, target: Target) -> Predicted:
        return predicted_for(self.estimator.tree_, X, target)

    def details(self) -> FitDetails:
        tree = self.estimator.tree_
        return FitDetails(leaves=tree.n_leaves, size=tree.size)

    def check(self, width: int, n_classes: int) -> None:
        require(self.estimator.schema_.width == width, "the tree must have the model's columns")
        own_classes = self.estimator.tree_.target.n_classes
        require(own_classes == n_classes, "the tree must have the model's classes")


class Foreign(BasePredictor, frozen=True):
    """The one predictor that is not plain data."""

    fitted: AnyValue
    names: list[str] | None = None
    """Of the prepared columns, where the estimator was given them as a frame."""
    categories: list[Categories] = field(default_factory=list)
    """Those of the user's own frame, where it was given that."""

    @property
    def estimator(self) -> Any:
        return self.fitted.value

    def predict(self, X: Features, target: Target) -> Predicted:
        if self.categories:
            has_booster = any(library_of(part) for part in nested(self.estimator))
            X = with_categories(X, self.categories, keeps_new=not has_booster)
        return predict(self.estimator, as_given(X, self.names), target)

    def details(self) -> FitDetails:
        return details(self.estimator)

    def check(self, width: int, n_classes: int) -> None:
        require(hasattr(self.estimator, "predict"), "an estimator must be able to predict")
