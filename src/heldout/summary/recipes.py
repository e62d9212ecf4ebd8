"""Reading a recipe: the class and the settings of a model before it was fitted."""

from collections.abc import Iterator
from typing import Any

import msgspec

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
    # Built-ins
    name: Any = None
    settings: Any = None
    # Blends
    mixes: Any = None
    # Trees
    pruning: Any = "none"
    criterion: Any = None
    max_depth: Any = None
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
    def stops_early(self) -> bool:
        is_built_in = self.own_class == "BuiltInEstimator" and isinstance(self.settings, dict)
        return is_built_in and bool(self.settings.get("early_stopping"))

    @property
    def fixed_settings(self) -> dict[str, Any]:
        """The settings of ``grid`` that have one value, without the paths that lead to them."""
        return {name: each[0] for name, each in self._values.items() if len(each) == 1}

    @property
    def tuned_settings(self) -> list[str]:
        """The names of the others."""
        return [name for name in self._values if name not in self.fixed_settings]

    @property
    def _values(self) -> dict[str, list[Any]]:
        """The distinct values of each setting. A distribution counts as two."""
        values: dict[str, list[Any]] = {}
        for grid in self.grid if isinstance(self.grid, list) else [self.grid]:
            for path, given in grid.items() if isinstance(grid, dict) else ():
                own = values.setdefault(path.rpartition("__")[2], [])
                own += (
                    [each for each in given if each not in own]
                    if isinstance(given, list)
                    else [given] * 2
                )
        return values


def recipe_parts(recipe: Any) -> Iterator[RecipePart]:
    """Yield the estimator of a recipe, and then those that it wraps."""
    if isinstance(recipe, list):
        for item in recipe:
            yield from recipe_parts(item)
    elif isinstance(recipe, dict):
        part = msgspec.convert(recipe, RecipePart)
        yield part
        yield from recipe_parts([part.estimator, part.model, part.steps])
