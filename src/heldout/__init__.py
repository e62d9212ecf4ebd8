"""Which model to use, how good it will be on unseen data, and whether to trust the number."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names are imported on first use, so that `heldout --help` does not wait for scikit-learn.
_MODULES = {
    "errors": ["InputError"],
    "tasks.metrics.custom": ["Metric"],
    "estimators.information": ["information_criteria"],
    "estimators.tuned": ["Tuned"],
    "estimators.prepared": ["Prepared"],
    "data.schemes": ["Bootstrap", "CrossValidation", "ForwardChaining", "Holdout", "LeaveOneOut"],
    "data.reading.read": ["read_table"],
    "tree.estimators": ["TreeClassifier", "TreeRegressor"],
    "tree.rule_classifier": ["RuleClassifier"],
    "api.diagnose": ["diagnose"],
    "api.outputs": ["Diagnosis", "Monitoring"],
    "api.evaluate": ["evaluate"],
    "api.score": ["score"],
    "api.result": ["Result", "load"],
}
_PUBLIC = sorted(name for names in _MODULES.values() for name in names)

if TYPE_CHECKING:  # a type checker cannot read a computed __all__, and takes `as` for an export
    from heldout.api.diagnose import diagnose as diagnose
    from heldout.api.evaluate import evaluate as evaluate
    from heldout.api.outputs import Diagnosis as Diagnosis
    from heldout.api.outputs import Monitoring as Monitoring
    from heldout.api.result import Result as Result
    from heldout.api.result import load as load
    from heldout.api.score import score as score
    from heldout.data.reading.read import read_table as read_table
    from heldout.data.schemes import Bootstrap as Bootstrap
    from heldout.data.schemes import CrossValidation as CrossValidation
    from heldout.data.schemes import ForwardChaining as ForwardChaining
    from heldout.data.schemes import Holdout as Holdout
    from heldout.data.schemes import LeaveOneOut as LeaveOneOut
    from heldout.errors import InputError as InputError
    from heldout.estimators.information import information_criteria as information_criteria
    from heldout.estimators.prepared import Prepared as Prepared
    from heldout.estimators.tuned import Tuned as Tuned
    from heldout.tasks.metrics.custom import Metric as Metric
    from heldout.tree.estimators import TreeClassifier as TreeClassifier
    from heldout.tree.estimators import TreeRegressor as TreeRegressor
    from heldout.tree.rule_classifier import RuleClassifier as RuleClassifier
else:
    __all__ = _PUBLIC


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"heldout.{module}"), name)
    raise AttributeError(f"module 'heldout' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_PUBLIC, "__version__"]


class _FormerModules:
    """Lets a stored pipeline import our classes by the paths that they had when it was stored.

    Python asks it last, so only for a module that does not exist.
    """

    @staticmethod
    def find_spec(name: str, *_: Any) -> Any:
        if not name.startswith("heldout."):
            return None
        return import_module("heldout.run.upgrade").former_module(name)


sys.meta_path.append(_FormerModules)
