"""``boosting``: histogram gradient boosting, stopped early.

Our own kernel grows the trees. The settings are those of scikit-learn's estimators, which fit where
a setting is one that the kernel lacks, or the rounds are fixed.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
from msgspec import structs
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from heldout.data.dataset import Dataset
from heldout.data.splitting import validation_rows
from heldout.errors import InputError
from heldout.learners.base import SMALL_TABLE, Compiler, Traits
from heldout.learners.boosted import leafwise
from heldout.learners.boosted.bins import MOST_BINS, Bins, find_bins
from heldout.learners.boosted.bundles import Bundles
from heldout.learners.boosted.rounds import LeafwiseBoosting, Problem, usual_penalty
from heldout.learners.scikit import (
    PATIENCE,
    UNVALIDATED_ROUNDS,
    EarlyStoppingLearner,
    validation_split,
)
from heldout.learners.settings import Settings
from heldout.learners.tree_ensemble import TreeEnsembleLearner
from heldout.model.foreign import private
from heldout.model.model import Learned
from heldout.model.predictors.ensemble import Ensemble, Member
from heldout.tasks.losses import ABSOLUTE_ERROR, POISSON, SQUARED_ERROR, Link
from heldout.tasks.metrics.measure import ratio
from heldout.tasks.target import Target

LEAST_GAIN = 1e-7
"""The share of a target's variance that a round must gain, if it is to count."""
ROWS_FOR_LONG_STEPS = 400_000
FOR_MANY_ROWS: Settings = {
    "max_iter": 80,
    "learning_rate": 0.15,
    "max_leaf_nodes": 255,
    "min_samples_leaf": 50,
    "max_features": 0.8,
}
"""So many rows bear larger trees and longer steps, which take fewer rounds."""
COLUMNS_IN_TIME = 0.8
"""A tree that lacks a column leans on others that go with it, and such ties drift over time."""
FEWEST_FOR_CATEGORIES = 1_500
"""With fewer rows, splits on sets of levels fit noise, and one level at a time does better."""
LINKS = {"log_loss": Link.LOGIT, "poisson": Link.LOG_NUMBER, "gamma": Link.LOG_NUMBER}
"""By scikit-learn's name for a loss with one output."""

LOSSES = {SQUARED_ERROR: "squared_error", ABSOLUTE_ERROR: "absolute_error", POISSON: "poisson"}
"""scikit-learn's name for each of our losses of numbers."""
KERNEL_SETTINGS = frozenset(
    {
        *("early_stopping", "max_iter", "learning_rate", "max_leaf_nodes", "max_depth", "loss"),
        *("min_samples_leaf", "l2_regularization", "max_bins", "max_features"),
    }
)


