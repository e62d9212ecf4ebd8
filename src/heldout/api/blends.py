"""Which of a run's models each of its blends mixes."""

from collections.abc import Mapping, Sequence
from typing import Any

from heldout.dataset.dataset import Dataset
from heldout.engine.blends import can_learn_weights
from heldout.errors import InputError, quote, quoted
from heldout.estimators.feature_sets import name_on_set
from heldout.estimators.lineup import LineUp
from heldout.learners.knn import NeighboursLearner
from heldout.procedure.blending import Blending
from heldout.procedure.procedure import Procedure, bare_models
from heldout.splits.splits import Splits


def plan_blends(
    line_up: LineUp,
    procedures: Mapping[str, Procedure],
    feature_sets: Mapping[str, Sequence[Any]] | None,
    data: Dataset,
    splits: Splits,
) -> tuple[dict[str, Blending], list[str]]:
    """Return the blends, one for each feature set, and notes on what they leave out.

    ``procedures`` are those of the line-up, each on each feature set.
    """
    if not line_up.blends:
        return {}, []
    members, notes = _members(_without_stored_rows(line_up), data)
    why_not = None
    if len(members) < 2:
        why_not = "it needs two other models that it can mix"
    elif not can_learn_weights(splits, data.roles):
        why_not = "its weights must come from an earlier period, and only one period is tested"
    if why_not is not None:
        for name in line_up.blends.keys() - line_up.from_auto:
            raise InputError(
                f"{quote(name)} mixes the other models of a run, but here {why_not}. "
                + " ".join(notes or ['Name it beside them, as in "linear,kernel,blend".'])
            )
        return {}, [f"auto leaves out blend: {why_not}."]

    blends = {}
    for label in feature_sets or [None]:
        on_set = {
            name_on_set(name, label): procedures[name_on_set(name, label)] for name in members
        }
        # Any other set than a built-in's only spells the names of the columns as text.
        first = min(on_set.values(), key=lambda each: not each.takes_encoded_rows)
        for name, tuning in line_up.blends.items():
            blends[name_on_set(name, label)] = Blending(on_set, tuning, first.feature_set)
    return blends, notes


def _without_stored_rows(line_up: LineUp) -> dict[str, Procedure]:
    """``knn`` is its training rows, so a blend that is to be passed on has it only on request."""
    unasked = line_up.from_auto & {NeighboursLearner.name}
    return {name: each for name, each in line_up.procedures.items() if name not in unasked}


def _members(procedures: Mapping[str, Procedure], data: Dataset) -> tuple[list[str], list[str]]:
    """A blend reads new rows once, so all its members must want them read alike."""
    bare = bare_models(procedures)
    if data.typing.given is None or len(bare) in (0, len(procedures)):
        return list(procedures), []
    note = f"blend leaves out {quoted(bare)}, since the others take the cells typed."
    return [name for name in procedures if name not in bare], [note]
