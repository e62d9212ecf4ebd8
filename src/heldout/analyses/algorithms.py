"""What the models of a run are, in the field's words and not by their nicknames."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from heldout.analyses.set_up import RoleColumns, SetUp
from heldout.errors import series

BUILT_INS = {
    "linear": "penalised {linear_model}",
    "generalised_linear": "{linear_model}",
    "additive": "an additive model of cubic splines",
    "kernel": "kernel ridge regression",
    "knn": "k nearest neighbours",
    "forest": "a random forest",
    "bagging": "bagged decision trees",
    "boosting": "gradient-boosted trees",
    "extra_boosting": "boosted symmetric trees with random cuts",
    "svm": "a support vector machine",
    "naive_bayes": "naive Bayes",
    "mlp": "a multilayer perceptron",
    "lasso": "{linear_model} under a lasso penalty",
    "smoothing": "exponential smoothing of each series",
    "baseline": "a constant prediction",
}
NO_PENALTY = 1e-6
PACKAGES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}

Recipes = dict[str, Any]
"""The recipe of each model, by its name. Any estimator has one, so their keys are open."""


class RecipePart(msgspec.Struct, frozen=True):
    """The settings of one estimator that a report speaks of. They are as the user gave them."""

    estimator_class: Any = msgspec.field(name="class", default=None)
    # What it wraps
    model: Any = None
    steps: Any = None
    estimator: Any = None
    # Prepared
    impute: Any = None
    outliers: Any = None
    scale: Any = None
    select: Any = None
    select_by: Any = None
    reduce: Any = None
    resample: Any = None
    # Tuned
    grid: Any = None
    cv: Any = None
    rule: Any = None
    calibrate: Any = None
    threshold: Any = None
    sensitivity: Any = None
    top: Any = None
    # Built-ins
    name: Any = None
    settings: Any = None
    # Blends
    mixes: Any = None
    # Trees
    pruning: Any = "none"
    criterion: Any = None
    max_depth: Any = None
    leaves: Any = None
    # scikit-learn's searches
    param_grid: Any = None
    param_distributions: Any = None

    @property
    def own_class(self) -> str | None:
        """The name of the class, if it is one of heldout's."""
        full_name = str(self.estimator_class).partition(" ")[0]
        if not full_name.startswith("heldout."):
            return None
        return full_name.rpartition(".")[2]

    @property
    def is_pipeline(self) -> bool:
        return str(self.estimator_class).startswith(("sklearn.pipeline.", "imblearn.pipeline."))

    @property
    def is_search(self) -> bool:
        has_grid = self.param_grid is not None or self.param_distributions is not None
        return has_grid and str(self.estimator_class).startswith("sklearn.")

    @property
    def is_blend(self) -> bool:
        return self.estimator_class is None and self.mixes is not None

    @property
    def loss(self) -> Any:
        return self.settings.get("loss") if isinstance(self.settings, dict) else None

    @property
    def stops_early(self) -> bool:
        is_built_in = self.own_class == "BuiltInEstimator" and isinstance(self.settings, dict)
        return is_built_in and bool(self.settings.get("early_stopping"))

    @property
    def has_no_penalty(self) -> bool:
        fixed = {name: each[0] for name, each in self._values.items() if len(each) == 1}
        penalty = fixed.get("alpha", 1.0)
        if isinstance(fixed.get("C"), int | float | str):
            penalty = 1 / (float(fixed["C"]) or 1.0)
        return isinstance(penalty, int | float) and penalty <= NO_PENALTY

    @property
    def tuned_settings(self) -> list[str]:
        return [name for name, each in self._values.items() if len(each) != 1]

    @property
    def _values(self) -> dict[str, list[Any]]:
        """The distinct values in ``grid`` by each setting's bare name. A distribution is two."""
        values: dict[str, list[Any]] = {}
        for grid in self.grid if isinstance(self.grid, list) else [self.grid]:
            for path, given in grid.items() if isinstance(grid, dict) else ():
                own = values.setdefault(path.rpartition("__")[2], [])
                if isinstance(given, list):
                    own += [each for each in given if each not in own]
                else:
                    own += [given] * 2
        return values