class BoostingLearner(EarlyStoppingLearner, TreeEnsembleLearner):
    name = "boosting"
    complexity = "max_iter"
    estimators: ClassVar = {
        "classifier": HistGradientBoostingClassifier,
        "regressor": HistGradientBoostingRegressor,
    }
    takes_sparse_rows = False
    follows_loss = True

    @classmethod
    def settings_for(cls, data: Dataset) -> Settings:
        # One tree serves all classes, so many of them take longer steps, and more varied trees.
        many_classes = len(data.task.outcome_names) > 1
        settings = {
            "early_stopping": True,
            "max_iter": 300,
            "learning_rate": 0.2 if many_classes else 0.1,
            "max_leaf_nodes": 8 if len(data) <= SMALL_TABLE else 31,
            "min_samples_leaf": int(np.clip(len(data) // 100, 2, 20)),
            "l2_regularization": usual_penalty(data),
            "max_features": 0.3 if many_classes else 0.5,
        }
        if data.roles.order is not None and not many_classes:
            settings["max_features"] = COLUMNS_IN_TIME
        if len(data) <= SMALL_TABLE:
            settings["max_bins"] = 63 if len(data) < FEWEST_FOR_CATEGORIES else 127
        elif len(data) > ROWS_FOR_LONG_STEPS and not many_classes:
            settings |= FOR_MANY_ROWS
        return settings

    @property
    def traits(self) -> Traits:
        return Traits(boosts=True, slow=True, restrains_itself=self.stops_early)

    def unrestrained(self) -> Self:
        return self.with_settings({"early_stopping": False})

    @property
    def compilers(self) -> tuple[Compiler, ...]:
        return _compile_leafwise_kernel, *super().compilers

    def fit_any_task(self, data: Dataset, seed: int) -> Learned:
        if self._suits_the_kernel(data):
            return self._fit_by_the_kernel(data, seed)
        return self._fit_as_numbers(data, seed)

    def _suits_the_kernel(self, data: Dataset) -> bool:
        """scikit-learn also has the message for a setting that is wrong."""
        if sparse.issparse(data.X) or not (
            self.stops_early and self.settings.keys() <= KERNEL_SETTINGS
        ):
            return False
        has_a_loss_of_ours = self.settings.get("loss") in (None, *data.task.losses.values())
        others = {name: value for name, value in self.settings.items() if name != "loss"}
        is_valid = private.has_valid_settings(self.default_estimator().set_params(**others))
        return has_a_loss_of_ours and is_valid and self.parameters()["max_leaf_nodes"] is not None

    def _fit_by_the_kernel(self, data: Dataset, seed: int) -> Learned:
        settings = self.parameters()
        objective = data.task.boosted_objective(data.weights, self.settings.get("loss"))
        objective, mean, scale = objective.standardised()
        bundles = Bundles([], np.arange(data.X.shape[1]))
        if len(data) >= FEWEST_FOR_CATEGORIES:
            bundles = Bundles.of(data.X)
        joined = bundles.join(data.X)
        is_category = np.arange(joined.shape[1]) < len(bundles.runs)
        bins = find_bins(joined, is_category, min(settings["max_bins"], MOST_BINS))
        split = validation_rows(data, seed)
        problem = Problem(bins, objective, settings, seed)
        boosting, rounds = LeafwiseBoosting.fitted(problem, [] if split is None else [split])
        nodes, values, _ = boosting.trees(rounds)
        members = [
            _own_member(*tree, bins, bundles) for tree in zip(nodes, values * scale, strict=True)
        ]
        start, link = boosting.start * scale + mean, objective.loss.link
        ensemble = Ensemble.of(members, start, link, averaged=False, single_precision=False)
        return self.learned(ensemble, rounds=rounds)

    def _fit_as_numbers(self, data: Dataset, seed: int) -> Learned:
        """Put the task's objective as numbers, weights and a loss that scikit-learn has."""
        task, setting = data.task, self.settings.get("loss")
        is_own = setting in task.losses.values() or not task.is_plain
        if task.column_kind == "category" or not is_own:
            return super().fit_any_task(data, seed)
        objective = task.boosted_objective(data.weights, setting)
        loss, values, weights = objective.loss, objective.outcomes[:, 0], objective.weights
        if loss.compiled == POISSON:
            exposure = objective.outcomes[:, 1]
            values, weights = np.nan_to_num(ratio(values, exposure)), weights * exposure
        roles = replace(data.roles, weights=weights if np.ptp(weights) else None)
        assert loss.compiled is not None
        learner = self.with_settings({"loss": LOSSES[loss.compiled]})
        learned = learner.fit(replace(data, target=Target(values), roles=roles), seed)
        if not isinstance(learned.predictor, Ensemble):
            raise InputError("With this loss, boosting takes no categorical_features.")
        return self.learned(structs.replace(learned.predictor, link=loss.link), **learned.chosen)

    def fit(self, data: Dataset, seed: int) -> Learned:
        fit = self._fit_best_rounds if self.stops_early else super().fit
        return self.fit_in_workable_units(data, partial(fit, seed=seed))

    def convert(self, fitted: Any) -> Ensemble | None:
        if fitted.is_categorical_ is not None or not isinstance(fitted.loss, str):
            return None
        start = private.boosting_start(fitted)
        link = Link.SOFTMAX if len(start) > 1 else LINKS.get(fitted.loss, Link.NUMBER)
        return Ensemble.of(_members(fitted), start, link, averaged=False, single_precision=False)

    def _fit_best_rounds(self, data: Dataset, seed: int) -> Learned:
        rounds = UNVALIDATED_ROUNDS
        if (split := validation_split(data, seed)) is not None:
            rounds = max(1, int(np.argmax(self._fit_until_no_gain(*split, seed).validation_score_)))
        return self.learned(self.predictor_of(self.fit_rounds(rounds, data, seed)), rounds=rounds)

    def _fit_until_no_gain(self, training: Dataset, validation: Dataset, seed: int) -> Any:
        estimator = self.estimator(seed).set_params(early_stopping=True, n_iter_no_change=PATIENCE)
        if estimator.loss == "squared_error" and "tol" not in self.settings:
            estimator.set_params(tol=LEAST_GAIN * training.target.values.var())
        return estimator.fit(
            training.X,
            training.target.labels,
            training.roles.weights,
            X_val=validation.X,
            y_val=validation.target.labels,
            sample_weight_val=validation.roles.weights,
        )


def _members(fitted: Any) -> list[Member]:
    return [
        Member(
            is_leaf=nodes["is_leaf"].astype(bool),
            column=nodes["feature_idx"],
            threshold=nodes["num_threshold"],
            left=nodes["left"].astype(int),
            right=nodes["right"].astype(int),
            values=nodes["value"][:, None],
            first_output=output,
        )
        for trees in private.boosted_trees(fitted)
        for output, nodes in enumerate(trees)
    ]


def _own_member(nodes: np.ndarray, values: np.ndarray, bins: Bins, bundles: Bundles) -> Member:
    """Put a tree of the kernel's in terms of the values of the prepared columns."""
    n_nodes = 1 + 2 * np.count_nonzero(nodes[:, leafwise.FIRST_CHILD])
    column, test, left = nodes[:n_nodes].T
    is_category = bins.is_category[column]
    threshold = bins.highest[column, np.where(is_category, 0, test)]
    tree = Member(left == 0, column, threshold, left, np.where(left, left + 1, 0), values[:n_nodes])
    if not bundles.runs:
        return tree
    goes_left = {}
    for node in np.flatnonzero(is_category & ~tree.is_leaf).tolist():
        j = column[node]
        known = np.arange(1, bins.counts[j] + 1)
        goes_left[node] = np.zeros(len(bundles.runs[j]) + 1, bool)
        goes_left[node][bins.lowest[j, known].astype(int)] = (test[node] >> known) & 1
    return bundles.unjoin(tree, goes_left)


@cache
def _compile_leafwise_kernel() -> None:
    tiny = Dataset(np.eye(2), Target(np.arange(2.0)))
    BoostingLearner(type(tiny.task), {"early_stopping": True, "max_iter": 1}).fit_any_task(tiny, 0)
