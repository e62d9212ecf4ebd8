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
from heldout.tree.estimators import TreeClassifier, TreeRegressor
from heldout.tree.rule_classifier import RuleClassifier

AUTO = ("linear", "knn", "tree", "forest", "boosting")


def _classes_only(name: str, model: Any) -> Callable[[Dataset], Any]:
    def make(data: Dataset) -> Any:
        if data.target.classes is None:
            raise InputError(f"{name} predicts classes, and this task is regression.")
        return model

    return make


def _tree(**settings: Any) -> Callable[[Dataset], Any]:
    return lambda data: (TreeClassifier if data.target.n_classes else TreeRegressor)(**settings)


def _standardised(regressor: Any) -> Any:
    return TransformedTargetRegressor(regressor, transformer=StandardScaler())


def _either(classifier: Any, regressor: Any) -> Callable[[Dataset], Any]:
    return lambda data: Prepared(regressor if data.target.classes is None else classifier)


BUILT_IN: dict[str, Callable[[Dataset], Any]] = {
    "linear": _either(linear_model.LogisticRegression(max_iter=1000), linear_model.Ridge()),
    "knn": _either(neighbors.KNeighborsClassifier(), neighbors.KNeighborsRegressor()),
    "tree": _tree(),
    "stump": _tree(pruning="none", max_depth=1),
    "id3": _classes_only(
        "id3", TreeClassifier(criterion="entropy", splits="multiway", pruning="none")
    ),
    "c45": _classes_only(
        "c45",
        TreeClassifier(
            criterion="gain_ratio", splits="multiway", pruning="pessimistic", min_samples_leaf=2
        ),
    ),
    "cart": _tree(rule="one_se"),
    "rules": _classes_only("rules", RuleClassifier()),
    "forest": _either(ensemble.RandomForestClassifier(), ensemble.RandomForestRegressor()),
    "boosting": _either(
        ensemble.HistGradientBoostingClassifier(), ensemble.HistGradientBoostingRegressor()
    ),
    "bagging": _either(ensemble.BaggingClassifier(), ensemble.BaggingRegressor()),
    "svm": _either(
        CalibratedClassifierCV(svm.SVC(), cv=3, ensemble=False), _standardised(svm.SVR())
    ),
    "naive_bayes": _classes_only(
        "naive_bayes", Prepared(naive_bayes.GaussianNB(var_smoothing=0.05))
    ),
    "mlp": _either(neural_network.MLPClassifier(), _standardised(neural_network.MLPRegressor())),
}
