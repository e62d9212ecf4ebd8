"""The built-in models, each tuned by the cheapest sound means and sized to the data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError
from heldout.models.early_stopped import EarlyStopped
from heldout.splits.schemes import Holdout
from heldout.tree.estimators import TreeClassifier, TreeRegressor
from heldout.tree.rule_classifier import RuleClassifier

AUTO = ("linear", "knn", "tree", "forest", "boosting")
SMALL, LARGE, HUGE = 5_000, 20_000, 100_000
"""Rows. Above ``LARGE`` one inner split is enough to tune on."""
FOREST_ROWS = 50_000


@dataclass(frozen=True)
class Design:
    model: Any
    grid: dict[str, list[Any]] = field(default_factory=dict)
    """By the bare names of parameters. The first values are taken where nothing can be scored."""
    preparation: dict[str, Any] | None = field(default_factory=dict)
    """None for a model that takes raw columns."""
    tuning: dict[str, Any] = field(default_factory=dict)
    adapted: str | None = None
    """What the size of the data changed."""


def _linear(data: Dataset) -> Design:
    if data.target.classes is None:
        return Design(
            linear_model.Ridge(), {"alpha": [1, 0.01, 0.1, 3, 10, 30, 100, 300, 1e3, 1e4]}
        )
    # A ranking metric would accept any shrinkage, and leave the probabilities useless.
    tuning = {"metric": "log_loss"} if data.target.costs is None else {}
    grid = {"C": [1, 0.001, 0.01, 0.03, 0.1, 0.3, 10, 100]}
    return Design(linear_model.LogisticRegression(max_iter=1000), grid, tuning=tuning)


def _knn(data: Dataset) -> Design:
    make = (
        neighbors.KNeighborsClassifier if data.target.n_classes else neighbors.KNeighborsRegressor
    )
    sizes = [k for k in (5, 1, 3, 7, 11, 15, 21, 31, 45, 65) if k <= max(1, len(data) // 4)]
    return Design(make(algorithm="brute"), {"n_neighbors": sizes})


def _tree(**settings: Any) -> Callable[[Dataset], Design]:
    def design(data: Dataset) -> Design:
        make = TreeClassifier if data.target.n_classes else TreeRegressor
        if len(data) > HUGE and "pruning" not in settings:
            adapted = "prunes on one inner split, with leaves of at least 20 rows"
            return Design(
                make(cv=Holdout(0.2), min_samples_leaf=20, **settings),
                preparation=None,
                adapted=adapted,
            )
        return Design(make(**settings), preparation=None)

    return design


def _ensemble(classifier: Any, regressor: Any, trees: int) -> Callable[[Dataset], Design]:
    def design(data: Dataset) -> Design:
        model = (classifier if data.target.n_classes else regressor)(n_estimators=trees)
        if isinstance(model, ensemble.RandomForestRegressor):
            model.set_params(max_features=0.5)
        if len(data) <= HUGE:
            return Design(model, preparation={"scale": None})
        model.set_params(max_samples=FOREST_ROWS / len(data))
        adapted = f"grows each tree on a sample of at most {FOREST_ROWS:,} rows"
        return Design(model, preparation={"scale": None}, adapted=adapted)

    return design


def _boosting(data: Dataset) -> Design:
    make = (
        ensemble.HistGradientBoostingClassifier
        if data.target.n_classes
        else ensemble.HistGradientBoostingRegressor
    )
    # Each round grows a tree for every class, so many classes take fewer and longer steps.
    many = data.target.n_classes > 2
    model = make(
        max_iter=100 if many else 300,
        learning_rate=0.2 if many else 0.1,
        max_leaf_nodes=8 if len(data) <= SMALL else 31,
        min_samples_leaf=int(np.clip(len(data) // 100, 2, 20)),
        l2_regularization=1.0,
    )
    return Design(EarlyStopped(model), preparation={"scale": None})


def _svm(data: Dataset) -> Design:
    grid: dict[str, list[Any]] = {"kernel": ["rbf", "linear"], "C": [1, 0.1, 10]}
    if data.target.classes is None:
        return Design(_standardised(svm.SVR()), grid, tuning={"cv": 3})
    return Design(svm.SVC(), grid, tuning={"cv": 3, "calibrate": "sigmoid"})


def _mlp(data: Dataset) -> Design:
    make = neural_network.MLPClassifier if data.target.n_classes else neural_network.MLPRegressor
    model = EarlyStopped(make(learning_rate_init=0.005, alpha=0.01))
    grid = {"hidden_layer_sizes": [(32,), (64, 64)]}
    return Design(
        model if data.target.n_classes else _standardised(model), grid, tuning={"cv": Holdout()}
    )


def _naive_bayes(data: Dataset) -> Design:
    model = naive_bayes.MultinomialNB() if sparse.issparse(data.X) else naive_bayes.GaussianNB()
    grid = (
        {"alpha": [1, 0.1, 0.01]}
        if sparse.issparse(data.X)
        else {"var_smoothing": [0.01, 1e-6, 0.1, 0.5]}
    )
    return Design(model, grid)


def _standardised(regressor: Any) -> Any:
    return TransformedTargetRegressor(regressor, transformer=StandardScaler(), check_inverse=False)


BUILT_IN: dict[str, Callable[[Dataset], Design]] = {
    "linear": _linear,
    "knn": _knn,
    "tree": _tree(),
    "forest": _ensemble(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor, 100),
    "boosting": _boosting,
    "stump": _tree(pruning="none", max_depth=1),
    "id3": _tree(criterion="entropy", splits="multiway", pruning="none"),
    "c45": _tree(
        criterion="gain_ratio", splits="multiway", pruning="pessimistic", min_samples_leaf=2
    ),
    "cart": _tree(rule="one_se"),
    "rules": lambda data: Design(RuleClassifier(), preparation=None),
    "bagging": _ensemble(ensemble.BaggingClassifier, ensemble.BaggingRegressor, 50),
    "svm": _svm,
    "naive_bayes": _naive_bayes,
    "mlp": _mlp,
}
CLASSES_ONLY = ("id3", "c45", "rules", "naive_bayes")


def design_of(name: str, data: Dataset) -> Design:
    if name in CLASSES_ONLY and data.target.classes is None:
        raise InputError(f"{name} predicts classes, and this task is regression.")
    return BUILT_IN[name](data)


def automatic(data: Dataset) -> tuple[list[str], list[str]]:
    """The models that ``"auto"`` stands for on this data, and why any is left out."""
    left_out = {}
    if len(data) > HUGE:
        left_out["knn"] = f"it is too slow above {HUGE:,} rows"
    if sparse.issparse(data.X):
        left_out |= dict.fromkeys(("tree", "boosting"), "it takes no sparse matrix")
    notes = [f"auto leaves out {name}: {why}." for name, why in left_out.items()]
    return [name for name in AUTO if name not in left_out], notes
