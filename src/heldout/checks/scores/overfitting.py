"""``overfitting``: far better on training rows than held out, and a simpler setting does better."""

from collections.abc import Iterator

from heldout.analysis.skill import clearly_better, skills
from heldout.checks.evidence import Evidence, score_text
from heldout.checks.finding import Finding
from heldout.digits import decimals, number
from heldout.models.complexity import averages, dial_of, restrains_itself

CODE = "overfitting"
WIDE_GAP = 0.25


def memorises(trained: float, held_out: float) -> bool:
    """The plain case, in skills, which needs no simpler setting to confirm it."""
    return trained >= 0.8 and held_out <= 0.2


def check(evidence: Evidence) -> Iterator[Finding]:
    board, model = evidence.board, evidence.chosen
    if board is None or model is None or averages(model) or restrains_itself(model):
        return
    trained, held_out = skills(board, board.best)
    if not trained - held_out >= WIDE_GAP:
        return
    score = board.score(board.best, board.measure)
    message = (
        f"{board.best} scores {score_text(board, board.best)} held out, but "
        f"{number(score['train'], decimals(score))} on its training rows."
    )
    advice = (
        "Prune or regularise it, or let heldout.Tuned choose how much. heldout diagnose shows the "
        "curves."
    )
    if memorises(trained, held_out):
        yield Finding(CODE, "warning", message, advice)
    elif (dial := dial_of(model, evidence.data)) is not None:
        tried = {
            f"{dial.name}={v}": each for v, each in zip(dial.values, dial.candidates, strict=True)
        }
        tried = dict(list(tried.items())[1:6:2])
        trial = evidence.refitted({board.best: model, **tried})
        simpler = [
            n
            for n in trial.ranking
            if n in tried and skills(trial, n)[0] < skills(trial, board.best)[0]
        ]
        if simpler and clearly_better(trial, simpler[0], board.best):
            yield Finding(
                CODE,
                "warning",
                f"{message} With {simpler[0]} it scores {score_text(trial, simpler[0])}.",
                advice,
            )
