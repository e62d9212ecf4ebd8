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
from heldout.storage.summary import FORMAT, as_json
from heldout.tables.reading import Table

COMMONEST = 5


def inspect_table(
    table: Table, roles: dict[str, Any], dropped: list[str], task: str, mute: Sequence[str]
) -> dict[str, Any]:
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
        {
            "name": name,
            "type": kinds.get(name),
            "written": log.columns.get(name),
            "problem": log.problems.get(name),
        }
        | _contents(cells, kinds.get(name))
        for name, cells in frame.items()
    ]
    facts = {"format": FORMAT, "kind": "inspect", "rows": len(frame), "read_as": log.facts}
    return as_json(facts | {"notes": log.notes, "columns": columns, "findings": findings})


def _contents(cells: pd.Series, kind: str | None) -> dict[str, Any]:
    known = cells.dropna() if kind else cells[:0]
    ordered = kind in ("number", "date") and len(known)
    return {
        "missing": cells.isna().sum(),
        "distinct": known.nunique(),
        "range": [known.min(), known.max()] if ordered else None,
        "commonest": None
        if ordered
        else [spelling(v) for v in known.value_counts().index[:COMMONEST]],
    }
