"""What an equation needs of a fitted linear model, be it ``linear`` or a user's own.

Its design leads from a reader's terms to the features that it was fitted on. Scaling, selecting and
projecting are all affine, so each term's coefficient is a linear function of the model's own. For
our preparations that function is read off the steps. A user's pipeline is watched at work instead.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from scipy import sparse
from sklearn import linear_model
from sklearn.pipeline import Pipeline

from heldout.analyses.coefficients.terms import (
    INTERCEPT,
    Combination,
    Contrast,
    cleaning_terms,
    slopes,
)
from heldout.data.dataset import Dataset
from heldout.data.features import Features, as_frame, column_names, take_rows
from heldout.errors import InputError
from heldout.learners.base import Learner
from heldout.learners.catalogue import built_in_of
from heldout.learners.foreign import ForeignLearner
from heldout.learners.generalised_linear import GeneralisedLinearLearner
from heldout.learners.lasso import LassoLearner
from heldout.learners.linear import LinearLearner
from heldout.learners.preparation.cleaning import learn_cleaning
from heldout.learners.preparation.prepare import Steps
from heldout.learners.preparation.training import Training
from heldout.model.cleaning import Cleaning, with_date_parts
from heldout.model.foreign.fit import as_given
from heldout.model.foreign.logistic import has_lasso, penalty_of
from heldout.model.foreign.parts import Wrapper, steps_of
from heldout.model.foreign.predict import unwrap
from heldout.model.foreign.private import BaseSearchCV
from heldout.model.model import Model
from heldout.model.predictors.estimators import Foreign
from heldout.model.predictors.linear import Linear
from heldout.model.preparation import (
    Clipping,
    Projection,
    Scaling,
    Step,
    Subset,
    TermWeights,
    TextScores,
)
from heldout.seeds import at_most
from heldout.tasks.catalogue import TASKS
from heldout.tasks.losses import Link

WITH_INTERVALS = (
    linear_model.LinearRegression,
    linear_model.LogisticRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
)
LINEAR = (
    *WITH_INTERVALS,
    linear_model.ElasticNet,
    linear_model.ElasticNetCV,
    linear_model.Lasso,
    linear_model.LassoCV,
    linear_model.LogisticRegressionCV,
)

ROWS_TO_WATCH, MOST_COLUMNS_TO_WATCH = 2_000, 1_000
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Design:
    terms: list[Contrast]
    features: sparse.csr_matrix
    """A constant and the assembled columns, times this, give a constant and the features."""
    words: int = 0
    """How many of the last terms are words of a text."""

    def of(self, combinations: list[Combination]) -> sparse.csr_matrix:
        """Return these combinations of assembled columns as ones of a constant and the features."""
        rows = np.repeat(np.arange(len(combinations)), list(map(len, combinations)))
        columns = [column for each in combinations for column in each]
        values = [value for each in combinations for value in each.values()]
        shape = len(combinations), self.features.shape[0]
        return sparse.csr_matrix((values, (rows, columns)), shape, dtype=float) @ self.features


@dataclass(frozen=True, eq=False)
class LinearFit:
    linear: Linear
    design: Design
    estimator: Any
    """scikit-learn's, for its settings. None where it has no such model."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """In that case, those of the built-in, with what its fit chose."""
    is_lasso: bool = False

    @property
    def loss(self) -> str | None:
        return self.settings.get("loss")

    @property
    def has_intercept(self) -> bool:
        return self.estimator is None or self.estimator.fit_intercept

    @property
    def penalty(self) -> float:
        """The ridge penalty. Raises ``InputError`` for a fit that is of another kind."""
        if self.is_lasso:
            raise InputError("the lasso chose the terms from the same rows")
        if self.estimator is None:
            return float(self.settings["alpha"])
        settings = vars(self.estimator)
        is_logistic = type(self.estimator) is linear_model.LogisticRegression
        is_lasso = is_logistic and has_lasso(self.estimator)
        if type(self.estimator) not in WITH_INTERVALS or is_lasso or settings.get("positive"):
            raise InputError("they are known only for a ridge penalty, or for none")
        if settings.get("class_weight") is not None:
            raise InputError("the classes were reweighted")
        if is_logistic:
            return penalty_of(self.estimator)
        return float(np.ravel(settings.get("alpha_", settings.get("alpha", 0.0)))[0])


def is_linear(learner: Learner) -> bool:
    """Whether a fit of this learner will be a linear model, at the end of any pipeline."""
    if not isinstance(learner, ForeignLearner):
        return isinstance(learner, LinearLearner | GeneralisedLinearLearner | LassoLearner)
    estimator = learner.estimator
    while isinstance(estimator, Pipeline | BaseSearchCV):
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.estimator
    return type(estimator) in LINEAR


