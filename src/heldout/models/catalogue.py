"""The built-in models."""

from collections.abc import Callable
from typing import Any

from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError
from heldout.models.prepared import Prepared

AUTO = ("linear", "knn", "forest", "boosting")


def _naive_bayes(data: Dataset) -> Any:
    if data.target.classes is None:
        raise InputError("naive_bayes predicts classes, and this task is regression.")
    return Prepared(naive_bayes.GaussianNB(var_smoothing=0.05))


def _standardised(regressor: Any) -> Any:
    return TransformedTargetRegressor(regressor, transformer=StandardScaler())


def _either(classifier: Any, regressor: Any) -> Callable[[Dataset], Any]:
    return lambda data: Prepared(regressor if data.target.classes is None else classifier)


BUILT_IN: dict[str, Callable[[Dataset], Any]] = {
    "linear": _either(linear_model.LogisticRegression(max_iter=1000), linear_model.Ridge()),
    "knn": _either(neighbors.KNeighborsClassifier(), neighbors.KNeighborsRegressor()),
    "forest": _either(ensemble.RandomForestClassifier(), ensemble.RandomForestRegressor()),
    "boosting": _either(
        ensemble.HistGradientBoostingClassifier(), ensemble.HistGradientBoostingRegressor()
    ),
    "bagging": _either(ensemble.BaggingClassifier(), ensemble.BaggingRegressor()),
    "svm": _either(
        CalibratedClassifierCV(svm.SVC(), cv=3, ensemble=False), _standardised(svm.SVR())
    ),
    "naive_bayes": _naive_bayes,
    "mlp": _either(neural_network.MLPClassifier(), _standardised(neural_network.MLPRegressor())),
}
