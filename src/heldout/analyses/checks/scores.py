"""Checks of what the scores rest on: failed fits, the bootstrap, the baseline and few groups.

Overfitting and underfitting are checked here too, and each is confirmed by another model.
"""

from collections.abc import Iterator
from dataclasses import replace

from heldout.analyses.checks.evidence import (
    Evidence,
    against_text,
    does_better,
    matters,
    refuting,
    rescored,
    score_text,
    shown_score,
    training_text,
)
from heldout.analyses.checks.findings import Finding, Severity
from heldout.errors import count, quote
from heldout.fitting.assembly import richer_procedure
from heldout.fitting.complexity import complexity_grid
from heldout.fitting.procedure import Procedure
from heldout.inference.comparison import (
    clearly_better,
    compare_with_best,
    skills,
    unbeaten_baselines,
)
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.study import BASELINE, LAST_SEASON, LAST_VALUE
from heldout.seeds import at_most

AT_RISK = {".632": "The .632 estimate", "optimism": "The optimism-corrected estimate"}

METRICS_OF_ONE_CLASS = ("sensitivity", "specificity")
WHAT_BASELINES_DO = {
    BASELINE: "ignoring the features",
    LAST_VALUE: "repeating the last known value",
    LAST_SEASON: "repeating the last season",
}

ENOUGH_GROUPS = 50

WIDE_GAP = 0.25
"""The least gap in skill, between training and held-out rows, that is looked into."""
POOR_SKILL = 0.5
NARROW_GAP = 0.15
"""The greatest gap in skill, between training and held-out rows, that is looked into."""
FOREST = "a forest"
ROWS_FOR_A_FOREST = 5_000
"""The most that it trains on. If it wins with fewer rows, it would with all."""


def check_model_failed(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None:
        return
    for name in board.study.candidates:
        failure = board.study.outcomes[name].failure
        if failure is not None:
            message = f"The model {quote(name)} failed, and is not ranked: {failure.rstrip('.')}."
            advice = "If it cannot take raw columns, wrap it in heldout.Prepared."
            yield Finding("model-failed", "warning", message, advice)
        elif undefined := board.statistic(name).undefined:
            message = (
                f"The model {quote(name)} is not ranked: its {board.measure.name} is {undefined}."
            )
            advice = "Rank by another metric: --metric (metric=)."
            yield Finding("model-failed", "warning", message, advice)


def check_optimistic_bootstrap(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or board.study.splits.estimate not in AT_RISK:
        return
    # .632+ allows for memorising (Efron and Tibshirani, 1997), so the gap to it measures that.
    splits, best = board.study.splits, board.best
    corrected = rescored(board, splits=replace(splits, estimate=".632+"))
    if matters(board, shown_score(board, best), shown_score(corrected, best)):
        out_of_bag = rescored(board, splits=replace(splits, estimate="oob"))
        refit = refuting(board, corrected, best, "By the .632+ bootstrap")
        yield Finding(
            "optimistic-bootstrap",
            "error" if refit else "warning",
            f"{AT_RISK[splits.estimate]} is too optimistic for a model that memorises its training "
            f"rows, as {best} does. Out of bag it scores {score_text(out_of_bag, best)}, and by "
            f".632+ {score_text(corrected, best)}.",
            "Use cross-validation, which is the default, or --cv .632+.",
            refit=refit,
        )


def check_no_better_than_baseline(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or BASELINE not in board.study.outcomes:
        return
    unbeaten = unbeaten_baselines(compare_with_best(board), board.measure.sign, board.level)
    if not unbeaten:
        return
    baseline = unbeaten[0].model
    message = (
        f"{board.best} is not shown to do better than {WHAT_BASELINES_DO[baseline]}: it scores "
        f"{against_text(board, board.best, baseline)}."
    )
    severity: Severity = "warning"
    scores = shown_score(board, board.best), shown_score(board, baseline)
    if board.measure.name in METRICS_OF_ONE_CLASS:
        advice = (
            "By this metric alone, always guessing one class can be perfect. Compare by "
            "--metric balanced_accuracy, or give costs."
        )
    elif evidence.survey.target_is_number and matters(board, *scores, share=1):
        # It halves the error. On a few rows of classes, luck can do that.
        severity = "note"
        advice = "Its lead is wide, but the rows are too few, or too uneven, to be sure of it."
    else:
        advice = (
            "The features may say little about the target, the model may not suit them, or the "
            "rows may be too few to tell."
        )
    yield Finding("no-better-than-baseline", severity, message, advice)


def check_few_groups(evidence: Evidence) -> Iterator[Finding]:
    groups, column = evidence.data.roles.declared_groups, evidence.source.columns.get("groups")
    if groups is None:
        return
    tested = int(groups.max()) + 1 if evidence.board is None else evidence.board.units.count
    if tested < ENOUGH_GROUPS:
        yield Finding(
            "few-groups",
            "warning",
            f"The scores are based on {count(tested, 'group')}. Below about {ENOUGH_GROUPS}, an "
            "interval may miss more often than stated.",
            "More groups would help, and more rows of the same groups would not.",
            (column,) if column else (),
        )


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
    if not memorises(training_skill, held_out_skill):
        remedy = _try_simpler_settings(chosen, evidence, board)
        if remedy is None:
            return
        message += f" {remedy}"
    advice = (
        "Prune or regularise it, or let heldout.Tuned choose how much. heldout diagnose shows the "
        "curves."
    )
    yield Finding("overfitting", "warning", message, advice)


def memorises(training_skill: float, held_out_skill: float) -> bool:
    """Say whether the overfitting is so plain that no simpler setting is needed to confirm it."""
    return training_skill >= 0.8 and held_out_skill <= 0.2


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
    pairs = [(at_most(ROWS_FOR_A_FOREST, train), test) for train, test in evidence.trial_splits]
    trial = evidence.trial({FOREST: richer_procedure(evidence.data)}, pairs)
    if trial is not None and clearly_better(trial, FOREST, board.best):
        yield Finding(
            "underfitting",
            "warning",
            f"{board.best} scores {score_text(board, board.best)} held out, and only "
            f"{training_text(board, board.best)} on its own training rows. In a quick trial a "
            f"forest scores {against_text(trial, FOREST, board.best)}.",
            "Regularise it less, add features, or try the richer models of heldout evaluate.",
        )
