"""The built-in models by name."""

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError, unknown
from heldout.learners import tree
from heldout.learners.additive import AdditiveLearner
from heldout.learners.base import Design
from heldout.learners.baseline import BaselineLearner
from heldout.learners.boosting import BoostingLearner
from heldout.learners.built_in import BuiltIn
from heldout.learners.extra_boosting import ExtraBoostingLearner
from heldout.learners.forest import BaggingLearner, ForestLearner
from heldout.learners.kernel import KernelLearner
from heldout.learners.knn import NeighboursLearner
from heldout.learners.linear import LinearLearner
from heldout.learners.mlp import NetworkLearner
from heldout.learners.naive_bayes import NaiveBayesLearner
from heldout.learners.svm import SupportVectorLearner
from heldout.model.model import BLEND, Model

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
    BaggingLearner,
    SupportVectorLearner,
    NaiveBayesLearner,
    NetworkLearner,
)
BUILT_IN = {entry.name: entry for entry in CATALOGUE}
AUTO = ("linear", "knn", "tree", "forest", "boosting", "additive", "kernel", "extra_boosting")
"""The models that ``"auto"`` fits. It adds their blend."""
STRONGEST_FIRST = (
    *("extra_boosting", "linear", "additive", "kernel", "boosting", "tree", "forest", "knn"),
    *BUILT_IN,
)
"""By what each adds for the time that it takes."""

LEARNER_TYPES: dict[str, type[BuiltIn]] = {
    entry.name: entry for entry in (*CATALOGUE, BaselineLearner) if isinstance(entry, type)
}
"""By the name that a stored model has for its learner."""


def design_of(name: str, data: Dataset) -> Design:
    if name == BLEND:
        raise InputError(
            'blend mixes the other models of a run. Name it beside them: ["linear", "kernel", '
            '"blend"], or --models linear,kernel,blend.'
        )
    if name not in BUILT_IN:
        raise unknown("built-in model", name, [*BUILT_IN, BLEND])
    if data.target.classes is None and not BUILT_IN[name].predicts_numbers:
        raise InputError(f"{name} predicts classes, and this task is regression.")
    return BUILT_IN[name].design(data)


def built_in_of(model: Model) -> BuiltIn:
    """The built-in learner that fitted a model, with the settings that it had."""
    name, settings = model.learned.learner, model.learned.settings
    assert name is not None and settings is not None
    return LEARNER_TYPES[name](model.target.classes is not None, settings.value)


def automatic(data: Dataset) -> tuple[list[str], list[str]]:
    """The models that ``"auto"`` stands for on this table, and a note on each that is left out."""
    names, notes = [], []
    for name in AUTO:
        if why := design_of(name, data).unsuited:
            notes.append(f"auto leaves out {name}: {why}.")
        else:
            names.append(name)
    return names, notes
