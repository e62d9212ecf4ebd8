"""Users' own estimators in a skops file, so that loading one runs no pickle.

skops is imported only here and only when it is used, since no built-in needs it.
"""

import copy
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from heldout.errors import describe
from heldout.foreign import private
from heldout.foreign.estimators import is_ours
from heldout.model.model import Model
from heldout.plain_data import DamagedError, pack

TRUSTED = (
    "heldout.estimators.blend.BlendEstimator",
    "heldout.estimators.built_in.BuiltInEstimator",
    "heldout.estimators.feature_sets.OnlyColumns",
    "heldout.estimators.prepared.Prepared",
    "heldout.estimators.tuned.Tuned",
    "heldout.splits.schemes.Bootstrap",
    "heldout.splits.schemes.CrossValidation",
    "heldout.splits.schemes.ForwardChaining",
    "heldout.splits.schemes.Holdout",
    "heldout.splits.schemes.LeaveOneOut",
    "heldout.tree.estimators.TreeClassifier",
    "heldout.tree.estimators.TreeRegressor",
    "heldout.tree.rule_classifier.RuleClassifier",
    "numpy.dtype",
    "numpy.mean",
    "sklearn._loss.link.Interval",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.metrics._classification.accuracy_score",
    "sklearn.metrics._classification.balanced_accuracy_score",
    "sklearn.metrics._classification.f1_score",
    "sklearn.metrics._classification.log_loss",
    "sklearn.metrics._ranking.average_precision_score",
    "sklearn.metrics._ranking.roc_auc_score",
    "sklearn.metrics._regression.mean_absolute_error",
    "sklearn.metrics._regression.mean_squared_error",
    "sklearn.metrics._regression.r2_score",
    "sklearn.metrics._regression.root_mean_squared_error",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
)
"""Types that may be loaded beyond those that skops itself trusts."""


class UnstorableError(Exception):
    """skops cannot write a value so that it could be read again."""


class UntrustedError(Exception):
    """A file holds types that the user has not said that they trust."""

    def __init__(self, types: list[str]) -> None:
        super().__init__(types)
        self.types = types


def dumps(value: Any) -> bytes:
    import skops.io

    try:
        content = skops.io.dumps(
            _storable(value), compression=zipfile.ZIP_DEFLATED, compresslevel=1
        )
    except Exception as error:  # copying and writing run the user's own code
        raise UnstorableError(describe(error)) from error
    for name in skops.io.get_untrusted_types(data=content):
        if "<" in name:
            raise UnstorableError(f"{name} cannot be imported; define it in a module")
    return content


def loads(content: bytes, trust: Collection[str]) -> Any:
    """Read a file that holds only trusted types. Raises ``UntrustedError`` or ``DamagedError``."""
    import skops.io

    try:
        needed = skops.io.get_untrusted_types(data=content)
        untrusted = sorted(set(needed) - {*TRUSTED, *trust})
        value = None if untrusted else skops.io.loads(content, trusted=needed)
    except Exception as error:  # skops has no error of its own for a damaged file
        raise DamagedError(describe(error)) from error
    if untrusted:
        raise UntrustedError(untrusted)
    for estimator in _estimators_in(value, set()):
        if is_ours(estimator):
            restore_costs(estimator)
    return value


def restore_costs(estimator: Any) -> None:
    """Turn the costs of one of our estimators from a list of triples back into a dict."""
    if isinstance(vars(estimator).get("costs"), list):
        estimator.costs = {(actual, predicted): cost for actual, predicted, cost in estimator.costs}


def _storable(value: Any) -> Any:
    """A copy without what skops cannot write: routing requests, and dicts whose keys are pairs."""
    value = copy.deepcopy(value)
    for estimator in _estimators_in(value, set()):
        private.forget_routing(estimator)
        if is_ours(estimator) and isinstance(vars(estimator).get("costs"), dict):
            estimator.costs = [[*pair, cost] for pair, cost in estimator.costs.items()]
    return value


def _estimators_in(value: Any, seen: set[int]) -> Iterator[Any]:
    """Yield every estimator in a value: the fitted parts too, which ``get_params`` cannot reach."""
    if id(value) in seen:
        return
    inside: Any = ()
    if isinstance(value, np.ndarray) and value.dtype == object:
        inside = np.asarray(value).ravel()
    elif isinstance(value, Model):
        inside = pack(value).attachments
    elif hasattr(value, "get_metadata_routing") and not isinstance(value, type):
        seen.add(id(value))
        yield value
        inside = list(vars(value).values())
    elif isinstance(value, dict | list | tuple):
        inside = value.values() if isinstance(value, dict) else value
    for each in inside:
        yield from _estimators_in(each, seen)
