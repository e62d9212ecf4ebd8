"""The one value that predicting, storing and describing a fitted model all read."""

import copy
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec import structs

from heldout.data.column import Column
from heldout.data.dataset import Dataset
from heldout.data.features import Features, take_columns, take_rows
from heldout.data.input_spec import InputSpec, OrdinaryRow
from heldout.data.new_rows import ordinary_row, read_as_trained
from heldout.errors import InputError
from heldout.inference.study import FitDetails
from heldout.model.decision import Decision
from heldout.model.foreign.predict import without_wrappers
from heldout.model.predictors.basis import Additive, Radial
from heldout.model.predictors.ensemble import Ensemble
from heldout.model.predictors.estimators import Foreign, SingleTree, TreeValue
from heldout.model.predictors.instances import Kernel, Neighbours
from heldout.model.predictors.linear import BasePredictor, Constant, Gaussian, Linear, Network
from heldout.model.predictors.symmetric import SymmetricTrees
from heldout.model.preparation import Options, Preparation
from heldout.plain_data import AnyValue, Packed, Setting, as_setting, require, unpack
from heldout.series.history import History
from heldout.tasks.limits import Limits
from heldout.tasks.target import Predicted, Target, in_classes_of

BLEND = "blend"


class Blend(BasePredictor, frozen=True):
    """The weighted mean of whole models. Each prepares the rows in its own way."""

    members: dict[str, "Model"]
    weights: dict[str, float]

    def predict(self, X: Features, target: Target) -> Predicted:
        """``X`` is a list, with the prepared rows of each member."""
        pairs = zip(self.members.values(), X, strict=True)
        predictions = [member.predict_prepared(rows, target) for member, rows in pairs]
        return target.task.mix(predictions, self.weights.values())

    def details(self) -> FitDetails:
        sizes = [member.details().size or 0 for member in self.members.values()]
        return FitDetails(size=sum(sizes) if all(sizes) else None)

    def check(self, width: int, n_classes: int) -> None:
        require(list(self.members) == list(self.weights), "each member must have a weight")
        weights = np.array(list(self.weights.values()))
        require((weights > 0).all() and abs(weights.sum() - 1) < 1e-9, "the weights must add to 1")
        for member in self.members.values():
            member.check()


Predictor = (
    Constant
    | Linear
    | Additive
    | Radial
    | Gaussian
    | Neighbours
    | Kernel
    | Network
    | Ensemble
    | SymmetricTrees
    | SingleTree
    | Foreign
    | Blend
)


class Learned(msgspec.Struct, frozen=True, eq=False):
    """What a learner's fit gives."""

    predictor: Predictor
    learner: str | None = None
    """The name of the built-in; None for a tree or a user's estimator."""
    settings: AnyValue | None = None
    """Those that the built-in was fitted with."""
    chosen: dict[str, Setting] = {}
    """What the fit itself chose, such as its number of rounds."""
    limits: Limits | None = None
    """What its predictions of a number are held within."""
    kept: list[str] | None = None
    """The features that it uses, where its fit leaves some out."""


class Search(msgspec.Struct, frozen=True, eq=False):
    """The candidates of a ``Tuned`` with their inner scores, which are NaN where there is none."""

    candidates: AnyValue
    """A dict of settings for each candidate."""
    best: int
    scores: np.ndarray
    split_scores: np.ndarray
    """Candidates by inner splits."""
    ranks: np.ndarray
    failures: list[str | None]
    options: Options
    """The arguments of ``Tuned`` that it was fitted with."""

    @property
    def best_settings(self) -> dict[str, Any]:
        return self.candidates.value[self.best]

    def check(self) -> None:
        candidates, count = self.candidates.value, len(self.failures)
        require(
            isinstance(candidates, list) and all(isinstance(each, dict) for each in candidates),
            "the candidates must be a list of settings",
        )
        require(0 <= self.best < len(candidates) == count, "the best must be a candidate")
        require(
            self.scores.shape == self.ranks.shape == self.split_scores.shape[:-1] == (count,),
            "each candidate must have its scores",
        )


