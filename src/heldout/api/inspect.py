"""Looking at a table before any model: what is in it, and which rows to set aside for a test."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from heldout.analyses.checks.copies import with_copies_together
from heldout.analyses.checks.evidence import Evidence
from heldout.analyses.checks.run import OF_DATA, OF_SCORES, muted_codes, run_checks
from heldout.analyses.checks.survey import Survey
from heldout.api.plan import aside_of
from heldout.data.cells import column_kinds, comparable
from heldout.data.dataset import check_learnable, read_dataset
from heldout.data.reading.table import TypedTable
from heldout.data.schemes import Holdout
from heldout.data.splitting import make_splits
from heldout.errors import count
from heldout.plain_data import FORMAT, as_json
from heldout.report.inspection import ColumnSummary, InspectionSummary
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


def set_aside(
    frame: pd.DataFrame, roles: dict[str, Any], task: str, fraction: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return the training rows, the test rows, and notes on how that was decided."""
    data, source = read_dataset(frame, task=task, **roles)
    check_learnable(data, is_assumed=task == "auto")
    data = with_copies_together(data, least_share=0)
    splits = make_splits(Holdout(fraction), data, seed)
    train = source.kept[splits.train(0)]
    test = source.kept[splits.test(0)]
    unlabelled = np.setdiff1d(np.arange(len(frame)), source.kept)

    notes = [f"Made {splits.description}."]
    if data.roles.groups is not None and data.roles.of_copies:
        n_copies = len(data) - (data.roles.groups.max() + 1)
        verb = "is" if n_copies == 1 else "are"
        notes.append(f"Equal rows form a group: there {verb} {count(n_copies, 'copy', 'copies')}.")
    if n_unused := len(data) - len(train) - len(test):
        notes.append(
            f"Neither file has the {count(n_unused, 'row')} that would put a group or a time "
            "on both sides."
        )
    if len(unlabelled):
        notes.append(f"The training file has the {count(len(unlabelled), 'row')} with no target.")
    return frame.take(np.union1d(train, unlabelled)), frame.take(np.sort(test)), notes
