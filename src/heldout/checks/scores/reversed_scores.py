"""``reversed-scores``: given probabilities or scores that seem to be of the other class."""

from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.errors import quote
from heldout.summary.findings import Finding
from heldout.tasks.metrics.ranking import ROC_AUC

CODE = "reversed-scores"


def check(evidence: Evidence) -> Iterator[Finding]:
    target, board = evidence.data.target, evidence.board
    has_features = evidence.data.X.shape[1] > 0
    if board is None or has_features or target.positive is None:
        return
    positive = quote(target.class_names[target.positive])
    other = quote(target.class_names[1 - target.positive])
    for name in board.study.candidates:
        auc = board.score(name, ROC_AUC)
        if auc.upper < 0.5:
            yield Finding(
                CODE,
                "error",
                f"{quote(name)} is taken to be high for {positive}, but it is clearly lower there "
                f"(ROC AUC {auc.estimate:.2f}).",
                f"If it is for {other}, pass --positive {other} (pos_label={other}).",
            )
