"""What the tree and rule estimators share: their input, settings, exports and stored form."""

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.data.fit_input import (
    ROLE_REQUESTS,
    read_fit_input,
    read_new_rows,
    state_of_today,
    warn_of_typing,
)
from heldout.data.input_spec import InputSpec
from heldout.data.new_rows import CAUTIONS, read_for
from heldout.data.schemes import is_scheme, scheme_as_data, scheme_from_data
from heldout.errors import (
    InputError,
    check_choice,
    check_share,
    check_whole,
    describe,
    printable,
    quoted,
)
from heldout.plain_data import FORMAT
from heldout.seeds import draw_seed
from heldout.tasks.catalogue import task_for_estimator
from heldout.tasks.target import Predicted, Target, spread_columns
from heldout.tree import sql, stored, text
from heldout.tree.growing import Grower, Growth
from heldout.tree.linear_tree import LinearTree
from heldout.tree.pruning.by_statistics import (
    prune_by_chi_square,
    prune_by_mdl,
    prune_pessimistically,
)
from heldout.tree.pruning.by_validation import (
    prune_by_cost_complexity,
    prune_by_depth,
    prune_by_early_stopping,
    prune_by_reduced_error,
)
from heldout.tree.pruning.context import Context, Pruned

METHODS: dict[str, Callable[[Context], Pruned]] = {
    "none": lambda context: Pruned(context.full),
    "depth": prune_by_depth,
    "early_stopping": prune_by_early_stopping,
    "reduced_error": prune_by_reduced_error,
    "chi_square": prune_by_chi_square,
    "mdl": prune_by_mdl,
    "pessimistic": prune_pessimistically,
    "cost_complexity": prune_by_cost_complexity,
}
LEAVES_TO_SHOW_OF_THE_PRUNED = 8
BY_HELD_OUT_LOSS = ("cost_complexity", "depth", "early_stopping", "reduced_error")


