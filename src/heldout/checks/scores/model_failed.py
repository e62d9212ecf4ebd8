"""``model-failed``: a model that could not be fitted, or has no value for the metric."""

from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.errors import quote
from heldout.summary.findings import Finding

CODE = "model-failed"


def check(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None:
        return
    for name in board.study.candidates:
        failure = board.study.outcomes[name].failure
        if failure is not None:
            message = f"The model {quote(name)} failed, and is not ranked: {failure.rstrip('.')}."
            advice = "If it cannot take raw columns, wrap it in heldout.Prepared."
            yield Finding(CODE, "warning", message, advice)
        elif undefined := board.statistic(name).undefined:
            message = (
                f"The model {quote(name)} is not ranked: its {board.measure.name} is {undefined}."
            )
            yield Finding(CODE, "warning", message, "Rank by another metric: --metric (metric=).")
