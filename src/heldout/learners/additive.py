"""``additive``: a smooth curve of each column, added up."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from msgspec import structs

from heldout.data.dataset import Dataset
from heldout.errors import check_whole
from heldout.learners.basis import BasisLearner
from heldout.learners.penalised import (
    fit_penalised,
    validation_splits,
)
from heldout.model.model import Learned
from heldout.model.predictors.basis import Additive, Spline

PENALTIES = (1000, 300, 100, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01)
FEWEST_KNOTS, MOST_KNOTS = 4, 12
MOST_COLUMNS, MOST_SPLINE_TERMS = 300, 400
SPLINE_HEIGHT = 2.0
"""A taller B-spline needs a smaller coefficient, and so is penalised less beside the slopes."""


class AdditiveLearner(BasisLearner):
    name = "additive"
    follows_loss = True
    defaults: ClassVar[dict[str, Any]] = {"alpha": None, "n_knots": None, "loss": None}

    def why_unsuited(self, data: Dataset) -> str | None:
        is_wide = data.X.shape[1] > MOST_COLUMNS
        too_wide = f"there are more than {MOST_COLUMNS} columns" if is_wide else None
        return super().why_unsuited(data) or too_wide

    def fit(self, data: Dataset, seed: int) -> Learned:
        rows, settings = self.scaled_rows(data, seed), self.parameters()
        splines = _splines(rows.values, settings["n_knots"])
        terms = [
            each.transform(rows.values, SPLINE_HEIGHT * np.eye(each.width)) for each in splines
        ]
        basis = np.hstack([rows.values, *terms])
        objective = rows.data.task.focused.objective(rows.data.weights, settings["loss"])
        solution, penalty = fit_penalised(
            objective, basis, settings["alpha"], PENALTIES, partial(validation_splits, rows.data)
        )

        whole = solution.predictor(objective.loss)
        ends = np.cumsum([rows.values.shape[1], *(each.shape[1] for each in terms)])
        slopes, *of_terms = np.split(whole.coefficients, ends[:-1], axis=1)
        curves = [np.ascontiguousarray(SPLINE_HEIGHT * each.T) for each in of_terms]
        linear = structs.replace(whole, coefficients=slopes.copy())
        chosen = {"alpha": penalty} if settings["alpha"] is None else {}
        return self.learned(Additive(rows.scaling, linear, splines, curves), **chosen)


def _splines(values: np.ndarray, n_knots: int | None) -> list[Spline]:
    """Put knots at the quantiles of each column that has more than two values."""
    ordered = np.sort(values, axis=0)
    curved = np.flatnonzero((ordered[1:] > ordered[:-1]).sum(axis=0) > 1)
    if n_knots is None:
        by_rows = np.clip(round(len(values) ** (1 / 3) / 2), FEWEST_KNOTS, MOST_KNOTS)
        n_knots = int(min(by_rows, max(2, MOST_SPLINE_TERMS // max(1, len(curved)) - 1)))
    check_whole("n_knots", n_knots, 2)
    places = np.linspace(0, len(values) - 1, n_knots).round().astype(int)
    return [Spline(j, np.unique(ordered[places, j])) for j in curved.tolist()]
