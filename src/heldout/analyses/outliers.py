"""Which cells the final model's preparation took for outliers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
from msgspec import Struct

from heldout.analyses.analysis import DATA_AND_METHODS, EVALUATIONS, Analysis, Asked, Columns
from heldout.analyses.page import Section, table_of_numbers
from heldout.data.subgroups import RowNames
from heldout.digits import significant
from heldout.errors import count
from heldout.fitting.blending import AnyProcedure, Blending
from heldout.learners.preparation.prepare import Steps
from heldout.learners.preparation.training import Training
from heldout.model.model import Blend, Model
from heldout.plain_data import Count, Number, as_json, from_json

if TYPE_CHECKING:
    from heldout.analyses.summary import EvaluationSummary

MOST_CELLS = 20_000


class Outliers(Columns, frozen=True):
    """Each cell that lies beyond its column's fences, and what was done about it."""

    row: list[Any]
    column: list[str]
    value: list[Number]
    lower: list[Number]
    upper: list[Number]
    action: list[Literal["removed", "clipped"]]


class OutliersFound(Struct, frozen=True):
    n_rows: Count
    cells: Outliers | None
    """The first ``MOST_CELLS``, or None if there is none."""


def find_outliers(
    chosen: AnyProcedure, model: Model, training: Training, seed: int, names: RowNames
) -> OutliersFound | None:
    """Learn its preparation again, if that treats outliers. A blend's first member speaks."""
    if isinstance(chosen, Blending):
        assert isinstance(model.predictor, Blend)
        first = next(iter(model.predictor.members))
        chosen, model = chosen.members[first], model.parts[0]
    steps = model.preparation and Steps(**model.preparation.options.value)
    if not steps or steps.outliers is None:
        return None
    training = training.with_columns(chosen.feature_set)
    cells = training.prepared(steps, seed, chosen.learner.takes_terms).outliers
    assert cells is not None
    labels = names.in_messages if names.positions is None else pd.Index(names.positions)
    listed = cells[:MOST_CELLS]
    listed = listed.assign(row=as_json(list(labels[training.rows[listed.row]])))
    table = from_json(listed.to_dict("list"), Outliers) if len(listed) else None
    return OutliersFound(cells.row.nunique(), table)


def _frame(found: OutliersFound) -> pd.DataFrame:
    table = pd.DataFrame(as_json(found.cells), columns=Outliers.__struct_fields__)
    table.attrs["rows"] = found.n_rows
    return table


def _table(asked: Asked) -> pd.DataFrame:
    found = getattr(asked.summary, "outliers", None)
    if found is None or asked.model != asked.summary.best:
        raise asked.refusal("it takes a chosen model that was prepared with --outliers (outliers=)")
    return _frame(found)


def outliers(summary: EvaluationSummary) -> Section | None:
    if (found := summary.outliers) is None:
        return None
    if found.cells is None:
        return Section("Outliers", text=["No value lies beyond its column's fences."])
    rows = [
        [
            column,
            significant(own.lower.iloc[0], 4),
            significant(own.upper.iloc[0], 4),
            f"{len(own):,}",
        ]
        for column, own in _frame(found).groupby("column", sort=False)
    ]
    text = (
        f"In training the final model, {count(found.n_rows, 'row')} with a value beyond these "
        f'fences were {found.cells.action[0]}. table("outliers") lists them.'
    )
    table = table_of_numbers(["column", "lower fence", "upper fence", "values"], rows)
    return Section("Outliers", table, [text])


OUTLIERS = Analysis(
    DATA_AND_METHODS,
    lambda summary: [outliers(summary)],
    tables={"outliers": _table},
    verbs=EVALUATIONS,
)
