"""Boosting and neural networks, stopped on validation rows that honour groups and time."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from heldout.dataset.dataset import Dataset
from heldout.dataset.fit_input import draw_seed, read_fit_input
from heldout.fitting.estimators import fresh
from heldout.fitting.fit import fit
from heldout.fitting.predict import predict
from heldout.metrics.means import LOG_LOSS, MSE
from heldout.metrics.measure import Cases
from heldout.models.wrapper import Wrapper
from heldout.splits.choose import inner_splits
from heldout.splits.schemes import Holdout

PATIENCE, FEWEST_TO_VALIDATE, UNVALIDATED_ROUNDS, PLENTY = 15, 40, 100, 50_000


class EarlyStopped(Wrapper):
    """``model`` is scikit-learn's histogram boosting or perceptron, with its most ``max_iter``."""

    def __init__(self, model: Any, random_state: Any = None) -> None:
        self.model, self.random_state = model, random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        data = read_fit_input(self, X, y, sample_weight=sample_weight, groups=groups, time=time)
        data = Dataset(
            np.asarray(data.X) if hasattr(data.X, "columns") else data.X, data.target, data.roles
        )
        seed = draw_seed(self.random_state)
        model, parts = fresh(self.model, seed), _parts(data, seed)
        rounds = UNVALIDATED_ROUNDS
        if parts is not None and hasattr(model, "partial_fit"):
            self.model_, rounds = _train_network(model, *parts)
        else:
            if parts is not None:
                rounds = _boost(model, *parts)
            if parts is None or len(data) < PLENTY:  # the validation rows are worth having back
                model = fit(
                    fresh(self.model, seed).set_params(max_iter=rounds, early_stopping=False), data
                )
            self.model_ = model
        self.best_params_ = {"rounds": rounds}
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(np.asarray(X) if hasattr(X, "columns") else X)

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model_.predict_proba(np.asarray(X) if hasattr(X, "columns") else X)


def _parts(data: Dataset, seed: int) -> tuple[Dataset, Dataset] | None:
    splits = (
        inner_splits(Holdout(0.2 if len(data) < PLENTY else 0.1), data, seed)
        if len(data) >= FEWEST_TO_VALIDATE
        else None
    )
    if splits is None:
        return None
    train, test, values = splits.train(0), splits.test(0), data.target.values
    if data.target.classes is not None:
        # Rows of a class that training lacks move over to it.
        unseen = ~np.isin(values[test], values[train])
        train, test = np.append(train, test[unseen]), test[~unseen]
    return (data.take(train), data.take(test)) if len(test) else None


def _boost(model: Any, training: Dataset, validation: Dataset) -> int:
    model.set_params(early_stopping=True, n_iter_no_change=PATIENCE).fit(
        training.X,
        training.target.labels,
        training.roles.weights,
        X_val=validation.X,
        y_val=validation.target.labels,
        sample_weight_val=validation.roles.weights,
    )
    return max(1, int(np.argmax(model.validation_score_)))


def _train_network(model: Any, training: Dataset, validation: Dataset) -> tuple[Any, int]:
    target = training.target
    measure, classes = (
        (MSE, {}) if target.classes is None else (LOG_LOSS, {"classes": target.classes})
    )
    model.set_params(batch_size=int(np.clip(len(training) // 10, 8, 256)))
    best, least, best_epoch = model, np.inf, 0
    for epoch in range(1, model.max_iter + 1):
        model.partial_fit(
            training.X, target.labels, sample_weight=training.roles.weights, **classes
        )
        loss = measure.value(
            Cases(validation.target, predict(model, validation.X, target), validation.weights)
        )
        if loss < least:
            best, least, best_epoch = copy.deepcopy(model), loss, epoch
        elif epoch - best_epoch >= PATIENCE:
            break
    return best, best_epoch