class TreeEstimator(BaseEstimator):
    __metadata_request__fit: ClassVar = ROLE_REQUESTS

    _criteria: ClassVar[tuple[str, ...]] = ("gini", "entropy", "gain_ratio")
    _prunings: ClassVar[tuple[str, ...]] = tuple(METHODS)

    criterion: str
    pruning: str
    tree_: Any
    """A ``Tree``, or a ``RuleList``."""
    _leaves_grown: int | None = None
    """How many leaves there were before pruning, where that is known."""
    _pruned_away: Sequence[str] = ()
    """Where pruning left only the root, the main splits that it cut, as lines of text."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        gap: int | None = None,
    ) -> Self:
        """Whole weights count as repeated rows. Validation rows honour ``groups`` and ``time``.

        ``gap`` is that of ``ForwardChaining``. Given with no ``time``, it says that the rows are in
        time order.
        """
        roles = {"sample_weight": sample_weight, "groups": groups, "time": time, "gap": gap}
        data = read_fit_input(self, X, y, task_for_estimator(self).name, **roles)
        warn_of_typing(data)
        self._fit_dataset(data)._remember(data)
        return self

    def predict(self, X: Any) -> np.ndarray:
        rows = self._encode(X)
        if isinstance(self.tree_, LinearTree):
            return self.tree_.predict(rows)
        return self.tree_.target.decode(self.tree_.predictions[self.tree_.descend(rows)])

    def apply(self, X: Any) -> np.ndarray:
        """The number of the node, or of the rule, that decides each row."""
        rows = self._encode(X)
        return self.tree_.descend(rows).astype(np.intp)

    def get_n_leaves(self) -> int:
        """Return the number of leaves, or of rules including the default."""
        model, _ = self._fitted()
        return model.n_leaves

    def rules(self) -> pd.DataFrame:
        """Return a rule for each leaf, or the rules of a list in order.

        Its ``rows``, ``coverage`` and ``accuracy`` (or ``rmse``) are those of the training rows.
        """
        return text.rule_table(*self._fitted())

    def export_sql(self, *, dialect: str | None = None) -> str:
        """Return a ``CASE`` that predicts the same, for missing cells and new categories too.

        ``dialect`` is ``"sqlite"``, ``"duckdb"``, ``"postgres"``, ``"mysql"`` or ``"tsql"``.
        Without one it is standard SQL, which MySQL refuses. A row gets NULL if the database cannot
        read one of its cells as heldout does.
        """
        return sql.prediction_sql(*self._fitted(), dialect)

    def to_json(self) -> str:
        """The fitted model as JSON, which ``from_json`` of this and any later version reads."""
        check_is_fitted(self)
        return json.dumps(self._to_data(), allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            data = json.loads(text)
            if data["format"] > stored.TREE_FORMAT:
                raise InputError(f"It has format {data['format']}. Upgrade heldout.")
            if data["format"] < stored.TREE_FORMAT:
                from heldout.run import upgrade

                data = upgrade.tree(data)
            if data["estimator"] != cls.__name__:
                raise InputError(f"It holds a {data['estimator']}.")
            settings = {name: _read_setting(name, each) for name, each in data["settings"].items()}
            return cls(**settings)._read(data)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"This JSON is no stored {cls.__name__}. {describe(error)}") from error

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Hold the tree in its stored form, so that it outlives changes to our classes."""
        left_out = "schema_", "pruning_table_", "_leaves_grown", "_pruned_away", "_rows", CAUTIONS
        state = {name: value for name, value in vars(self).items() if name not in left_out}
        if "tree_" in state:
            state["tree_"] = json.dumps(self._to_data())
        return state | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state_of_today(self, state))
        if "tree_" in state:
            self._read(json.loads(self.tree_))

    def _fitted(self) -> tuple[Any, InputSpec]:
        check_is_fitted(self)
        return self.tree_, self.schema_

    def _read(self, data: dict[str, Any]) -> Self:
        """Take the fit from its stored form. An unpickled ``classes_`` keeps the labels' type."""
        tree, self.schema_ = stored.from_data(data)
        target = replace(tree.target, classes=getattr(self, "classes_", tree.target.classes))
        self.tree_ = self._with_shrinkage(replace(tree, target=target))
        self.pruning_table_ = pd.DataFrame(data["pruning_table"])
        self._leaves_grown = data.get("leaves_grown")
        self._pruned_away = [printable(str(line)) for line in data.get("pruned_away", ())]
        self._describe_input()
        return self

    def _fit_dataset(self, data: Dataset) -> Self:
        """Fit on rows that are already checked, and whose target holds this tree's costs."""
        grower, self.schema_ = open_grower(data)
        if names := self.schema_.text_names:
            message = (
                f"A tree alone does not read the text in {quoted(names)}; behind Prepared it does."
            )
            warnings.warn(message, stacklevel=2)
        context = self._context(grower)
        self._keep(self._pruned(context), context)
        self._describe_input()
        return self

    def _remember(self, data: Dataset) -> None:
        """Keep what else is needed of the rows that a user has fitted it on."""

    def _pruned(self, context: Context) -> Pruned:
        return METHODS[self.pruning](context)

    def _describe_input(self) -> None:
        """Set the attributes by which scikit-learn knows what a model was fitted on."""
        self.n_features_in_ = self.schema_.width
        if self.schema_.named:
            self.feature_names_in_ = np.array(self.schema_.names, dtype=object)
        if hasattr(self, "predict_proba"):
            self.classes_ = self.tree_.target.classes

    def _keep(self, pruned: Pruned, context: Context) -> None:
        self.tree_ = self._with_shrinkage(pruned.tree)
        self.pruning_table_ = pd.DataFrame(pruned.table)
        grown = pruned.cut_from or context.full
        self._leaves_grown, self._pruned_away = grown.n_leaves, ()
        if pruned.tree.n_leaves == 1 < grown.n_leaves:
            top, leaves_under = text.top_of(grown, LEAVES_TO_SHOW_OF_THE_PRUNED)
            self._pruned_away = text.tree_text(top, self.schema_, leaves_under).split("\n")

    def _with_shrinkage(self, tree: Any) -> Any:
        """Growing and pruning go by the rows as they are. Only then are predictions shrunk."""
        return replace(tree, shrinkage=shrinkage) if (shrinkage := self._shrinkage()) else tree

    def _shrinkage(self) -> float:
        shrinkage = getattr(self, "shrinkage", 0)  # rules have none
        if not isinstance(shrinkage, Real) or not 0 <= float(shrinkage) < np.inf:
            raise InputError(f"shrinkage must be a number of at least 0, not {shrinkage!r}.")
        return float(shrinkage)

    def _growth(self) -> Growth:
        given = self.get_params(deep=False)
        return Growth(
            self.criterion, given["splits"], given["max_depth"], given["min_samples_leaf"]
        )

    def _context(self, grower: Grower) -> Context:
        given = self.get_params(deep=False)
        check_choice("criterion", self.criterion, self._criteria)
        check_choice("pruning", self.pruning, self._prunings)
        check_choice("splits", given["splits"], ("binary", "multiway"))
        check_whole("min_samples_leaf", given["min_samples_leaf"], 1)
        if given["max_depth"] is not None:
            check_whole("max_depth", given["max_depth"], 0)
        options = {name: given[name] for name in Context.OPTIONS if name in given}
        for name, value in options.items():
            if name in ("confidence", "significance"):
                check_share(name, value)
            elif name == "max_leaf_nodes" and value is not None:
                check_whole(name, value, 1)
            elif name == "rule":
                check_choice(name, value, ("best", "one_se"))
            elif name == "loss":
                check_choice(name, value, ("error", "brier"))
            elif name == "ccp_alpha" or (name == "cp" and value is not None):
                _check_penalty(name, value)
        if self.pruning not in BY_HELD_OUT_LOSS:
            options.pop("loss", None)
        return Context(grower, self._growth(), draw_seed(given["random_state"]), **options)

    def _encode(self, X: Any) -> np.ndarray:
        rows = _dense(read_new_rows(self, X))
        return self.schema_.encode(read_for(self, self.schema_, rows))

    def _predicted(self, X: Features, target: Target) -> Predicted:
        return predicted_for(self._fitted()[0], self._encode(X), target)

    def _to_data(self) -> dict[str, Any]:
        settings = {
            name: _stored_setting(name, value)
            for name, value in self.get_params(deep=False).items()
        }
        data = stored.to_data(self.tree_, self.schema_, self.criterion)
        table = self.pruning_table_.to_dict("list")
        return {
            "estimator": type(self).__name__,
            "settings": settings,
            **data,
            "pruning_table": table,
            "leaves_grown": self._leaves_grown,
            "pruned_away": list(self._pruned_away),
        }