def algorithm(recipe: Any, summary: SetUp) -> str:
    """Name the learner at the heart of a recipe, whatever prepares its rows or tunes it."""
    part = next(recipe_parts(recipe), None)
    if part is None:
        return "a model of the user's own"
    if part.is_blend:
        return "a weighted mean of the other models"
    if part.is_pipeline and part.steps:
        return algorithm(part.steps[-1], summary)
    if part.own_class is not None and part.model is not None:
        name = algorithm(part.model, summary)
        return name.removeprefix("penalised ") if part.has_no_penalty else name
    if part.is_search:
        return algorithm(part.estimator, summary)
    if part.own_class == "BuiltInEstimator" and str(part.name) in BUILT_INS:
        task, name = summary.bound_task, BUILT_INS[part.name]
        loss = part.loss if part.loss in task.losses.values() else None
        if loss and "{linear_model}" not in name:
            return f"{name} fitted to the {loss.replace('_', ' ')}"
        return name.format(linear_model=task.linear_model(loss).name)
    if part.own_class in ("TreeClassifier", "TreeRegressor"):
        criterion = "Gini impurity" if part.criterion == "gini" else str(part.criterion)
        depth = "" if part.max_depth is None else f" to a depth of {part.max_depth}"
        kind = "model tree (M5)" if part.leaves == "linear" else "decision tree"
        return f"a {kind} split by {criterion.replace('_', ' ')}{depth}"
    if part.own_class == "RuleClassifier":
        return "a list of rules drawn from a decision tree"
    path = str(part.estimator_class).partition(" ")[0].split(".")
    if len(path) == 1 or path[0] == "__main__":
        return f"the user's own {path[-1]}"
    return f"{path[-1]} from {PACKAGES.get(path[0], path[0])}"


def fitted_steps(recipes: Recipes, roles: RoleColumns) -> Iterator[str]:
    """Yield a sentence on what was learned from the data besides the models, if anything was."""
    models_by_step = defaultdict(list)
    for name, recipe in recipes.items():
        for part in recipe_parts(recipe):
            for step in _steps_of(part, roles):
                models_by_step[step].append(name)
    if models_by_step:
        listed = "; ".join(
            f"{step} for {series(names, limit=30)}" for step, names in models_by_step.items()
        )
        yield f"These steps saw only the training rows of each split: {listed}."


def _steps_of(part: RecipePart, roles: RoleColumns) -> Iterator[str]:
    """Describe what an estimator learns from the data, besides its model."""
    if part.own_class == "Prepared":
        yield from _preparation_steps(part)
    elif part.own_class == "Tuned":
        yield from _tuning_steps(part, roles)
    elif part.is_blend:
        yield "the choice of weights"
        yield from _tuning_steps(part, roles)
    elif part.stops_early:
        yield "early stopping"
    elif part.own_class is not None and part.pruning != "none":
        yield f"{str(part.pruning).replace('_', '-')} pruning"
    elif part.is_pipeline:
        yield "the steps of its pipeline"
    elif part.is_search:
        yield "its own search"


def _preparation_steps(part: RecipePart) -> Iterator[str]:
    yield f"{part.impute} imputation and encoding of categories"
    if part.outliers is not None:
        yield f"outliers ({part.outliers})"
    if part.scale is not None:
        yield f"{part.scale} scaling"
    if part.select_by == "forward":
        yield f"forward selection (keeping {part.select or 'the number with the lowest BIC'})"
    elif part.select is not None:
        yield f"feature selection (keeping {part.select})"
    if part.reduce is not None:
        yield f"reduction (to {part.reduce})"
    if part.resample is not None:
        yield f"class balancing ({part.resample})"


def _tuning_steps(part: RecipePart, roles: RoleColumns) -> Iterator[str]:
    if part.tuned_settings:
        # Few groups or times leave room for fewer splits than were asked for.
        is_counted = roles.groups is None and roles.time is None
        splits = f"{part.cv} inner splits" if is_counted else "inner splits"
        splits = splits if isinstance(part.cv, int) else "inner validation rows"
        if part.rule == "best":
            criterion = splits
        elif part.rule == "one_se":
            criterion = f"{splits} and the one-standard-error rule"
        else:
            criterion = str(part.rule).upper()
        yield f"tuning of {series(part.tuned_settings)} by {criterion}"
    if part.calibrate:
        yield f"{part.calibrate} calibration"
    if part.threshold == "best" or part.sensitivity or part.top:
        yield "the choice of a threshold"


def recipe_parts(recipe: Any) -> Iterator[RecipePart]:
    """Yield the estimator of a recipe, and then those that it wraps."""
    if isinstance(recipe, list):
        for item in recipe:
            yield from recipe_parts(item)
    elif isinstance(recipe, dict):
        part = msgspec.convert(recipe, RecipePart)
        yield part
        yield from recipe_parts([part.estimator, part.model, part.steps])
