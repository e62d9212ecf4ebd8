"""For two classes: how much a positive or a negative prediction changes the odds."""

import numpy as np

from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.tables.sandwich import half_width
from heldout.summary.tables import Diagnostic, DiagnosticEstimate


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
