"""``boosting``: histogram gradient boosting, stopped early.

A split on a set of levels is then written as a chain of tests of the 0/1 columns, so the trees take
the same prepared rows as ever. Ke and others (2017) call this exclusive feature bundling.
"""

import itertools
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from msgspec import structs
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from heldout.data.dataset import Dataset
from heldout.data.splitting import PLENTY_OF_ROWS
from heldout.errors import InputError
from heldout.learners.base import SMALL_TABLE, Traits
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
"""So many rows bear larger trees and longer steps, which take a third of the time."""
FEWEST_FOR_CATEGORIES = 1_500
"""With fewer rows, splits on sets of levels fit noise, and one level at a time does better."""
LINKS = {"log_loss": Link.LOGIT, "poisson": Link.LOG_NUMBER, "gamma": Link.LOG_NUMBER}
"""By scikit-learn's name for a loss with one output."""

LOSSES = {SQUARED_ERROR: "squared_error", ABSOLUTE_ERROR: "absolute_error", POISSON: "poisson"}
"""scikit-learn's name for each of our losses of numbers."""
FEWEST_COLUMNS, MOST_COLUMNS = 3, 64


@dataclass(frozen=True, eq=False)
class Bundles:
    """Runs of neighbouring 0/1 columns in which no row has more than one 1."""

    runs: list[np.ndarray]
    others: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        runs: list[list[int]] = []
        is_taken = np.zeros(len(X), dtype=bool)
        for j in np.flatnonzero(((X == 0) | (X == 1)).all(axis=0)).tolist():
            is_set = X[:, j] == 1
            follows = bool(runs) and runs[-1][-1] == j - 1 and len(runs[-1]) < MOST_COLUMNS
            if follows and not (is_taken & is_set).any():
                runs[-1].append(j)
                is_taken |= is_set
            else:
                runs.append([j])
                is_taken = is_set
        long_runs = [np.array(run) for run in runs if len(run) >= FEWEST_COLUMNS]
        bundled = [j for run in long_runs for j in run]
        return cls(long_runs, np.setdiff1d(np.arange(X.shape[1]), bundled))

    def join(self, X: np.ndarray) -> np.ndarray:
        """Return a code for each run, which is 0 where no column is set; and then the others."""
        codes = [X[:, run] @ np.arange(1, len(run) + 1) for run in self.runs]
        return np.column_stack([*codes, X[:, self.others]])

    def unjoin(self, tree: Member, goes_left: dict[int, np.ndarray]) -> Member:
        """Rewrite a tree on joined columns. ``goes_left`` has, by node, the side of each code."""
        column = np.append(np.zeros(len(self.runs), dtype=int), self.others)[tree.column]
        # A chain tests the columns whose code goes the other way than code 0 does.
        chains = {
            node: self.runs[tree.column[node]][sides[1:] != sides[0]]
            for node, sides in goes_left.items()
        }
        lengths = np.ones(len(column), dtype=int)
        lengths[list(chains)] = [len(chain) for chain in chains.values()]
        first = np.cumsum(lengths) - lengths
        column, threshold, left, right = (
            np.repeat(part, lengths)
            for part in (column, tree.threshold, first[tree.left], first[tree.right])
        )
        for node, chain in chains.items():
            links = first[node] + np.arange(len(chain))
            if_none, if_set = left[first[node]], right[first[node]]
            if not goes_left[node][0]:
                if_none, if_set = if_set, if_none
            column[links], threshold[links], right[links] = chain, 0.5, if_set
            left[links] = [*links[1:], if_none]
        is_leaf, values = np.repeat(tree.is_leaf, lengths), np.repeat(tree.values, lengths, axis=0)
        return Member(is_leaf, column, threshold, left, right, values, tree.first_output)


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
        # Each round grows a tree for every class, so many classes take fewer and longer steps.
        many_classes = len(data.task.outcome_names) > 1
        settings = {
            "early_stopping": True,
            "max_iter": 100 if many_classes else 300,
            "learning_rate": 0.2 if many_classes else 0.1,
            "max_leaf_nodes": 8 if len(data) <= SMALL_TABLE else 31,
            "min_samples_leaf": int(np.clip(len(data) // 100, 2, 20)),
            "l2_regularization": 1.0,
        }
        if len(data) <= SMALL_TABLE:
            settings["max_bins"] = 63 if len(data) < FEWEST_FOR_CATEGORIES else 127
        elif len(data) > ROWS_FOR_LONG_STEPS and not many_classes:
            settings |= {"max_iter": 60, "learning_rate": 0.3, "max_leaf_nodes": 127}
        return settings

    @property
    def traits(self) -> Traits:
        return Traits(boosts=True, slow=True, restrains_itself=self.stops_early)

    def unrestrained(self) -> Self:
        return self.with_settings({"early_stopping": False})

    def fit_any_task(self, data: Dataset, seed: int) -> Learned:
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
        return self._ensemble(fitted, _members(fitted))

    def _ensemble(self, fitted: Any, members: list[Member]) -> Ensemble:
        start = private.boosting_start(fitted)
        link = Link.SOFTMAX if len(start) > 1 else LINKS.get(fitted.loss, Link.NUMBER)
        return Ensemble.of(members, start, link, averaged=False, single_precision=False)

    def _fit_best_rounds(self, data: Dataset, seed: int) -> Learned:
        bundles, learner = self._bundles_in(data), self
        if bundles is not None:
            data = replace(data, X=bundles.join(data.X))
            learner = self.with_settings({"categorical_features": np.arange(len(bundles.runs))})
        fitted, training, rounds = None, data, UNVALIDATED_ROUNDS
        if (split := validation_split(data, seed)) is not None:
            validated = learner._fit_until_no_gain(*split, seed)
            rounds = max(1, int(np.argmax(validated.validation_score_)))
            # With fewer rows, those that validated are worth having back.
            if len(data) >= PLENTY_OF_ROWS and self._is_plain:
                fitted, training = validated, split[0]
        if fitted is None:
            fitted = learner.fit_rounds(rounds, data, seed)
        if not self._is_plain:
            return self.learned(self.predictor_of(fitted), rounds=rounds)
        members = _members(fitted)
        if bundles is not None:
            members = _on_one_hot_columns(members, fitted, bundles, training.X)
        kept = members[: rounds * fitted.n_trees_per_iteration_]
        return self.learned(self._ensemble(fitted, kept), rounds=rounds)

    @property
    def _is_plain(self) -> bool:
        """Whether the settings leave the fit something that an ``Ensemble`` can hold."""
        has_own_loss = not isinstance(self.settings.get("loss", ""), str)
        return not has_own_loss and "categorical_features" not in self.settings

    def _bundles_in(self, data: Dataset) -> Bundles | None:
        """Find the categories, unless the rows are few or a setting speaks of single columns."""
        if len(data) < FEWEST_FOR_CATEGORIES or not self._is_plain or sparse.issparse(data.X):
            return None
        if self.settings.keys() & {"monotonic_cst", "interaction_cst"}:
            return None
        bundles = Bundles.of(data.X)
        has_room = all(len(run) < self.parameters()["max_bins"] for run in bundles.runs)
        return bundles if bundles.runs and has_room else None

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


def _on_one_hot_columns(
    members: list[Member], fitted: Any, bundles: Bundles, training: np.ndarray
) -> list[Member]:
    """Rewrite trees that were fitted on joined columns. An unseen code goes where gaps would."""
    seen = [np.unique(training[:, j]).astype(int) for j in range(len(bundles.runs))]
    all_nodes = itertools.chain.from_iterable(private.boosted_trees(fitted))
    all_sets = itertools.chain.from_iterable(private.boosted_level_sets(fitted))
    rewritten = []
    for member, nodes, level_sets in zip(members, all_nodes, all_sets, strict=True):
        goes_left = {}
        for number in np.flatnonzero(nodes["is_categorical"].astype(bool) & ~member.is_leaf):
            node, j = nodes[number], member.column[number]
            sides = np.full(len(bundles.runs[j]) + 1, node["missing_go_to_left"])
            sides[seen[j]] = level_sets[node["bitset_idx"], : len(seen[j])]
            goes_left[int(number)] = sides
        rewritten.append(bundles.unjoin(member, goes_left))
    return rewritten
