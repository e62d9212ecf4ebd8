"""Checks of series: that they are declared, and that their columns are known in advance."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from heldout.analyses.checks.evidence import Evidence, against_text, leads
from heldout.analyses.checks.findings import Finding
from heldout.analyses.checks.survey import Series
from heldout.data.column import finite_floats
from heldout.errors import quote, quoted, shell_word
from heldout.inference.study import LAST_VALUE

MOVES_WITH, MOVES_CLOSELY = 0.5, 0.7
"""Correlations between the changes of a column and of the target."""
FEW_VALUES = 10
"""A column with no more, such as a promotion or a holiday, is mostly planned."""
FEWEST_CHANGES, MOST_CHANGES, FEWEST_SEASONS = 20, 50_000, 3


def series_flags(series: Series) -> str:
    return " ".join(f"--series {shell_word(column.name)}" for column in series.keys)


def check_undeclared_series(evidence: Evidence) -> Iterator[Finding]:
    """Find several series in a table with a time. It is a warning if their own past would help."""
    data, board = evidence.data, evidence.board
    if data.roles.time is None or data.target.outlook is not None or not data.task.has_last_value:
        return
    if (series := evidence.series) is None or not series.keys:
        return
    names = tuple(column.name for column in series.keys)
    finding = Finding(
        "undeclared-series",
        "note",
        f"The table holds {series.of_row.max() + 1:,} series, each with a row at many times: one "
        f"for each {quoted(names)}. The models do not see a series' own past.",
        f"To forecast the same series, pass {series_flags(series)} and --horizon N (series=, "
        f"horizon=).",
        names,
    )
    if (
        board is not None
        and LAST_VALUE in board.study.outcomes
        and leads(board, LAST_VALUE, board.best)
    ):
        scores = against_text(board, LAST_VALUE, board.best)
        message = f"{finding.message} Repeating its last value scores {scores} for {board.best}."
        finding = replace(finding, severity="warning", message=message)
    yield finding


def check_same_period(evidence: Evidence) -> Iterator[Finding]:
    """Ask about a column that moves with the target, as one that is measured with it would."""
    data, series = evidence.data, evidence.series
    if data.target.outlook is None or series is None:
        return
    earlier, later = (rows[:MOST_CHANGES] for rows in series.pairs)
    own, outlook = series.of_row[later], data.target.outlook[later]
    phase = (outlook["origin"] + outlook["step"]) % evidence.season

    def changes(values: np.ndarray) -> pd.Series:
        """Those beyond the season's, ranked within each series so that no large one decides."""
        plain = pd.Series(values[later] - values[earlier])
        in_phase = plain.groupby([own, phase])
        of_season = in_phase.transform("mean") * (in_phase.transform("count") >= FEWEST_SEASONS)
        by_series = (plain - of_season).groupby(own)
        return (by_series.rank() - 0.5) / by_series.transform("count")

    of_target = changes(data.target.values.astype(float))
    for column in evidence.survey.features:
        if column.kind not in ("number", "boolean"):
            continue
        of_column = changes(
            finite_floats(pd.to_numeric(column.cells.astype(object), errors="coerce").astype(float))
        )
        if min(of_column.nunique(), of_target.nunique()) < 2 or of_column.count() < FEWEST_CHANGES:
            continue
        correlation, is_measured = of_column.corr(of_target), len(column.counts) > FEW_VALUES
        least = max(MOVES_WITH if is_measured else MOVES_CLOSELY, 4 / np.sqrt(of_column.count()))
        if abs(correlation) >= least:
            yield Finding(
                "same-period",
                "warning" if is_measured and abs(correlation) >= MOVES_CLOSELY else "note",
                f"Column {quote(column.name)} moves with {quote(data.target.name)} in the same "
                f"period: their changes have a correlation of {correlation:.2f}. The scores hold "
                "only if it is known in advance, as a planned price is.",
                f"If it is measured in that period, leave it out: --drop "
                f"{shell_word(column.name)}. If it is "
                "planned, pass --mute same-period.",
                (column.name,),
            )
