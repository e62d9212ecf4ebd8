"""The tables behind the figures, by name."""

from collections.abc import Callable
from typing import Any

import numpy as np

from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.tables import calibration, curves
from heldout.predictions import Needs

TABLES: dict[str, tuple[Callable[[Scoreboard, str], Any], Needs]] = {
    "roc": (curves.roc_curve, "score"),
    "precision_recall": (curves.precision_recall_curve, "score"),
    "threshold": (curves.threshold_table, "score"),
    "calibration": (calibration.calibration_curve, "proba"),
    "calibration_line": (calibration.calibration_line, "proba"),
    "likelihood_ratios": (calibration.likelihood_ratios, "pred"),
}


def why_no_table(board: Scoreboard, model: str, kind: str) -> str | None:
    target = board.cases(model).target
    if target.n_classes != 2 or np.ptp(target.values) == 0:
        return "it needs rows of exactly two classes"
    return board.study.outcomes[model].held_out.lacking(TABLES[kind][1])


def all_tables(board: Scoreboard) -> dict[str, Any]:
    possible = (kind for kind in TABLES if why_no_table(board, board.best, kind) is None)
    return {kind: TABLES[kind][0](board, board.best) for kind in possible}
