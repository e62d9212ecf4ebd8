"""``boosting``: histogram gradient boosting, stopped early."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from heldout.dataset.dataset import Dataset
from heldout.foreign import private
from heldout.learners.base import SMALL_TABLE, Design, Traits
from heldout.learners.built_in import TAKES_NO_SPARSE
from heldout.learners.early_stopping import (
    PATIENCE,
    PLENTY_OF_ROWS,
    UNVALIDATED_ROUNDS,
    EarlyStoppingLearner,
    validation_split,
)
from heldout.learners.tree_ensemble import TreeEnsembleLearner
from heldout.model.model import Learned
from heldout.model.predictors.ensemble import Ensemble, Member
from heldout.model.predictors.link import Link

LEAST_GAIN = 1e-7
"""The share of a target's variance that a round must gain, if it is to count."""


class BoostingLearner(EarlyStoppingLearner, TreeEnsembleLearner):
    name = "boosting"
    complexity = "max_iter"

    @classmethod
    def design(cls, data: Dataset) -> Design:
        # Each round grows a tree for every class, so many classes take fewer and longer steps.
        many_classes = data.target.n_classes > 2
        settings = {
            "early_stopping": True,
            "max_iter": 100 if many_classes else 300,
            "learning_rate": 0.2 if many_classes else 0.1,
            "max_leaf_nodes": 8 if len(data) <= SMALL_TABLE else 31,
            "min_samples_leaf": int(np.clip(len(data) // 100, 2, 20)),
            "l2_regularization": 1.0,
        }
        return Design(
            cls(data.target.classes is not None, settings),
            needs_scaling=False,
            unsuited=TAKES_NO_SPARSE if sparse.issparse(data.X) else None,
        )

    @property
    def traits(self) -> Traits:
        return Traits(boosts=True, slow=True, restrains_itself=self.stops_early)

    def unrestrained(self) -> Self:
        return self.with_settings({"early_stopping": False})

    def default_estimator(self) -> Any:
        if self.classifies:
            return HistGradientBoostingClassifier()
        return HistGradientBoostingRegressor()

    def fit(self, data: Dataset, seed: int) -> Learned:
        fit = self._fit_best_rounds if self.stops_early else super().fit
        return self.fit_in_workable_units(data, partial(fit, seed=seed))

    def convert(self, fitted: Any, rounds: int | None = None) -> Ensemble | None:
        """Read all its rounds, or only so many of the first."""
        if fitted.is_categorical_ is not None or not isinstance(fitted.loss, str):
            return None
        members = [
            _member(nodes, output)
            for trees in private.boosted_trees(fitted)[:rounds]
            for output, nodes in enumerate(trees)
        ]
        start = private.boosting_start(fitted)
        if self.classifies:
            link = Link.LOGIT if len(start) == 1 else Link.SOFTMAX
        else:
            link = Link.LOG_NUMBER if fitted.loss in ("poisson", "gamma") else Link.NUMBER
        return Ensemble.of(members, start, link, averaged=False, single_precision=False)

    def _fit_best_rounds(self, data: Dataset, seed: int) -> Learned:
        predictor, rounds = None, UNVALIDATED_ROUNDS
        if (split := validation_split(data, seed)) is not None:
            fitted = self._fit_until_no_gain(*split, seed)
            rounds = max(1, int(np.argmax(fitted.validation_score_)))
            if len(data) >= PLENTY_OF_ROWS:  # with fewer, the validation rows are worth having back
                predictor = self.convert(fitted, rounds)
        return self.learned(
            predictor or self.predictor_of(self.fit_rounds(rounds, data, seed)), rounds=rounds
        )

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


def _member(nodes: np.ndarray, output: int) -> Member:
    return Member(
        is_leaf=nodes["is_leaf"].astype(bool),
        column=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        left=nodes["left"].astype(int),
        right=nodes["right"].astype(int),
        values=nodes["value"][:, None],
        first_output=output,
    )