class Model(msgspec.Struct, frozen=True, eq=False):
    """A fitted procedure. Rows pass through the fields in order, skipping any that is None."""

    feature_set: tuple[int | str, ...] | None
    """The labels, or in a matrix the positions, of the columns to use."""
    schema: InputSpec | None
    """None where the predictor takes rows as the user gives them."""
    preparation: Preparation | None
    learned: Learned
    decision: Decision | None
    target: Target
    """The classes that it was fitted on and their costs, with no rows."""
    search: Search | None = None
    inputs: InputSpec | None = None
    """Of a run's model, all features of its table, whichever it uses. New rows are read by it."""
    history: History | None = None
    """Of a run's model of series, what their further rows get their past from."""

    @property
    def predictor(self) -> Predictor:
        return self.learned.predictor

    @property
    def parts(self) -> list["Model"]:
        """The members of a blend; and of any other model, just itself."""
        return (
            list(self.predictor.members.values()) if isinstance(self.predictor, Blend) else [self]
        )

    def threshold_for(self, pos_label: object) -> float | None:
        """Return its threshold, unless that is on the score of another class than this one."""
        return self.threshold if self.target.pos_label == pos_label else None

    def wanted_sensitivity(self, pos_label: object) -> float | None:
        """Return the sensitivity for this class that its threshold was tuned to reach."""
        has_threshold = self.threshold_for(pos_label) is not None
        return self.options_of_the_decision.get("sensitivity") if has_threshold else None

    @property
    def options_of_the_decision(self) -> dict[str, Any]:
        """Those of ``Tuned`` that it was learned with, among others."""
        options = self.search.options if self.search else self.learned.settings
        return {} if options is None or self.decision is None else options.value

    @property
    def threshold(self) -> float | None:
        return None if self.decision is None else self.decision.threshold

    @property
    def only_prepares_for_foreign(self) -> bool:
        """Whether the answers are a user's estimator's own, to be passed on as they are."""
        is_changed = self.decision is not None or self.learned.limits is not None
        return isinstance(self.predictor, Foreign) and not is_changed

    def with_inputs(self, table: InputSpec) -> "Model":
        """Return it as a run's model. ``table`` needs only the kinds and extents of the columns."""
        schema = self.schema
        if schema is not None and schema.reading != table.reading:
            schema = replace(schema, reading=table.reading)
        labels = table.names if table.named else [str(j) for j in range(len(table.listed))]
        taken = [str(label) for label in self.feature_set or labels]
        used: dict[str, Column | None] = dict.fromkeys(taken)
        if schema is not None and table.listed:
            used = dict(zip(schema.names if schema.named else taken, schema.columns, strict=True))
        columns = (
            replace(
                used.get(label) or column,
                name=column.name,
                extent=column.extent,
                unused=label not in used,
            )
            for label, column in zip(labels, table.listed, strict=True)
        )
        learned = self.learned
        if isinstance(self.predictor, SingleTree) and self.preparation is None:
            tree = copy.copy(self.predictor.estimator)
            tree.schema_ = schema
            learned = structs.replace(learned, predictor=SingleTree(TreeValue(tree)))
        inputs = replace(table, listed=tuple(columns))
        return structs.replace(self, schema=schema, learned=learned, inputs=inputs)

    def read(self, X: Features, *, with_unused: bool = False) -> Features:
        """Return the features of a run's new rows, in the order of training and read as then."""
        assert self.inputs is not None
        inputs = self.inputs if with_unused else self.inputs.in_use
        X = read_as_trained(inputs, X, as_given=self.schema is None)
        if isinstance(X, pd.DataFrame) and not inputs.named and self.schema is None:
            return X.to_numpy()
        if inputs.named and not isinstance(X, pd.DataFrame):
            return pd.DataFrame(X, columns=inputs.names).infer_objects()
        return X

    def predict(self, X: Features, target: Target) -> Predicted:
        """The predictions for new rows that have been read, in the classes of ``target``."""
        return self.predict_prepared(self.prepare(X), target)

    def predict_rows(self, data: Dataset, rows: np.ndarray) -> Predicted:
        """The predictions for rows of the dataset that it was fitted on a part of."""
        return self.predict_prepared(self.prepare_rows(data, rows), data.target)

    def prepare_rows(self, data: Dataset, rows: np.ndarray) -> Features:
        """Prepare such rows. They need no encoding, since the dataset has been encoded whole."""
        data = data.with_columns(self.feature_set)
        if isinstance(self.predictor, Blend):
            return [member.prepare_rows(data, rows) for member in self.parts]
        if self.schema is None:
            return take_rows(data.as_given().X, rows)
        encoded = data.encoded()
        matrix = encoded.columns_of(self.schema, rows)
        if self.preparation is None:
            return matrix
        return self.preparation.transform(matrix, encoded.texts_of(rows))

    def predict_if_ordinary(self, spec: InputSpec, X: Features, target: Target) -> Predicted | None:
        """Predict a single row that needs no reading and no caution, and spare it all frames."""
        takes_it = all(
            part.schema is not None and part.schema.named == spec.named and part.feature_set is None
            for part in (self, *self.parts)
        )
        row = ordinary_row(spec, X) if takes_it and self.history is None else None
        return None if row is None else self.predict(row, target)

    def prepare(self, X: Features | OrdinaryRow) -> Features:
        """The columns of the feature set, as the predictor takes them."""
        if self.feature_set is not None:
            X = take_columns(X, self.feature_set)
        if isinstance(self.predictor, Blend):
            return [member.prepare(X) for member in self.parts]
        if self.schema is None:
            return X
        matrix = self.schema.encode(X)
        if self.preparation is None:
            return matrix
        return self.preparation.transform(matrix, self.schema.count_terms(X))

    def predict_prepared(self, X: Features, target: Target) -> Predicted:
        """The predictions for rows that have been prepared, in the classes of ``target``."""
        if self.only_prepares_for_foreign:
            return self.predictor.predict(X, target)  # it may know classes that it was not shown
        return self.finish(self.predictor.predict(X, self.target), target)

    def finish(self, predicted: Predicted, target: Target) -> Predicted:
        """Take its predictor's answers through the limits and the decision."""
        numbers = predicted.pred if predicted.proba is None else predicted.proba
        if numbers is not None and not np.isfinite(numbers).all():
            raise InputError("Its predictions hold NaN or infinity.")
        if self.learned.limits is not None:
            predicted = Predicted(self.learned.limits.hold(predicted.pred))
        if self.decision is not None:
            predicted = self.decision.apply(predicted, self.target)
        return in_classes_of(target, predicted, self.target)

    def details(self) -> FitDetails:
        """What the search, the selection and the fit chose, and how large the predictor is."""
        of_predictor, settings = self.predictor.details(), {}
        if self.search is not None:
            for path, value in self.search.best_settings.items():
                settings[without_wrappers(path)] = as_setting(value)
        if self.decision is not None:
            settings |= self.decision.settings()
        selected = None if self.preparation is None else self.preparation.selected
        return replace(
            of_predictor,
            settings=settings | self.learned.chosen | of_predictor.settings,
            features=self.learned.kept or of_predictor.features or selected,
        )

    def check(self) -> None:
        """Raise ``DamagedError`` unless all parts fit together. Kernels trust their indices."""
        self.target.check()
        if self.history is not None:
            self.history.check()
        width = 0
        if self.schema is not None:
            width = self.schema.width
            require(width > 0, "the schema must have a column")
        else:
            takes_any_rows = isinstance(self.predictor, Foreign | Constant | Blend)
            require(takes_any_rows and self.preparation is None, "the schema is missing")
        if self.schema is not None and self.preparation is not None:
            width = self.preparation.check(width)
            read = {vocabulary.column for vocabulary in self.preparation.vocabularies}
            require(read <= set(self.schema.text_names), "a vocabulary must be of a text column")
        self.predictor.check(width, self.target.n_classes)
        if self.decision is not None:
            self.decision.check(self.target)
        if self.search is not None:
            self.search.check()
        task = self.target.task
        is_one_task = all(part.target.task.name == task.name for part in self.parts)
        require(is_one_task, "each member must be of the blend's task")
        may_have_limits = task.column_kind == "number"
        require(self.learned.limits is None or may_have_limits, "classes have no limits")
        decides = self.search is not None or isinstance(self.predictor, Blend)
        require((self.decision is not None) == decides, "a search must have a decision")
        if self.learned.learner is None:
            require(isinstance(self.predictor, Foreign | SingleTree), "the learner is missing")
        else:
            settings = self.learned.settings and self.learned.settings.value
            require(isinstance(settings, dict), "the settings must have names")


def read_model(packed: Packed) -> Model:
    """Unpack a model and check it. Raises ``DamagedError``."""
    model = unpack(packed, Model)
    model.check()
    return model
