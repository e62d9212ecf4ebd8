"""Checks of what the scores rest on: failed fits, the bootstrap, the baseline and few groups."""

from collections.abc import Iterator
from dataclasses import replace

from heldout.analyses.checks.evidence import (
    Evidence,
    against_text,
    matters,
    refuting,
    score_text,
    shown_score,
)
from heldout.analyses.checks.findings import Finding, Severity
from heldout.errors import count, quote
from heldout.inference.comparison import compare_with_best, unbeaten_baselines
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.study import BASELINE, LAST_VALUE

MODEL_FAILED = "model-failed"

OPTIMISTIC_BOOTSTRAP = "optimistic-bootstrap"
AT_RISK = {".632": "The .632 estimate", "optimism": "The optimism-corrected estimate"}

NO_BETTER_THAN_BASELINE = "no-better-than-baseline"
METRICS_OF_ONE_CLASS = ("sensitivity", "specificity")
WHAT_BASELINES_DO = {
    BASELINE: "ignoring the features",
    LAST_VALUE: "repeating the last known value",
}

FEW_GROUPS = "few-groups"
ENOUGH_GROUPS = 50


def check_model_failed(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None:
        return
    for name in board.study.candidates:
        failure = board.study.outcomes[name].failure
        if failure is not None:
            message = f"The model {quote(name)} failed, and is not ranked: {failure.rstrip('.')}."
            advice = "If it cannot take raw columns, wrap it in heldout.Prepared."
            yield Finding(MODEL_FAILED, "warning", message, advice)
        elif undefined := board.statistic(name).undefined:
            message = (
                f"The model {quote(name)} is not ranked: its {board.measure.name} is {undefined}."
            )
            yield Finding(
                MODEL_FAILED, "warning", message, "Rank by another metric: --metric (metric=)."
            )


def check_optimistic_bootstrap(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or board.study.splits.estimate not in AT_RISK:
        return
    # .632+ allows for memorising (Efron and Tibshirani, 1997), so the gap to it measures that.
    corrected, best = _estimated_as(".632+", board), board.best
    estimate, honest = board.study.splits.estimate, shown_score(corrected, best)
    if matters(board, shown_score(board, best), honest):
        refit = refuting(board, corrected, best, "By the .632+ bootstrap")
        yield Finding(
            OPTIMISTIC_BOOTSTRAP,
            "error" if refit else "warning",
            f"{AT_RISK[estimate]} is too optimistic for a model that memorises its training rows, "
            f"as {best} does. Out of bag it scores "
            f"{score_text(_estimated_as('oob', board), best)}, and by .632+ "
            f"{score_text(corrected, best)}.",
            "Use cross-validation, which is the default, or --cv .632+.",
            refit=refit,
        )


def _estimated_as(estimate: str, board: Scoreboard) -> Scoreboard:
    study = replace(board.study, splits=replace(board.study.splits, estimate=estimate))
    return Scoreboard(study, board.measure, board.judging)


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
    if board.measure.name in METRICS_OF_ONE_CLASS:
        advice = (
            "By this metric alone, always guessing one class can be perfect. Compare by "
            "--metric balanced_accuracy, or give costs."
        )
    elif _halves_the_error(board, baseline):
        severity = "note"
        advice = "Its lead is wide, but the rows are too few, or too uneven, to be sure of it."
    else:
        advice = (
            "The features may say little about the target, the model may not suit them, or the "
            "rows may be too few to tell."
        )
    yield Finding(NO_BETTER_THAN_BASELINE, severity, message, advice)


def _halves_the_error(board: Scoreboard, baseline: str) -> bool:
    """Whether the model halves the error on numbers. On a few rows of classes, luck can do that."""
    own, of_baseline = shown_score(board, board.best), shown_score(board, baseline)
    return board.study.target.task.column_kind == "number" and matters(
        board, own, of_baseline, share=1
    )


def check_few_groups(evidence: Evidence) -> Iterator[Finding]:
    groups, column = evidence.data.roles.declared_groups, evidence.source.columns.get("groups")
    if groups is None:
        return
    tested = int(groups.max()) + 1 if evidence.board is None else evidence.board.units.count
    if tested < ENOUGH_GROUPS:
        yield Finding(
            FEW_GROUPS,
            "warning",
            f"The scores are based on {count(tested, 'group')}. Below about {ENOUGH_GROUPS}, an "
            "interval may miss more often than stated.",
            "More groups would help, and more rows of the same groups would not.",
            (column,) if column else (),
        )