def open_grower(data: Dataset) -> tuple[Grower, InputSpec]:
    """What grows trees on these rows, and the schema that it has them encoded by."""
    _dense(data.X)
    encoded = data.encoded()
    assert encoded.schema is not None
    return Grower(encoded, encoded.schema), encoded.schema


def predicted_for(model: Any, X: Features, target: Target) -> Predicted:
    """The predictions for these encoded rows, in the class order of ``target``."""
    if isinstance(model, LinearTree):
        return Predicted(model.predict(X))
    return predicted_at(model, model.descend(X), target)


def predicted_at(model: Any, at: np.ndarray, target: Target) -> Predicted:
    """The predictions of these nodes or rules, in the class order of ``target``."""
    if "proba" not in target.task.predicts:
        return Predicted(model.predictions[at])
    seen = target.encode(model.target.classes)
    return Predicted(seen[model.predictions[at]], spread_columns(model.proba[at], seen, target, 0))


def _check_penalty(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not float(value) >= 0:
        raise InputError(f"{name} must be a number of at least 0, not {value!r}.")


def _dense(X: Features) -> Features:
    if sparse.issparse(X):
        raise InputError("Trees take no sparse matrix. If it fits in memory, pass X.toarray().")
    return X


def _stored_setting(name: str, value: Any) -> Any:
    """A splitter or a random generator is not stored. Neither bears on predictions."""
    if name == "costs" and value is not None:
        return [
            [_stored_setting("", part) for part in (*pair, cost)] for pair, cost in value.items()
        ]
    if is_scheme(value):
        return scheme_as_data(value)
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, int | float | str):
        return value
    return "auto" if name == "cv" else None


def _read_setting(name: str, value: Any) -> Any:
    if name == "costs" and value is not None:
        return {(actual, predicted): cost for actual, predicted, cost in value}
    if isinstance(value, dict):
        return scheme_from_data(value)
    return value
