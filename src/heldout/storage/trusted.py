"""The types that a stored estimator may hold, beyond those that skops itself trusts.

Each is named in full. A whole module is never trusted, since it also holds what it has imported.
"""

from collections.abc import Collection
from functools import cache
from typing import Any

OURS = (
    "heldout.estimators.blend.BlendEstimator",
    "heldout.estimators.built_in.BuiltInEstimator",
    "heldout.estimators.feature_sets.OnlyColumns",
    "heldout.estimators.prepared.Prepared",
    "heldout.estimators.tuned.Tuned",
    "heldout.foreign.adapted_booster.AdaptedBooster",
    "heldout.metrics.scorers.ScorerMetric",
    "heldout.splits.schemes.Bootstrap",
    "heldout.splits.schemes.CrossValidation",
    "heldout.splits.schemes.ForwardChaining",
    "heldout.splits.schemes.Holdout",
    "heldout.splits.schemes.LeaveOneOut",
    "heldout.storage.rebuilt.Rebuilt",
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


def untrusted_among(types: Collection[str]) -> set[str]:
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
