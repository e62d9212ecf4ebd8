"""What is in a table, and what the checks that need no model find."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from heldout.api.plan import aside_of
from heldout.checks.evidence import Evidence
from heldout.checks.run import OF_DATA, OF_SCORES, muted_codes, run_checks
from heldout.checks.survey import Survey
from heldout.dataset.cells import column_kinds, comparable
from heldout.dataset.dataset import read_dataset
from heldout.plain_data import FORMAT, as_json
from heldout.summary.inspection import ColumnSummary, InspectionSummary
from heldout.tables.table import TypedTable
from heldout.tasks.numbers import Numbers
from heldout.tasks.target import spelling

N_COMMONEST = 5


def inspect_table(
    table: TypedTable, roles: dict[str, Any], dropped: list[str], task: str, mute: Sequence[str]
) -> InspectionSummary:
    """Describe each column, and run the checks if the target and the time could be read."""
    frame, log = table.frame, table.log
    muted = muted_codes(mute)
    findings = []
    if len(frame) and log.problems.keys().isdisjoint({roles["y"], roles["time"]}):
        evidence = _evidence(table, roles, dropped, task)
        findings = run_checks(OF_DATA | OF_SCORES, evidence, muted)
    kinds = column_kinds(frame)
    columns = [
        _column_summary(cells, kinds.get(name), log.columns.get(name), log.problems.get(name))
        for name, cells in frame.items()
    ]
    return InspectionSummary(
        FORMAT, "inspect", len(frame), dict(log.facts), list(log.notes), columns, findings
    )


def _evidence(table: TypedTable, roles: dict[str, Any], dropped: list[str], task: str) -> Evidence:
    frame = table.frame
    if roles["y"] is None:
        # No column can predict a constant target, so only the checks of the columns will fire.
        roles = roles | {"y": pd.Series(0.0, frame.index)}
        task = Numbers.name
    unreadable = [name for name in table.log.problems if name != roles["groups"]]
    data, source = read_dataset(frame.drop(columns=dropped + unreadable), task=task, **roles)
    return Evidence(Survey(data, aside_of(frame[dropped], source)), source)


def _column_summary(
    cells: pd.Series, kind: str | None, written: str | None, problem: str | None
) -> ColumnSummary:
    known = cells.dropna() if kind else cells[:0]
    ends, commonest = None, None
    if kind in ("number", "date") and len(known) > 0:
        values = np.asarray(comparable(known, "date")) if kind == "date" else known.to_numpy()
        ends = as_json([known.iloc[values.argmin()], known.iloc[values.argmax()]])
    else:
        commonest = [spelling(value) for value in known.value_counts().index[:N_COMMONEST]]
    return ColumnSummary(
        name=cells.name,
        type=kind,
        written=written,
        problem=problem,
        missing=int(cells.isna().sum()),
        distinct=int(known.nunique()),
        range=ends,
        commonest=commonest,
    )
