"""For two classes: how much a positive or a negative prediction changes the odds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from heldout.analyses.analysis import HOW_GOOD, Analysis, TwoClassTable
from heldout.analyses.calibration import Diagnostic, DiagnosticEstimate
from heldout.analyses.page import Section, as_details
from heldout.digits import with_interval
from heldout.inference.scoreboard import Scoreboard, half_width

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

DIAGNOSTIC_NAMES: dict[Diagnostic, str] = {
    "lr_positive": "likelihood ratio +",
    "lr_negative": "likelihood ratio -",
    "slope": "calibration slope (ideally 1)",
    "intercept": "its intercept (ideally 0)",
    "in_the_large": "intercept at slope 1 (ideally 0)",
}


def likelihood_ratios(board: Scoreboard, model: str) -> list[DiagnosticEstimate]:
    """Return both ratios, with intervals on the log scale (Simel, Samsa and Matchar, 1991)."""
    cases = board.cases(model)
    called_positive = cases.pred == cases.target.positive
    return [
        _ratio(board, model, "lr_positive", called_positive),
        _ratio(board, model, "lr_negative", ~called_positive),
    ]


def _ratio(
    board: Scoreboard, model: str, name: Diagnostic, called: np.ndarray
) -> DiagnosticEstimate:
    """The share of the positive rows that get this call, over that of the negative rows."""
    cases = board.cases(model)
    positive = cases.target.values == cases.target.positive
    # The log of the ratio adds up the logs of these four total weights, with these signs.
    subsets = (positive & called, positive, ~positive & called, ~positive)
    signs = (1, -1, -1, 1)
    weights = [cases.weights * subset for subset in subsets]
    if not all(each.any() for each in weights):
        note = "undefined: a cell of the confusion matrix is empty"
        return DiagnosticEstimate(name, np.nan, np.nan, np.nan, note)
    log_ratio = sum(sign * np.log(each.sum()) for sign, each in zip(signs, weights, strict=True))
    reach = half_width(board, np.dot(signs, [each / each.sum() for each in weights]))
    return DiagnosticEstimate(
        name,
        estimate=float(np.exp(log_ratio)),
        lower=float(np.exp(log_ratio - reach)),
        upper=float(np.exp(log_ratio + reach)),
        note="",
    )


def diagnostics(summary: ResultSummary) -> Section | None:
    rows = [*(summary.tables.likelihood_ratios or []), *(summary.tables.calibration_line or [])]
    if not rows:
        return None
    facts = [(DIAGNOSTIC_NAMES[row.measure], with_interval(row)) for row in rows]
    notes = dict.fromkeys(row.note for row in rows if row.note)
    text = [f"{note[0].upper()}{note[1:]}." for note in notes]
    return Section("Likelihood ratios and calibration", facts=facts, text=text)


RATIOS = TwoClassTable("likelihood_ratios", likelihood_ratios, "pred")
LIKELIHOOD_RATIOS = Analysis(
    HOW_GOOD,
    lambda summary: as_details(diagnostics(summary)),
    lambda subject: {"tables": RATIOS.of_best(subject.board)},
    tables={"likelihood_ratios": RATIOS},
    only_for="thresholds",
)
