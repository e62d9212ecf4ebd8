"""Checks of the fit: overfitting and underfitting, each confirmed by another model."""

from collections.abc import Iterator

from heldout.analyses.checks.evidence import (
    Evidence,
    against_text,
    does_better,
    score_text,
    training_text,
)
from heldout.analyses.checks.findings import Finding
from heldout.fitting.assembly import richer_procedure
from heldout.fitting.complexity import complexity_grid
from heldout.fitting.procedure import Procedure
from heldout.inference.comparison import clearly_better, skills
from heldout.inference.scoreboard import Scoreboard
from heldout.seeds import at_most

OVERFITTING = "overfitting"
WIDE_GAP = 0.25
"""The least gap in skill, between training and held-out rows, that is looked into."""
ON_OVERFITTING = (
    "Prune or regularise it, or let heldout.Tuned choose how much. heldout diagnose shows the "
    "curves."
)

UNDERFITTING = "underfitting"
POOR_SKILL = 0.5
NARROW_GAP = 0.15
"""The greatest gap in skill, between training and held-out rows, that is looked into."""
FOREST = "a forest"
MOST_ROWS = 5_000
"""That the forest trains on. If it wins with fewer rows, it would with all."""


def memorises(training_skill: float, held_out_skill: float) -> bool:
    """Say whether the overfitting is so plain that no simpler setting is needed to confirm it."""
    return training_skill >= 0.8 and held_out_skill <= 0.2


def check_overfitting(evidence: Evidence) -> Iterator[Finding]:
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
        yield Finding(OVERFITTING, "warning", message, ON_OVERFITTING)
    elif remedy := _try_simpler_settings(chosen, evidence, board):
        yield Finding(OVERFITTING, "warning", f"{message} {remedy}", ON_OVERFITTING)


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


def check_underfitting(evidence: Evidence) -> Iterator[Finding]:
    board, model = evidence.board, evidence.chosen
    if board is None or model is None or model.traits.averages:
        return
    training_skill, held_out_skill = skills(board, board.best)
    poor_on_both = held_out_skill < POOR_SKILL and training_skill - held_out_skill < NARROW_GAP
    beat_an_ensemble = any(
        rival.traits.is_ensemble
        for name, rival in evidence.procedures.items()
        if name != board.best
    )
    if not poor_on_both or beat_an_ensemble:
        return
    pairs = [(at_most(MOST_ROWS, train), test) for train, test in evidence.trial_splits]
    trial = evidence.trial({FOREST: richer_procedure(evidence.data)}, pairs)
    if trial is not None and clearly_better(trial, FOREST, board.best):
        yield Finding(
            UNDERFITTING,
            "warning",
            f"{board.best} scores {score_text(board, board.best)} held out, and only "
            f"{training_text(board, board.best)} on its own training rows. In a quick trial a "
            f"forest scores {against_text(trial, FOREST, board.best)}.",
            "Regularise it less, add features, or try the richer models of heldout evaluate.",
        )
