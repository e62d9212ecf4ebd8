"""``duplicate-rows``: rows that are tested after a copy of them was trained on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heldout.analysis.tables.subgroups import subgroup_scores
from heldout.checks.evidence import Evidence
from heldout.digits import metric_name, with_interval
from heldout.errors import count
from heldout.summary.findings import Finding, Severity

CODE = "duplicate-rows"
MANY = 0.02


def check(evidence: Evidence) -> Iterator[Finding]:
    survey, board = evidence.survey, evidence.board
    if not survey.features or survey.equal_rows.max() + 1 == len(evidence.data):
        return
    copy = survey.copies
    affected = np.bincount(copy)[copy] > 1
    if board is not None and not board.study.splits.leaves_each_row_out:
        splits, affected = board.study.splits, np.zeros(len(copy), bool)
        for j in range(min(len(splits), 25)):
            trained = np.bincount(copy[splits.train(j)], minlength=len(copy)) > 0
            affected[splits.test(j)] |= trained[copy[splits.test(j)]]
    if not affected.any() or survey.repeats_by_chance:
        return
    rows = np.flatnonzero(affected)
    first, second = evidence.row_names(np.flatnonzero(copy == copy[rows[0]]))[:2]
    where = "" if board is None else " on the other side of a split"
    message = (
        f"{count(len(rows), 'row')} ({affected.mean():.1%}) equal another{where}, as rows {first} "
        f"and {second} do."
    )
    if (
        board is not None
        and affected.mean() >= MANY
        and (~affected[board.study.splits.rows]).sum() >= 20
    ):
        unique = pd.Categorical.from_codes(-affected.astype(int), ["unique"])
        [score] = subgroup_scores(board, unique, [board.measure])
        message += (
            f" On the other rows, {board.best} scores {metric_name(board.measure.name)} "
            f"{with_interval(score)}."
        )
    advice = "Unless new data will repeat old rows too, keep one of each: --drop-duplicates."
    severity: Severity = "warning" if affected.mean() >= MANY else "note"
    yield Finding(CODE, severity, message, advice, rows=evidence.row_names(rows))
