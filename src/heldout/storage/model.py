"""The stored model: our own JSON for a tree, and skops for the rest, so that no pickle is run."""

import copy
import zipfile
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from heldout.errors import InputError, describe, quote, quoted
from heldout.storage.folder import RunFiles
from heldout.summary.format import FORMAT, StoredModel, check_format
from heldout.tree.estimators import TreeClassifier, TreeRegressor
from heldout.tree.rule_classifier import RuleClassifier

FILE, TREE_FILE = "model.skops", "model.json"
TREES = {each.__name__: each for each in (TreeClassifier, TreeRegressor, RuleClassifier)}

TRUSTED = (
    "heldout.dataset.columns.Column",
    "heldout.dataset.columns.Schema",
    "heldout.models.preparation.cleaning.Cleaner",
    "heldout.models.preparation.cleaning.OneHot",
    "heldout.models.preparation.preparation.Preparation",
    "heldout.models.preparation.scaling.Fences",
    "heldout.models.preparation.scaling.Scaler",
    "heldout.models.preparation.selection.Subset",
    "heldout.dataset.target.Target",
    "heldout.models.early_stopped.EarlyStopped",
    "heldout.models.feature_sets.OnlyColumns",
    "heldout.models.prepared.Prepared",
    "heldout.models.tuned.Tuned",
    "heldout.models.tuning.decision.Decision",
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


def model_files(model: Any) -> tuple[StoredModel, dict[str, bytes]]:
    """Return what ``result.json`` says of the model, and its files by their names."""
    if type(model) in TREES.values():
        entry = StoredModel(TREE_FILE, estimator=type(model).__name__)
        return entry, {TREE_FILE: model.to_json().encode()}
    import skops.io

    try:
        stored = skops.io.dumps(
            {"format": FORMAT, "model": _storable(model)},
            compression=zipfile.ZIP_DEFLATED,
            compresslevel=1,
        )
    except Exception as error:
        return StoredModel(None, reason=describe(error)), {}
    if unnamed := [name for name in skops.io.get_untrusted_types(data=stored) if "<" in name]:
        reason = f"{unnamed[0]} cannot be imported; define it in a module"
        return StoredModel(None, reason=reason), {}
    return StoredModel(FILE, scikit_learn=version("scikit-learn")), {FILE: stored}


def read_model(files: RunFiles, entry: StoredModel, trust: Sequence[str]) -> Any:
    subject, refit = f"The model in {quote(files.folder, 200)}", files.repair
    if entry.file is None:
        raise InputError(f"{subject} could not be stored ({entry.reason}); {refit}")
    if entry.file == TREE_FILE:
        if entry.estimator not in TREES:
            raise InputError(f"{subject} is of no known kind in result.json; {refit}")
        return TREES[entry.estimator].from_json(files.read(TREE_FILE))
    import skops.io

    if entry.scikit_learn != version("scikit-learn"):
        raise InputError(
            f"{subject} was fitted with scikit-learn {entry.scikit_learn}, and may predict "
            f"wrongly with {version('scikit-learn')}. Install "
            f"scikit-learn=={entry.scikit_learn}, "
            f"or {refit}"
        )
    content = files.read(FILE)
    try:
        needed = skops.io.get_untrusted_types(data=content)
        foreign = sorted(set(needed) - {*TRUSTED, *trust})
        stored = None if foreign else skops.io.loads(content, trusted=needed)
    except Exception as error:
        raise InputError(f"{subject} cannot be read ({describe(error)}); {refit}") from error
    if stored is None:
        raise InputError(
            f"{subject} holds {quoted(foreign)}, and loading such types could run their code. "
            f"If you trust the folder, use heldout.load(path, trust={foreign!r})."
        )
    check_format(stored["format"], subject)
    for part in _estimators_in(stored["model"], set()):
        if isinstance(vars(part).get("costs"), list) and _ours(part):
            part.costs = {(actual, predicted): cost for actual, predicted, cost in part.costs}
    return stored["model"]


def _storable(model: Any) -> Any:
    """A copy without what skops cannot write: routing requests, and dicts whose keys are pairs."""
    model = copy.deepcopy(model)
    for part in _estimators_in(model, set()):
        vars(part).pop("_metadata_request", None)
        if isinstance(vars(part).get("costs"), dict) and _ours(part):
            part.costs = [[*pair, cost] for pair, cost in part.costs.items()]
    return model


def _ours(part: Any) -> bool:
    return type(part).__module__.startswith("heldout.")


def _estimators_in(value: Any, seen: set[int]) -> Iterator[Any]:
    """Fitted parts too, which ``get_params`` does not reach."""
    if id(value) in seen:
        return
    inside: Any = ()
    if isinstance(value, np.ndarray) and value.dtype == object:
        inside = np.asarray(value).ravel()
    elif hasattr(value, "get_metadata_routing") and not isinstance(value, type):
        seen.add(id(value))
        yield value
        inside = list(vars(value).values())
    elif isinstance(value, dict | list | tuple):
        inside = value.values() if isinstance(value, dict) else value
    for each in inside:
        yield from _estimators_in(each, seen)
