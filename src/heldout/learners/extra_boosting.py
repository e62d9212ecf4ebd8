"""``extra_boosting``: gradient boosting of symmetric trees with random cuts."""

from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from heldout.data.dataset import Dataset
from heldout.data.input_spec import schema_of_numbers
from heldout.data.schemes import Holdout
from heldout.data.splits import Pair
from heldout.data.splitting import FEWEST_TO_VALIDATE, PLENTY_OF_ROWS, inner_splits
from heldout.errors import InputError, check_whole
from heldout.learners.base import (
    Compiler,
    OwnLearner,
    Traits,
    check_positive,
    one_split_suffices,
)
from heldout.learners.boosted.bins import MOST_BINS, Bins, find_bins
from heldout.learners.boosted.rounds import Problem, SymmetricBoosting, usual_penalty
from heldout.learners.boosted.rows import SKETCH
from heldout.learners.preparation.cleaning import derive_columns
from heldout.learners.settings import Settings
from heldout.model.cleaning import Cleaning
from heldout.model.model import Learned
from heldout.model.predictors.symmetric import MOST_DEPTH, SymmetricTrees
from heldout.seeds import at_most
from heldout.tasks.losses import Link
from heldout.tasks.target import Target

MOST_VALIDATION_ROWS = 20_000


class ExtraBoostingLearner(OwnLearner):
    """With ``early_stopping``, ``max_iter`` is only the most rounds."""

    name = "extra_boosting"
    complexity = "max_iter"
    follows_loss = True
    needs_preparation = needs_scaling = takes_sparse_rows = False
    defaults: ClassVar[dict[str, Any]] = {
        "max_iter": 2_000,
        "early_stopping": True,
        "learning_rate": 0.08,
        "max_depth": 6,
        "max_features": 0.4,
        "cuts": 2,
        "max_bins": 32,
        "l2_regularization": 1.0,
        "loss": None,
    }

    @classmethod
    def settings_for(cls, data: Dataset) -> Settings:
        # More rows bear deeper trees, finer bins, and more of a search among the cuts.
        return {
            "max_depth": int(np.clip(round(np.log2(len(data)) / 2), 4, 7)),
            "max_bins": int(np.clip(len(data) // 30, 32, MOST_BINS)),
            "cuts": int(np.clip(len(data) // 1_000, 2, 16)),
            "l2_regularization": usual_penalty(data),
        } | ({"max_features": 0.25} if len(data.task.outcome_names) > SKETCH else {})

    @property
    def traits(self) -> Traits:
        return Traits(boosts=True, restrains_itself=bool(self.parameters()["early_stopping"]))

    def unrestrained(self) -> Self:
        return self.with_settings({"early_stopping": False})

    @property
    def compilers(self) -> tuple[Compiler, ...]:
        return (_compile_kernels,)

    def fit(self, data: Dataset, seed: int) -> Learned:
        settings = self._checked_parameters()
        if sparse.issparse(data.X):
            raise InputError(f"{self.name} takes no sparse matrix.")
        objective = data.task.boosted_objective(data.weights, settings["loss"])
        (objective, mean, scale), loss = objective.standardised(), objective.loss
        derived = derive_columns(data, seed)
        bins = find_bins(derived.matrix, derived.is_category, settings["max_bins"])
        splits = _validation_splits(data, seed) if settings["early_stopping"] else None
        boosting, rounds = SymmetricBoosting.fitted(
            Problem(bins, objective, settings, seed), splits
        )
        predictor = _predictor(boosting, rounds, bins, derived.step, loss.link, mean, scale)
        if settings["early_stopping"]:
            return self.learned(predictor, rounds=rounds)
        return self.learned(predictor)

    def _checked_parameters(self) -> dict[str, Any]:
        settings = dict(self.parameters())
        check_whole("max_iter", settings["max_iter"], 1)
        check_whole("cuts", settings["cuts"], 1)
        for name, least, most in (("max_depth", 1, MOST_DEPTH), ("max_bins", 2, MOST_BINS)):
            check_whole(name, settings[name], least)
            check_positive(name, settings[name], most)
        check_positive("max_features", settings["max_features"], 1)
        check_positive("learning_rate", settings["learning_rate"], 1)
        check_positive("l2_regularization", settings["l2_regularization"])
        return settings


@cache
def _compile_kernels() -> None:
    tiny = Dataset(np.eye(2), Target(np.arange(2.0)), schema=schema_of_numbers(2, None))
    learned = ExtraBoostingLearner(type(tiny.task), {"max_iter": 1}).fit(tiny, 0)
    learned.predictor.predict(tiny.X, tiny.target)


def _validation_splits(data: Dataset, seed: int) -> list[Pair]:
    if len(data) < FEWEST_TO_VALIDATE:
        return []
    share = 0.2 if len(data) < PLENTY_OF_ROWS else min(0.1, MOST_VALIDATION_ROWS / len(data))
    splits = inner_splits(Holdout(share) if one_split_suffices(data) else 3, data, seed)
    return [(train, at_most(MOST_VALIDATION_ROWS, test)) for train, test in splits or ()]


def _predictor(
    boosting: SymmetricBoosting,
    rounds: int,
    bins: Bins,
    derived: Cleaning | None,
    link: Link,
    mean: float,
    scale: float,
) -> SymmetricTrees:
    """Put the first trees in terms of the columns' values, and of the target's units."""
    tests, leaves, _ = boosting.trees(rounds)
    column, first_bin, last_bin, takes_gaps = np.moveaxis(tests, 2, 0).copy()
    return SymmetricTrees(
        derived=derived,
        columns=column,
        lowest=bins.lowest[column, first_bin],
        highest=bins.highest[column, last_bin],
        takes_gaps=takes_gaps,
        leaves=leaves * scale,
        start=boosting.start * scale + mean,
        link=link,
    )
