"""What a finding says, and how serious it is, once the model is refitted without the fault."""

from dataclasses import replace

from heldout.checks.change import refuting, surely_better
from heldout.checks.evidence import against_text
from heldout.inference.scoreboard import Scoreboard
from heldout.summary.findings import Finding


def after_trial(
    finding: Finding, board: Scoreboard, trial: Scoreboard, how: str, otherwise: str
) -> Finding:
    """Add the outcome of a trial, in which the refitted model has the name ``how``.

    A clear loss is a warning, and an error if it takes the score out of the run's interval.
    ``otherwise`` says how the run itself was scored.
    """
    scores = f"{how}, {board.best} scores {against_text(trial, how, board.best)} {otherwise}"
    if not surely_better(trial, board.best, how):
        return replace(finding, message=f"{finding.message} {scores}: no clear loss.")
    refit = refuting(board, trial, how, how)
    message = f"{finding.message} {scores}."
    return replace(finding, severity="error" if refit else "warning", message=message, refit=refit)
