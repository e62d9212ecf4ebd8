"""``mlp``: a multilayer perceptron, stopped early."""

from typing import Any, ClassVar

import numpy as np
from msgspec import structs
from sklearn.neural_network import MLPClassifier, MLPRegressor

from heldout.data.dataset import Dataset
from heldout.data.schemes import Holdout
from heldout.learners.base import Traits, with_standard_target
from heldout.learners.scikit import (
    PATIENCE,
    UNVALIDATED_ROUNDS,
    EarlyStoppingLearner,
    validation_split,
)
from heldout.learners.settings import Settings
from heldout.model.foreign.fit import fit
from heldout.model.model import Learned
from heldout.model.predictors.linear import Network
from heldout.tasks.losses import Link
from heldout.tasks.metrics.means import LOG_LOSS, MSE
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import Target

LINKS = {
    "identity": Link.NUMBER,
    "exp": Link.LOG_NUMBER,
    "logistic": Link.LOGIT,
    "softmax": Link.SOFTMAX,
}


class NetworkLearner(EarlyStoppingLearner):
    name = "mlp"
    complexity = "hidden_layer_sizes"
    estimators: ClassVar = {"classifier": MLPClassifier, "regressor": MLPRegressor}

    @classmethod
    def settings_for(cls, data: Dataset) -> Settings:
        return {"early_stopping": True, "learning_rate_init": 0.005, "alpha": 0.01}

    def grid(self, data: Dataset) -> dict[str, list[Any]]:
        return {"hidden_layer_sizes": [(32,), (64, 64)]}

    def tuning(self, data: Dataset) -> dict[str, Any]:
        return {"cv": Holdout()}

    @property
    def traits(self) -> Traits:
        return Traits(slow=True, restrains_itself=self.stops_early)

    def shared_form(self, seed: int, target: Target | None) -> None:
        return None

    def fit(self, data: Dataset, seed: int) -> Learned:
        standard, mean, scale = with_standard_target(data)
        network, chosen = self._train(standard, seed)
        return self.learned(in_target_units(network, mean, scale), **chosen)

    def convert(self, fitted: Any) -> Network:
        weights = [np.array(layer, dtype=float) for layer in fitted.coefs_]
        biases = [np.array(layer, dtype=float) for layer in fitted.intercepts_]
        return Network(weights, biases, fitted.activation, LINKS[fitted.out_activation_])

    def _train(self, data: Dataset, seed: int) -> tuple[Network, dict[str, int]]:
        estimator = self.estimator(seed).set_params(early_stopping=False)
        if not self.stops_early or not hasattr(estimator, "partial_fit"):  # L-BFGS has no epochs
            return self.convert(fit(estimator, data)), {}
        split = validation_split(data, seed)
        if split is None:
            fitted = self.fit_rounds(UNVALIDATED_ROUNDS, data, seed)
            return self.convert(fitted), {"rounds": UNVALIDATED_ROUNDS}
        network, epoch = self._best_epoch(estimator, *split)
        return network, {"rounds": epoch}

    def _best_epoch(
        self, estimator: Any, training: Dataset, validation: Dataset
    ) -> tuple[Network, int]:
        target = training.target
        measure, classes = MSE, {}
        if self.gives_probabilities:
            measure, classes = LOG_LOSS, {"classes": target.classes}
        estimator.set_params(batch_size=int(np.clip(len(training) // 10, 8, 256)))
        best, best_epoch, least_loss = None, 0, np.inf
        for epoch in range(1, estimator.max_iter + 1):
            estimator.partial_fit(
                training.X, target.labels, sample_weight=training.roles.weights, **classes
            )
            network = self.convert(estimator)
            predictions = network.predict(validation.X, target)
            loss = measure.value(Cases(validation.target, predictions, validation.weights))
            if best is None or loss < least_loss:
                best, best_epoch, least_loss = network, epoch, loss
            elif epoch - best_epoch >= PATIENCE:
                break
        assert best is not None
        return best, best_epoch


def in_target_units(network: Network, mean: float, scale: float) -> Network:
    """Undo, in the last layer, the standardising of the target that it was trained on."""
    return structs.replace(
        network,
        weights=[*network.weights[:-1], network.weights[-1] * scale],
        biases=[*network.biases[:-1], network.biases[-1] * scale + mean],
    )
