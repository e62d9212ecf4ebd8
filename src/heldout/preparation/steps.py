"""The options of a preparation."""

from dataclasses import dataclass, fields
from typing import Any

from heldout.errors import check_choice, check_share, check_whole
from heldout.preparation.resampling import RESAMPLERS
from heldout.preparation.scaling import SCALERS
from heldout.preparation.selection import REDUCERS, SELECTORS

MAY_MEASURE_DISTANCES = ("select", "select_by", "reduce", "resample")
"""The options that decide whether a step depends on the scales of the columns."""


@dataclass(frozen=True)
class Steps:
    """The arguments of ``Prepared``, which explains them."""

    columns: Any = None
    impute: str = "median"
    min_frequency: int = 2
    max_categories: int = 30
    outliers: str | None = None
    scale: str | None = "standard"
    select: int | float | None = None
    select_by: str = "filter"
    reduce: int | float | None = None
    reduce_by: str = "pca"
    resample: str | None = None
    random_state: Any = None

    def __post_init__(self) -> None:
        # As a list, since an array or an index would not let two of these be compared.
        if hasattr(self.columns, "tolist"):
            object.__setattr__(self, "columns", self.columns.tolist())

    def options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def draws(self) -> bool:
        """Whether a step after the cleaning may draw random numbers."""
        selects_by_forest = self.select is not None and self.select_by == "model"
        return selects_by_forest or self.reduce is not None or self.resample is not None

    @property
    def measures_distances(self) -> bool:
        """Whether a step depends on the scales of the columns."""
        selects_by_ridge = self.select is not None and self.select_by == "recursive"
        return selects_by_ridge or self.reduce is not None or self.resample == "smote"

    def check(self) -> None:
        check_choice("impute", self.impute, ("median", "mean"))
        check_whole("min_frequency", self.min_frequency, 1)
        check_whole("max_categories", self.max_categories, 2)
        check_choice("outliers", self.outliers, (None, "clip", "remove"))
        check_choice("scale", self.scale, (None, *SCALERS))
        check_choice("select_by", self.select_by, SELECTORS)
        check_choice("reduce_by", self.reduce_by, REDUCERS)
        check_choice("resample", self.resample, (None, *RESAMPLERS))
        for name, amount in (("select", self.select), ("reduce", self.reduce)):
            if isinstance(amount, float):
                check_share(f"{name}, as a share,", amount)
            elif amount is not None:
                check_whole(name, amount, 1)
