"""Users' own estimators in a skops file, so that loading one runs no pickle.

skops is imported only here and only when it is used, since no built-in needs it.

A trusted type is named in full. A whole module is never trusted, since it also holds what it has
imported.
"""

import zipfile
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import numpy as np

from heldout.errors import InputError, describe
from heldout.model.foreign import private
from heldout.model.model import Model
from heldout.plain_data import DamagedError, pack
from heldout.run.rebuilt import with_stand_ins

OURS = (
    "heldout.estimators.as_scored.AsScored",
    "heldout.estimators.blend.BlendEstimator",
    "heldout.estimators.built_in.BuiltInEstimator",
    "heldout.estimators.feature_sets.OnlyColumns",
    "heldout.estimators.prepared.Prepared",
    "heldout.estimators.tuned.Tuned",
    "heldout.model.foreign.adapted_booster.AdaptedBooster",
    "heldout.tasks.metrics.custom.ScorerMetric",
    "heldout.data.schemes.Bootstrap",
    "heldout.data.schemes.CrossValidation",
    "heldout.data.schemes.ForwardChaining",
    "heldout.data.schemes.Holdout",
    "heldout.data.schemes.LeaveOneOut",
    "heldout.run.rebuilt.Rebuilt",
    "heldout.tree.estimators.TreeClassifier",
    "heldout.tree.estimators.TreeRegressor",
    "heldout.tree.rule_classifier.RuleClassifier",
)
OF_BOOSTERS = (
    "catboost.core.CatBoostClassifier",
    "catboost.core.CatBoostRegressor",
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "xgboost.callback.EarlyStopping",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
    "xgboost.sklearn.XGBRFClassifier",
    "xgboost.sklearn.XGBRFRegressor",
)
INSIDE_ESTIMATORS = (
    "builtins.range",
    "functools.partial",
    "numpy.dtype",
    "numpy.mean",
    "sklearn._loss.link.Interval",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._MultimetricScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils.validation.check_array",
)
ENDINGS_OF_METRICS = ("_score", "_error", "_loss", "_deviance", "_corrcoef")


class UntrustedError(Exception):
    """A file holds types that the user has not said that they trust."""

    def __init__(self, types: list[str]) -> None:
        super().__init__(types)
        self.types = types


def dumps(value: Any) -> bytes:
    """Write a value or raise ``InputError``. It is read once: skops writes more than it reads."""
    import skops.io

    try:
        content = skops.io.dumps(
            _storable(value), compression=zipfile.ZIP_DEFLATED, compresslevel=1
        )
        needed = skops.io.get_untrusted_types(data=content)
        for name in needed:
            if "<" in name:
                raise InputError(f"{name} cannot be imported; define it in a module")
        skops.io.loads(content, trusted=needed)
    except Exception as error:  # copying, writing and reading run the user's own code
        raise InputError(describe(error)) from error
    return content


def loads(content: bytes, trust: Collection[str]) -> Any:
    """Read a file that holds only trusted types. Raises ``UntrustedError`` or ``DamagedError``."""
    import skops.io

    try:
        needed = skops.io.get_untrusted_types(data=content)
        untrusted = sorted(_untrusted_among(needed) - set(trust))
        value = None if untrusted else skops.io.loads(content, trusted=needed)
    except ModuleNotFoundError:
        raise
    except Exception as error:  # skops has no error of its own for a damaged file
        raise DamagedError(describe(error)) from error
    if untrusted:
        raise UntrustedError(untrusted)
    return value


def _storable(value: Any) -> Any:
    """A copy that skops can write: with stand-ins, and without routing requests."""
    value = with_stand_ins(value)
    for estimator in _estimators_in(value, set()):
        private.forget_routing(estimator)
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


def _untrusted_among(types: Collection[str]) -> set[str]:
    """Return the types that are not trusted. imbalanced-learn is imported only if one is its."""
    untrusted = set(types) - _trusted_types()
    if any(name.startswith("imblearn.") for name in untrusted):
        untrusted -= _types_of_imblearn()
    return untrusted


@cache
def _trusted_types() -> frozenset[str]:
    """Return those above, and the stock splitters, metrics and kernels."""
    from sklearn import feature_selection, metrics, model_selection
    from sklearn.gaussian_process import kernels

    stock = [each for each in vars(model_selection).values() if hasattr(each, "get_n_splits")]
    stock += [each for each in vars(kernels).values() if hasattr(each, "is_stationary")]
    stock += [each for name, each in vars(metrics).items() if name.endswith(ENDINGS_OF_METRICS)]
    stock += [
        each
        for name, each in vars(feature_selection).items()
        if name.endswith(("_classif", "_regression", "chi2"))
    ]
    return _full_names(stock).union(OURS, OF_BOOSTERS, INSIDE_ESTIMATORS)


@cache
def _types_of_imblearn() -> frozenset[str]:
    """Return the pipeline, samplers and ensembles of imbalanced-learn."""
    from imblearn.pipeline import Pipeline
    from imblearn.utils.testing import all_estimators

    return _full_names([Pipeline, *(each for _, each in all_estimators())])


def _full_names(stock: list[Any]) -> frozenset[str]:
    return frozenset(f"{each.__module__}.{each.__name__}" for each in stock if callable(each))
