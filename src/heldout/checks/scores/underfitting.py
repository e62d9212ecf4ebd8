"""``underfitting``: poor on training and held-out rows alike, and a richer model does better."""

from collections.abc import Iterator

from heldout.analysis.skill import clearly_better, skills
from heldout.checks.evidence import Evidence, score_text
from heldout.checks.finding import Finding
from heldout.digits import decimals, number
from heldout.models.complexity import averages, boosts
from heldout.models.lineup import richer_model

CODE = "underfitting"
POOR, CLOSE = 0.5, 0.15


def check(evidence: Evidence) -> Iterator[Finding]:
    board, model = evidence.board, evidence.chosen
    if board is None or model is None:
        return
    trained, held_out = skills(board, board.best)
    rich = (name for name, each in evidence.models.items() if averages(each) or boosts(each))
    if not (held_out < POOR and trained - held_out < CLOSE) or set(rich) - {board.best}:
        return
    trial = evidence.refitted({board.best: model, "a forest": richer_model(evidence.data)})
    if clearly_better(trial, "a forest", board.best):
        score = board.score(board.best, board.measure)
        yield Finding(
            CODE,
            "warning",
            f"{board.best} scores {score_text(board, board.best)} held out, and only "
            f"{number(score['train'], decimals(score))} on its own training rows. A forest scores "
            f"{score_text(trial, 'a forest')}.",
            "Regularise it less, add features, or try the richer models of heldout evaluate.",
        )
