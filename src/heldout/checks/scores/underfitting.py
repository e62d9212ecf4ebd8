"""``underfitting``: poor on training and held-out rows alike, and a richer model does better."""

from collections.abc import Iterator

from heldout.analysis.skill import clearly_better, skills
from heldout.checks.evidence import Evidence, score_text, training_text
from heldout.procedure.assembly import richer_procedure
from heldout.summary.findings import Finding

CODE = "underfitting"
POOR_SKILL = 0.5
NARROW_GAP = 0.15
"""The greatest gap in skill, between training and held-out rows, that is looked into."""
FOREST = "a forest"


def check(evidence: Evidence) -> Iterator[Finding]:
    board, model = evidence.board, evidence.chosen
    if board is None or model is None:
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
    trial = evidence.refitted({board.best: model, FOREST: richer_procedure(evidence.data)})
    if clearly_better(trial, FOREST, board.best):
        yield Finding(
            CODE,
            "warning",
            f"{board.best} scores {score_text(board, board.best)} held out, and only "
            f"{training_text(board, board.best)} on its own training rows. A forest scores "
            f"{score_text(trial, FOREST)}.",
            "Regularise it less, add features, or try the richer models of heldout evaluate.",
        )
