"""``overfitting``: far better on training rows than held out, and a simpler setting does better."""

from collections.abc import Iterator

from heldout.analysis.skill import skills
from heldout.checks.change import does_better
from heldout.checks.evidence import Evidence, against_text, score_text, training_text
from heldout.inference.scoreboard import Scoreboard
from heldout.procedure.complexity import complexity_grid
from heldout.procedure.procedure import Procedure
from heldout.summary.findings import Finding

CODE = "overfitting"
WIDE_GAP = 0.25
"""The least gap in skill, between training and held-out rows, that is looked into."""
ADVICE = (
    "Prune or regularise it, or let heldout.Tuned choose how much. heldout diagnose shows the "
    "curves."
)


def memorises(training_skill: float, held_out_skill: float) -> bool:
    """Say whether the overfitting is so plain that no simpler setting is needed to confirm it."""
    return training_skill >= 0.8 and held_out_skill <= 0.2


def check(evidence: Evidence) -> Iterator[Finding]:
    board, chosen = evidence.board, evidence.chosen
    if board is None or not isinstance(chosen, Procedure):
        return
    if chosen.traits.averages or chosen.traits.restrains_itself:
        return
    training_skill, held_out_skill = skills(board, board.best)
    has_wide_gap = training_skill - held_out_skill >= WIDE_GAP
    if not has_wide_gap:
        return
    message = (
        f"{board.best} scores {score_text(board, board.best)} held out, but "
        f"{training_text(board, board.best)} on its training rows."
    )
    if memorises(training_skill, held_out_skill):
        yield Finding(CODE, "warning", message, ADVICE)
    elif remedy := _try_simpler_settings(chosen, evidence, board):
        yield Finding(CODE, "warning", f"{message} {remedy}", ADVICE)


def _try_simpler_settings(chosen: Procedure, evidence: Evidence, board: Scoreboard) -> str | None:
    """Refit at a few other settings, and describe the best simpler one if it is clearly better."""
    grid = complexity_grid(chosen, evidence.data)
    if grid is None:
        return None
    names = [f"{grid.name}={value}" for value in grid.values]
    # The second, fourth and sixth values are enough to confirm the suspicion.
    others = dict(list(zip(names, grid.procedures, strict=True))[1:6:2])
    trial = evidence.trial(others, evidence.trial_splits)
    if trial is None:
        return None
    own_training = board.statistic(board.best).training
    for name in trial.ranking:
        is_simpler = board.measure.sign * (trial.statistic(name).training - own_training) < 0
        if name in others and is_simpler and does_better(trial, name, board.best):
            return f"In a quick trial, {name} scores {against_text(trial, name, board.best)}."
    return None