def linear_fit(model: Model, data: Dataset) -> LinearFit:
    """Look into a model that was fitted on all the rows."""
    data, predictor = data.with_columns(model.feature_set), model.predictor
    learner = LinearLearner(TASKS[model.target.task.name])
    if isinstance(predictor, Linear):
        own, design = built_in_of(model), _design_from_steps(model, data)
        estimator = own.estimator(0) if isinstance(own, LinearLearner) else None
        fit = LinearFit(
            predictor,
            design,
            estimator,
            own.settings | model.learned.chosen,
            isinstance(own, LassoLearner),
        )
    elif not data.task.is_plain:
        raise InputError(f"it is no {data.task.linear_model().name}, as linear would be")
    else:
        assert isinstance(predictor, Foreign)
        *wrappers, final = unwrap(predictor.estimator)
        if type(final) not in LINEAR:
            raise InputError("its search chose a model that is not linear")
        if any(isinstance(each, Pipeline | Wrapper) for each in wrappers):
            given = data.as_given() if model.schema is None else data
            prepare = structs.replace(
                model, feature_set=None
            ).prepare  # data has just those columns
            design = _design_by_watching(lambda X: _through(predictor, prepare(X)), given)
        else:
            design = _design_from_steps(model, data)
        fit = LinearFit(learner.convert(final), design, final)
    if fit.linear.link is Link.LOGIT_OF_EACH:
        raise InputError("it sets each class against the rest, and then rescales the probabilities")
    return fit


def training_rows(model: Model, data: Dataset, seed: int) -> Dataset:
    """Return the rows as the fit saw them, or raise ``InputError``.

    The preparation is learned again, since training rows have target means of their own.
    """
    data, predictor = data.with_columns(model.feature_set), model.predictor
    steps = Steps(**model.preparation.options.value) if model.preparation else None
    layers = unwrap(predictor.estimator) if isinstance(predictor, Foreign) else ()
    has_sampler = any(hasattr(step, "fit_resample") for each in layers for step in steps_of(each))
    if has_sampler or (steps is not None and steps.resample is not None):
        raise InputError("the classes were resampled")
    if steps is None:
        rows = data.as_given().renumbered()
    else:
        rows = Training.of_all(data).prepared(steps, seed, takes_terms=False).data
    X = _through(predictor, rows.X) if isinstance(predictor, Foreign) else rows.X
    return replace(rows, X=X.toarray() if sparse.issparse(X) else np.asarray(X, dtype=float))


