"""The options of a preparation, and learning all its steps in their order."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.data.input_spec import InputSpec
from heldout.errors import InputError, check_choice, check_share, check_whole
from heldout.learners.preparation.cleaning import Cleaned
from heldout.learners.preparation.from_the_target import learn_vocabularies, score_texts
from heldout.learners.preparation.resampling import RESAMPLERS, rebalance
from heldout.learners.preparation.scaling import (
    SCALERS,
    cells_beyond,
    inliers,
    learn_fences,
    learn_scaling,
    learn_sparse_scaling,
)
from heldout.learners.preparation.selection import (
    REDUCERS,
    SELECTORS,
    reduce_features,
    select_features,
)
from heldout.model.preparation import Options, Preparation, Step, Subset, TermWeights, TextScores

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


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """A learned preparation, and the training rows as a learner should see them."""

    schema: InputSpec
    """Of the columns that the preparation takes."""
    preparation: Preparation
    data: Dataset
    outliers: pd.DataFrame | None
    """The cells that were treated as such, where any are looked for."""


def wanted_columns(data: Dataset, steps: Steps) -> Dataset:
    """Keep only the columns of encoded rows that ``steps.columns`` lists."""
    assert data.schema is not None
    if steps.columns is None:
        return data
    positions = data.schema.positions(steps.columns)
    return replace(data, X=data.X[:, positions], schema=data.schema.take(positions))


def prepare(
    data: Dataset, cleaned: Cleaned | None, steps: Steps, seed: int, *, by_terms: bool
) -> PreparedRows:
    """Learn the steps from encoded rows.

    ``cleaned`` is the cleaning of their wanted columns, which other preparations may share. A
    sparse matrix has none. With ``by_terms`` a text gives a column for each term, and otherwise
    a few scores.
    """
    assert data.schema is not None
    schema, learned = data.schema, _Learning(wanted_columns(data, steps))
    if steps.columns is not None:
        positions = schema.positions(steps.columns)
        learned.names = [schema.names[j] for j in positions]
        if schema.named:  # so new rows may lack the other columns
            schema = schema.take(positions)
        else:
            learned.steps.append(Subset(np.array(positions)))

    if cleaned is None:
        _scale_sparse(learned, steps)
    else:
        learned.add(cleaned.step, cleaned.names, cleaned.matrix)
        if not by_terms:
            _append_text_scores(learned, seed)
        _clip_and_scale(learned, cleaned, steps)
        if by_terms:
            _append_terms(learned)

    selected = None
    if steps.select is not None or steps.select_by == "forward":
        subset = select_features(learned.data, steps.select, steps.select_by, seed)
        names = learned.names or schema.names
        selected = [names[j] for j in subset.columns]
        learned.add(subset, selected)
    if steps.reduce is not None and learned.data.X.shape[1] > 1:
        names = learned.names or schema.names
        learned.add(*reduce_features(learned.data.X, names, steps.reduce, steps.reduce_by, seed))

    rows = learned.data
    if steps.resample is not None:
        rows = rebalance(rows, steps.resample, seed)
    preparation = Preparation(learned.steps, learned.names, selected, Options(steps.options()))
    rows = replace(rows, schema=preparation.output_schema(schema), texts={})
    return PreparedRows(schema, preparation, rows.renumbered(), learned.outliers)


class _Learning:
    """The steps learned so far, and the training rows and names of columns that come out."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.steps: list[Step] = []
        self.names: list[str] | None = None
        self.outliers: pd.DataFrame | None = None

    def add(
        self, step: Step, names: list[str] | None = None, output: Features | None = None
    ) -> None:
        self.steps.append(step)
        self.names = names or self.names
        if output is None:
            assert not isinstance(step, TermWeights | TextScores)
            output = step.transform(self.data.X)
        self.data = replace(self.data, X=output)


def _scale_sparse(learned: _Learning, steps: Steps) -> None:
    matrix = learned.data.X
    assert sparse.issparse(matrix)
    if steps.outliers is not None or not np.isfinite(matrix.data).all():
        raise InputError("Outliers and missing cells are not treated in a sparse matrix.")
    if steps.scale is not None:
        learned.add(learn_sparse_scaling(steps.scale, matrix))


def _append_text_scores(learned: _Learning, seed: int) -> None:
    for text in score_texts(learned.data, seed):
        matrix = np.hstack([learned.data.X, text.training_values])
        learned.add(text.step, [*(learned.names or ()), *text.names], matrix)


def _append_terms(learned: _Learning) -> None:
    for vocabulary in learn_vocabularies(learned.data):
        step, column = TermWeights(vocabulary), vocabulary.column
        names = [f'{column} has "{term}"' for term in vocabulary.terms]
        matrix = step.append_to(learned.data.X, learned.data.texts[column])
        learned.add(step, [*(learned.names or ()), *names], matrix)


def _clip_and_scale(learned: _Learning, cleaned: Cleaned, steps: Steps) -> None:
    matrix = learned.data.X
    n_text_scores = matrix.shape[1] - len(cleaned.continuous)
    continuous = np.append(cleaned.continuous, np.ones(n_text_scores, dtype=bool))
    if steps.outliers is not None:
        fences = learn_fences(matrix, continuous)
        cells = cells_beyond(matrix, fences, learned.names or ())
        if steps.outliers == "clip":
            learned.add(fences)
            learned.outliers = cells.assign(action="clipped")
        else:
            kept = inliers(matrix, fences, learned.data.target)
            learned.data = learned.data.take(kept)
            learned.outliers = cells[~cells.row.isin(kept)].assign(action="removed")
    if steps.scale is not None:
        learned.add(learn_scaling(steps.scale, learned.data.X, continuous))
