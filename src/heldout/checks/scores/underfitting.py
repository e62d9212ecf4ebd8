"""``underfitting``: poor on training and held-out rows alike, and a richer model does better."""

from collections.abc import Iterator

from heldout.analysis.skill import clearly_better, skills
from heldout.checks.evidence import Evidence, against_text, score_text, training_text
from heldout.procedure.assembly import richer_procedure
from heldout.seeds import at_most
from heldout.summary.findings import Finding

CODE = "underfitting"
POOR_SKILL = 0.5
NARROW_GAP = 0.15
"""The greatest gap in skill, between training and held-out rows, that is looked into."""
FOREST = "a forest"
MOST_ROWS = 5_000
"""That the forest trains on. If it wins with fewer rows, it would with all."""


def check(evidence: Evidence) -> Iterator[Finding]:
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
            CODE,
            "warning",
            f"{board.best} scores {score_text(board, board.best)} held out, and only "
            f"{training_text(board, board.best)} on its own training rows. In a quick trial a "
            f"forest scores {against_text(trial, FOREST, board.best)}.",
            "Regularise it less, add features, or try the richer models of heldout evaluate.",
        )