def _through(predictor: Foreign, X: Features) -> Features:
    """Pass rows through all that a user has put around an estimator."""
    *wrappers, _ = unwrap(predictor.estimator)
    X = as_given(X, predictor.names)
    for layer in wrappers:
        if isinstance(layer, Wrapper):
            X = layer._prepare(X)
        for step in steps_of(layer)[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
    return X


def _design_from_steps(model: Model, data: Dataset) -> Design:
    """Read the design off a model's preparation, if it has one. ``data`` has its feature set."""
    steps = model.preparation.steps if model.preparation else []
    cleaning = next((step for step in steps if isinstance(step, Cleaning)), None)
    if cleaning is None:
        names = model.schema.names if model.schema else column_names(data.X)
        terms = [Contrast(INTERCEPT, "intercept", {0: 1.0}), *slopes(names)]
        design = Design(terms, sparse.identity(len(terms), format="csr"))
    else:
        assert model.schema is not None
        schema, encoded = model.schema, data.encoded().columns_of(model.schema, slice(None))
        if isinstance(steps[0], Subset):  # of columns that have no names
            schema, encoded = schema.take(steps[0].columns.tolist()), encoded[:, steps[0].columns]
        clipping = next((step for step in steps if isinstance(step, Clipping)), None)
        terms = cleaning_terms(cleaning, clipping, schema.columns, encoded)
        design = Design(terms, _keeping(cleaning.kept, cleaning.assembled_width))
        steps = steps[steps.index(cleaning) + 1 :]
    for step in steps:
        design = _after(step, design)
    return design


def _design_by_watching(transform: Callable[[Features], Features], data: Dataset) -> Design:
    """Find the design of a pipeline, by regressing what it gives on our own terms.

    It is shown rows with every level and gap, and the same with each column shuffled, so that no
    column stands in for another. Raises ``InputError`` if what it gives is not linear in the terms.
    """
    not_linear = InputError("its pipeline is not linear in the columns, or has too many of them")
    if sparse.issparse(data.X) or data.text_columns:
        raise not_linear
    rows = _rows_with_every_level(data.encoded())
    encoded, rng = data.encoded().take(rows), np.random.default_rng(0)
    assert encoded.schema is not None
    cleaning = learn_cleaning(encoded, "median", 1, MOST_COLUMNS_TO_WATCH, 0).step
    if cleaning.target_means or cleaning.assembled_width > MOST_COLUMNS_TO_WATCH:
        raise not_linear
    n_copies = 1 + 3 * cleaning.assembled_width // len(rows)
    sources = [
        np.concatenate([rows, *(rng.permutation(rows) for _ in range(n_copies))])
        for _ in range(data.X.shape[1])
    ]
    values = data.encoded().X[np.transpose(sources), np.arange(len(sources))]
    assembled = cleaning.assemble(with_date_parts(values, cleaning.dates, cleaning.zones), [])
    given = transform(_with_cells_from(data.X, sources))
    features = _affine_map(assembled, given.toarray() if sparse.issparse(given) else given)
    if features is None:
        raise not_linear
    terms = cleaning_terms(cleaning, None, encoded.schema.columns, encoded.X)
    # What the pipeline does with a value that it has never seen is not known.
    return Design([replace(term, otherwise=None) for term in terms], features)


def _after(step: Step, design: Design) -> Design:
    """Return the design once this step has been applied to its features."""
    width = design.features.shape[1] - 1
    if isinstance(step, TermWeights | TextScores):
        return _with_words(step, design)
    if isinstance(step, Subset):
        change = _keeping(step.columns, width)
    elif isinstance(step, Scaling):
        shift = np.zeros(width) if step.shift is None else step.shift
        change = _affine(sparse.diags(step.factor), -shift * step.factor)
    elif isinstance(step, Projection):
        change = _affine(step.loadings, -step.offset)
    else:
        return design
    return replace(design, features=design.features @ change)


def _with_words(step: TermWeights | TextScores, design: Design) -> Design:
    vocabulary, (n_assembled, _) = step.vocabulary, design.features.shape
    names = [f'TF-IDF of "{term}" in {vocabulary.column}' for term in vocabulary.terms]
    of_constant = None
    if isinstance(step, TermWeights):
        of_words = sparse.identity(len(names))
    else:
        of_words = sparse.csr_matrix(step.coefficients)
        of_constant = sparse.eye(n_assembled, 1) @ sparse.csr_matrix(step.intercepts)
    features = sparse.bmat([[design.features, of_constant], [None, of_words]], "csr")
    words = [replace(term, form="word") for term in slopes(names, n_assembled)]
    return Design([*design.terms, *words], features, design.words + len(words))


def _affine(matrix: Features, offset: np.ndarray) -> sparse.csr_matrix:
    blocks = [[np.ones((1, 1)), sparse.csr_matrix(offset)], [None, sparse.csr_matrix(matrix)]]
    return sparse.bmat(blocks, "csr")


def _keeping(columns: np.ndarray, width: int) -> sparse.csr_matrix:
    return sparse.identity(1 + width, format="csr")[:, np.append(0, 1 + columns)]


def _rows_with_every_level(encoded: Dataset) -> np.ndarray:
    assert encoded.schema is not None
    rows = [at_most(ROWS_TO_WATCH, np.arange(len(encoded)))]
    for column, values in zip(encoded.schema.columns, encoded.X.T, strict=True):
        rows.append(np.unique(values if column.categorical else np.isnan(values), True)[1])
        rows.append(np.array([np.nan_to_num(values).argmin(), np.nan_to_num(values).argmax()]))
    return np.unique(np.concatenate(rows))


def _with_cells_from(X: Features, sources: list[np.ndarray]) -> Features:
    """Return a table whose columns each have the cells of their own list of rows."""
    cells = [column for _, column in as_frame(X).items()]
    if not isinstance(X, pd.DataFrame):
        return np.column_stack([each.take(rows) for each, rows in zip(cells, sources, strict=True)])
    table = take_rows(X, sources[0]).reset_index(drop=True)
    for j, (each, rows) in enumerate(zip(cells, sources, strict=True)):
        table.isetitem(j, each.take(rows).array)
    return table


def _affine_map(inputs: np.ndarray, given: Features) -> sparse.csr_matrix | None:
    """Return the map from a constant and the inputs to a constant and what was given, if exact."""
    outputs = np.asarray(given, dtype=float)
    spreads = [
        np.where(np.ptp(each, axis=0) > 0, each.std(axis=0), 1) for each in (inputs, outputs)
    ]
    x, y = (
        (each - each.mean(axis=0)) / sd for each, sd in zip((inputs, outputs), spreads, strict=True)
    )
    standard = np.linalg.lstsq(x, y, rcond=1e-9)[0]
    if not np.allclose(x @ standard, y, rtol=0, atol=100 * ROUNDING):
        return None
    matrix = np.where(np.abs(standard) > ROUNDING, standard, 0) / spreads[0][:, None] * spreads[1]
    return _affine(matrix, outputs.mean(axis=0) - inputs.mean(axis=0) @ matrix)
