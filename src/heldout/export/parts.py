"""A model as the parts that are exported, each with the columns of training that it reads."""

from dataclasses import dataclass, replace

from heldout.data.column import Column
from heldout.data.input_spec import InputSpec
from heldout.errors import InputError, quoted
from heldout.model.model import Blend, Model
from heldout.model.predictors.estimators import Foreign

NOT_OUR_OWN = (
    "The model is, or holds, an estimator that is not one of heldout's own, and so cannot be "
    "exported. Use its library's tools on result.model, or choose among the built-ins."
)


@dataclass(frozen=True, eq=False)
class Part:
    """A model that is no blend."""

    model: Model
    columns: list[Column]
    """Those of its schema, under the names that they had in training."""
    weight: float


def parts_of(model: Model, training: InputSpec) -> list[Part]:
    """Return the members of a blend, or else the model. Refuses what no format can hold."""
    names = _in_feature_set(model, training.names, training.named)
    if not isinstance(model.predictor, Blend):
        return [Part(model, _columns(model, names), 1.0)]
    return [
        Part(member, _columns(member, _in_feature_set(member, names, training.named)), weight)
        for member, weight in zip(model.parts, model.predictor.weights.values(), strict=True)
    ]


def _in_feature_set(model: Model, names: list[str], named: bool) -> list[str]:
    if model.feature_set is None:
        return names
    return [str(label) if named else names[int(label)] for label in model.feature_set]


def _columns(model: Model, names: list[str]) -> list[Column]:
    if isinstance(model.predictor, Foreign) or model.schema is None:
        raise InputError(NOT_OUR_OWN)
    if texts := model.schema.text_names:
        raise InputError(
            f"The model reads the text in {quoted(texts)}, which cannot be exported: other "
            "programs would split it into other words. Refit with --drop (drop=)."
        )
    if model.schema.named:
        return list(model.schema.columns)
    pairs = zip(model.schema.columns, names, strict=True)
    return [replace(column, name=name) for column, name in pairs]
