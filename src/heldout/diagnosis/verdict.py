"""From the curves to plain words: what holds the model back, and what to try."""

from dataclasses import dataclass
from typing import Any

from heldout.analysis.inference.differences import paired_spread
from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.skill import ONE_SIDED_90, WORTH_HAVING, clearly_better, room, skills
from heldout.checks.evidence import score_text
from heldout.checks.scores.overfitting import memorises
from heldout.digits import decimals, number
from heldout.models.complexity import averages, boosts, is_a

GAP = 0.1
"""In skill, between the training and the held-out score."""
RICHER, HALF = "a forest", "half the rows"


@dataclass(frozen=True)
class Verdict:
    fit: str
    """``overfitting``, ``underfitting`` or ``neither``."""
    more_rows: str
    """``yes``, ``no`` or ``cannot tell``."""
    sentence: str
    evidence: list[str]
    advice: list[str]


def simpler_and_better(board: Scoreboard, own: str, settings: list[str]) -> list[str]:
    """Whatever a setting is called, the model that fits its training rows worse is the simpler."""
    sign, own_training = board.measure.sign, board.statistic(own).training
    better = _better(board, own, settings)
    return [n for n in better if sign * (board.statistic(n).training - own_training) < 0]


def _better(board: Scoreboard, own: str, among: list[str]) -> list[str]:
    return [n for n in board.ranking if n in among and clearly_better(board, n, own)]


def judge(board: Scoreboard, own: str, settings: list[str], model: Any) -> Verdict:
    """``board`` has the model, its other settings and, where fitted, ``RICHER`` and ``HALF``."""
    trained, held_out = skills(board, own)
    sign, own_training = board.measure.sign, board.statistic(own).training
    better = _better(board, own, [*settings, RICHER])
    simpler = simpler_and_better(board, own, settings)
    richer = [name for name in better if name not in simpler]
    # A gap is not the main fault where a forest does better on new rows than it does on its own.
    outdone = RICHER in better and sign * (board.statistic(RICHER).estimate - own_training) > 0
    varies = trained - held_out > GAP and not outdone
    score = board.score(own, board.measure)
    evidence = [
        f"It scores {score_text(board, own)} held out, and "
        f"{number(score['train'], decimals(score))} on its own training rows."
    ]

    def beaten_by(name: str) -> str:
        return (
            f"{'A forest' if name == RICHER else f'With {name} it'} scores "
            f"{score_text(board, name)}."
        )

    if simpler or (memorises(trained, held_out) and not averages(model)):
        fit, sentence = "overfitting", f"Overfitting: {own} learns the noise in its training rows."
        evidence += [beaten_by(name) for name in simpler[:1]]
        advice = [
            f"{'Prune' if is_a(model, 'Tree') else 'Regularise'} it"
            + (f": {simpler[0]} does better." if simpler else ", or give it fewer features.")
        ]
    elif richer and (not varies or richer != [RICHER]):
        fit, sentence = (
            "underfitting",
            f"Underfitting: {own} is too simple for the pattern in the data.",
        )
        tuned = [name for name in richer if name != RICHER][:1]
        evidence += [beaten_by(name) for name in [*tuned, *[RICHER] * (RICHER in richer)]]
        advice = [f"Restrain it less: {name} does better." for name in tuned]
        advice += [
            "Try a richer model, such as forest or boosting, or add features that it cannot "
            "form itself, such as products."
        ] * (RICHER in richer)
    else:
        fit, sentence = (
            "neither",
            f"Neither too simple nor too complex: no setting tried does clearly better than {own}.",
        )
        if not settings:
            sentence = (
                f"Neither fault shows in {own}, but it has no known setting to vary: name one "
                "with --param (param=)."
            )
        evidence += [beaten_by(name) for name in richer]
        advice = (
            []
            if richer or held_out > 0.9
            else ["Tuning will bring little. Look for features that say more about the target."]
        )
    if RICHER in better and varies:
        advice.append("Bag it: averaging many such models, as a forest does, removes variance.")
    elif fit == "overfitting" and not boosts(model):
        advice.append("Or bag it, which lowers the variance.")
    more_rows, said = _more_rows(board, own, trained - held_out)
    return Verdict(
        fit,
        more_rows,
        sentence,
        [*evidence, said],
        advice + ["Collect more rows."] * (more_rows == "yes"),
    )


def _more_rows(board: Scoreboard, own: str, gap: float) -> tuple[str, str]:
    if HALF not in board.study.outcomes or board.statistic(HALF).undefined:
        return "cannot tell", "There is no score on half the rows, to tell whether more would help."
    half, whole = board.statistic(HALF), board.statistic(own)
    fact = f"on half of them it scores {score_text(board, HALF)}"
    if clearly_better(board, own, HALF):
        return "yes", f"More rows would probably help: {fact}."
    most = board.measure.sign * (whole.estimate - half.estimate) + paired_spread(
        whole, half, plain=False
    ).reach(ONE_SIDED_90)
    if most < WORTH_HAVING * abs(room(board)) or gap < WORTH_HAVING:
        return "no", f"More rows would hardly help: {fact}."
    return "cannot tell", f"Whether more rows would help is unclear: {fact}."
