"""The built-in models by name."""

from heldout.data.dataset import Dataset
from heldout.errors import InputError, series, unknown
from heldout.inference.study import BASELINE
from heldout.learners import tree
from heldout.learners.additive import AdditiveLearner
from heldout.learners.base import BuiltIn, Learner
from heldout.learners.boosting import BoostingLearner
from heldout.learners.extra_boosting import ExtraBoostingLearner
from heldout.learners.forest import BaggingLearner, ForestLearner
from heldout.learners.generalised_linear import GeneralisedLinearLearner
from heldout.learners.kernel import KernelLearner
from heldout.learners.knn import NeighboursLearner
from heldout.learners.lasso import LassoLearner
from heldout.learners.linear import LinearLearner
from heldout.learners.mlp import NetworkLearner
from heldout.learners.naive_bayes import NaiveBayesLearner
from heldout.learners.settings import Settings
from heldout.learners.smoothing import SmoothingLearner
from heldout.learners.svm import SupportVectorLearner
from heldout.model.model import BLEND, Learned, Model
from heldout.model.predictors.linear import Constant
from heldout.tasks.catalogue import TASKS
from heldout.tasks.metrics.custom import Metric

CATALOGUE: tuple[type[BuiltIn] | tree.BuiltInTree, ...] = (
    LinearLearner,
    AdditiveLearner,
    KernelLearner,
    NeighboursLearner,
    tree.TREE,
    ForestLearner,
    BoostingLearner,
    ExtraBoostingLearner,
    tree.STUMP,
    tree.ID3,
    tree.C45,
    tree.CART,
    tree.RULES,
    tree.MODEL_TREE,
    LassoLearner,
    BaggingLearner,
    SupportVectorLearner,
    NaiveBayesLearner,
    NetworkLearner,
    SmoothingLearner,
)
BUILT_IN = {entry.name: entry for entry in CATALOGUE}
AUTO = ("linear", "knn", "tree", "forest", "boosting", "additive", "kernel", "extra_boosting")
"""The models that ``"auto"`` fits. It adds their blend."""
OF_FORECASTS = ("smoothing", "linear", "boosting", "additive", "kernel", "extra_boosting")
"""Those for a forecast, in which the others mostly follow what the series shared by chance."""
STRONGEST_FIRST = (
    "smoothing",
    *("extra_boosting", "linear", "additive", "kernel", "boosting", "tree", "forest", "knn"),
    *BUILT_IN,
)
"""By what each adds for the time that it takes."""


class BaselineLearner(BuiltIn):
    name = BASELINE
    complexity = None
    takes_encoded_rows = False
    extrapolates = False
    needs_preparation = False

    def parameters(self) -> Settings:
        return {}

    def fit(self, data: Dataset, seed: int) -> Learned:
        task = data.task
        return self.learned(Constant(task.typical(data.roles.weights), task.link_of_means))


LEARNER_TYPES: dict[str, type[BuiltIn]] = {
    entry.name: entry
    for entry in (*CATALOGUE, BaselineLearner, GeneralisedLinearLearner)
    if isinstance(entry, type)
}
"""By the name that a stored model has for its learner."""


def built_in_of(model: Model) -> BuiltIn:
    """The built-in learner that fitted a model, with the settings that it had."""
    name, settings = model.learned.learner, model.learned.settings
    assert name is not None and settings is not None
    return LEARNER_TYPES[name](TASKS[model.target.task.name], settings.value)


def automatic(data: Dataset) -> tuple[list[str], list[str]]:
    """The models that ``"auto"`` stands for on this table, and a note on each that is left out."""
    names, notes = [], []
    for name in OF_FORECASTS if SmoothingLearner.suits(data.task) else AUTO:
        if why := built_in_for(name, data).why_unsuited(data):
            notes.append(f"auto leaves out {name}: {why}.")
        else:
            names.append(name)
    return names, notes


def built_in_for(name: str, data: Dataset, metric: str | Metric = "auto") -> Learner:
    """Return the built-in of this name, with the settings that suit a table."""
    if name == BLEND:
        raise InputError(
            'blend mixes the other models of a run. Name it beside them: ["linear", "kernel", '
            '"blend"], or --models linear,kernel,blend.'
        )
    if name == BaselineLearner.name:
        return BaselineLearner.for_table(data, metric)
    if name not in BUILT_IN:
        raise unknown("built-in model", name, [*BUILT_IN, BLEND])
    if not BUILT_IN[name].suits(data.task):
        others = (other for other, entry in BUILT_IN.items() if entry.suits(data.task))
        raise InputError(
            f"{name} cannot be fitted for this task, which is {data.task.name}. Choose "
            f"{series(others, 'or', limit=20)}."
        )
    return BUILT_IN[name].for_table(data, metric)
