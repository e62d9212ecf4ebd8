"""What is in a table, and what the checks that need no model find."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from heldout.api.plan import aside_of
from heldout.checks.evidence import Evidence
from heldout.checks.run import OF_DATA, OF_SCORES, muted_codes, run_checks
from heldout.checks.survey import Survey
from heldout.dataset.cells import column_kinds
from heldout.dataset.dataset import read_dataset
from heldout.dataset.target import spelling
from heldout.summary.format import FORMAT
from heldout.summary.inspection import ColumnSummary, InspectionSummary
from heldout.summary.values import as_json
from heldout.tables.table import TypedTable

COMMONEST = 5


def inspect_table(
    table: TypedTable, roles: dict[str, Any], dropped: list[str], task: str, mute: Sequence[str]
) -> InspectionSummary:
    frame, log, muted, findings = table.frame, table.log, muted_codes(mute), []
    if len(frame) and not set(log.problems) & {roles["y"], roles["time"]}:
        if roles["y"] is None:  # nothing can give a constant away, so only the columns are checked
            roles, task = roles | {"y": pd.Series(0.0, frame.index)}, "regression"
        unused = [*dropped, *(name for name in log.problems if name != roles["groups"])]
        data, source = read_dataset(frame.drop(columns=unused), task=task, **roles)
        survey = Survey(data, aside_of(frame[dropped], source))
        findings = run_checks((*OF_DATA, *OF_SCORES), Evidence(survey, source), muted)
    kinds = column_kinds(frame)
    columns = [
        _column_summary(cells, kinds.get(name), log.columns.get(name), log.problems.get(name))
        for name, cells in frame.items()
    ]
    return InspectionSummary(
        FORMAT, "inspect", len(frame), dict(log.facts), list(log.notes), columns, findings
    )


def _column_summary(
    cells: pd.Series, kind: str | None, written: str | None, problem: str | None
) -> ColumnSummary:
    known = cells.dropna() if kind else cells[:0]
    ends, commonest = None, None
    if kind in ("number", "date") and len(known) > 0:
        ends = as_json([known.min(), known.max()])
    else:
        commonest = [spelling(value) for value in known.value_counts().index[:COMMONEST]]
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
