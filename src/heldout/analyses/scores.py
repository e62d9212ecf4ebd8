"""The models side by side: their scores and comparisons, any blend, and what each fit chose."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from math import isnan
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from heldout.analyses.analysis import HOW_GOOD, Analysis, Plot, Subject
from heldout.analyses.page import Section, TextTable, as_details
from heldout.analyses.set_up import interval_heading, metric_title, shade_promise
from heldout.digits import (
    decimals,
    metric_name,
    number,
    p_value,
    percent,
    seconds,
    span,
    with_interval,
)
from heldout.drawing import BLUE, MUTED, SKY, dots
from heldout.errors import series
from heldout.inference.comparison import compare, compare_with_best
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.scores import Comparison, Score
from heldout.inference.selection import allowance
from heldout.inference.study import BASELINE, BASELINES, Outcome
from heldout.plain_data import Count, PositiveCount, Setting, Weight

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

MOST_FURTHER_PLACES = 4


class FitSummary(Struct, frozen=True, omit_defaults=True):
    """What one fit chose, and how large its model came out."""

    settings: dict[str, Setting] = {}
    features: list[str] = []
    """Those that feature selection kept."""
    leaves: Count | None = None
    size: Count | None = None
    """The number of nodes, coefficients or stored cells."""


class ModelSummary(Struct, frozen=True, omit_defaults=True):
    name: str
    candidate: bool
    """False for a baseline."""
    fit_seconds: float | None
    failure: str | None
    notes: list[str]
    fits: list[FitSummary]
    """One for each split, or none where the fits tell nothing."""
    dropped_after: PositiveCount | None = None
    """The number of first splits that it was fitted on, if it was not fitted on all."""
    overfit: float = 1.0
    """The share of its held-out squared error that its training rows lack; 1 where not known."""


class BlendSummary(Struct, frozen=True):
    weights: dict[str, Weight]
    """Of its members, the heaviest first."""
    against_best_single: Comparison


def _compute(subject: Subject) -> dict[str, Any]:
    board, study = subject.board, subject.board.study
    was_chosen = len(board.contenders) > 1
    has_baseline = BASELINE in study.outcomes and BASELINE not in study.candidates
    constant = study.target.task.as_one(board.cases(BASELINE).pred) if has_baseline else None
    return {
        "margin": board.judging.margin,
        "prefer": board.judging.prefer,
        "primary": board.judging.primary,
        "given": list(study.given),
        "best": board.best,
        "chosen_from": len(board.contenders),
        "models": [
            _model_summary(name, outcome, candidate=name in study.candidates)
            for name, outcome in study.outcomes.items()
        ],
        "scores": board.scores(),
        "expected": [board.expected(each) for each in board.measures] if was_chosen else [],
        "comparisons": compare_with_best(board),
        "baseline_predicts": constant,
        "blend": blend_summary(board),
        "simplest": simplest_as_good(board),
    }


def _model_summary(name: str, outcome: Outcome, *, candidate: bool) -> ModelSummary:
    fits = [
        FitSummary(fit.settings, fit.features or [], fit.leaves, fit.size)
        for fit in outcome.details
    ]
    if all(fit == FitSummary() for fit in fits):
        fits = []
    return ModelSummary(
        name=name,
        candidate=candidate,
        fit_seconds=outcome.fit_seconds,
        failure=outcome.failure,
        notes=list(outcome.notes),
        fits=fits,
        dropped_after=outcome.n_splits,
        overfit=outcome.overfit,
    )


def blend_summary(board: Scoreboard) -> BlendSummary | None:
    """Describe the chosen blend or else the best one, beside the best model that is no blend."""
    outcomes = board.study.outcomes
    ranked = [name for name in board.ranking if name in board.scored]
    blends = [name for name in ranked if outcomes[name].weights]
    singles = [name for name in ranked if name not in blends]
    if not blends or not singles:
        return None
    name = board.best if board.best in blends else blends[0]
    return BlendSummary(dict(outcomes[name].weights), compare(board, name, singles[0]))


def simplest_as_good(board: Scoreboard) -> str | None:
    """Return what ``prefer="simple"`` would choose, unless that is the chosen model."""
    if len(board.rivals) < 2 or board.judging.prefer != "best":
        return None
    leader = next(name for name in board.ranking if name in board.rivals)
    best, outcomes = board.statistic(leader), board.study.outcomes
    for name in sorted(board.rivals, key=lambda name: outcomes[name].size):
        size = outcomes[name].size
        if not (np.isfinite(size) and size < outcomes[board.best].size):
            return None
        own = board.statistic(name)
        behind = board.measure.sign * (best.estimate - own.estimate)
        if behind <= allowance(own, best, board.level, board.judging.margin):
            return name
    return None


def leaderboard(summary: ResultSummary) -> Section:
    ranked = summary.ranked_scores()
    scores = list(ranked.values())
    models = [summary.model_named(name) for name in ranked]
    places = _places(summary)
    columns = [
        ("model", list(ranked)),
        (metric_name(summary.metric), [number(score.estimate, places) for score in scores]),
        (interval_heading(summary), [span(score, places) for score in scores]),
    ]
    if summary.splits.kind != "fixed":
        columns.append(("training", [number(score.train, places) for score in scores]))
        if summary.kind == "tree":
            columns.append(("mean leaves", [_mean_leaves(model) for model in models]))
        else:
            columns.append(("fit time", [seconds(model.fit_seconds) for model in models]))
    verdicts = [_verdict(summary, score) for score in scores]
    columns.append(("verdict" if any(verdicts) else "", verdicts))
    table = TextTable(
        header=[title for title, _ in columns],
        rows=list(zip(*(cells for _, cells in columns), strict=True)),
        align="l" + "r" * (len(columns) - 2) + "l",
        marked=list(ranked).index(summary.best),
    )
    text = [*_on_the_scores(summary), *_remarks(scores, models)]
    return Section("Held-out scores", table, text, figures=["leaderboard"])


def comparisons(summary: ResultSummary) -> Section | None:
    if not summary.comparisons:
        return None
    places = _places(summary)
    header = ["model", "difference", interval_heading(summary), "adjusted p", "verdict"]
    rows = [
        [
            comparison.model,
            number(comparison.difference, places, signed=True),
            span(comparison, places, signed=True),
            p_value(comparison.p_value),
            comparison.verdict,
        ]
        for comparison in summary.comparisons
    ]
    text = []
    if summary.expected:
        text.append("The intervals and p-values allow for the best having been picked.")
    text += summary.earlier_methods or ()
    return Section(f"Against {summary.best}", TextTable(header, rows, "lrrrl"), text)


def all_metrics(summary: ResultSummary) -> Section:
    rows = []
    metrics_by_note = defaultdict(list)
    for score in summary.scores_of_best():
        name, places = metric_name(score.metric), decimals(score)
        if not isnan(score.estimate):
            rows.append([name, number(score.estimate, places), span(score, places), score.method])
        if score.note:
            metrics_by_note[score.note].append(name)
    text = [f"{series(names, limit=20)}: {note}." for note, names in metrics_by_note.items()]
    if summary.expected:
        text.append(f"All are corrected for picking the best of {summary.chosen_from} models.")
    if len(summary.bound_task.output_labels) > 1:
        text.append("Metrics of one class against the rest are averaged over the classes.")
    header = ["metric", "estimate", interval_heading(summary), "method"]
    return Section(f"All scores of {summary.best}", TextTable(header, rows, "lrrl"), text)


def key_metrics(summary: ResultSummary) -> Section:
    wanted = set(summary.bound_task.key_metrics) - {summary.metric}
    facts = [
        (metric_name(score.metric), with_interval(score))
        for score in summary.scores_of_best()
        if score.metric in wanted and not isnan(score.estimate)
    ]
    return Section(f"Other scores of {summary.best}", facts=facts)


def blend(summary: ResultSummary) -> Section | None:
    if summary.blend is None:
        return None
    weights, gain = summary.blend.weights, summary.blend.against_best_single
    title = f"What is in {gain.model}"
    if len(weights) == 1:
        return Section(title, text=[f"Only {series(weights)}: mixing in any other did not help."])
    shares = series(
        (f"{percent(round(weight, 3))} {name}" for name, weight in weights.items()), limit=12
    )
    places = decimals(summary.selected)
    standing = {
        "better": "a clear gain",
        "worse": "a clear loss",
        "equivalent": "within the margin",
        "cannot tell": "which may be chance",
    }[gain.verdict]
    return Section(
        title,
        text=[
            f"It is the mean of the predictions of {shares}.",
            f"Against the best single model, {gain.against}, it changes the "
            f"{metric_name(summary.metric)} by {number(gain.difference, places, signed=True)} "
            f"({interval_heading(summary)} {span(gain, places, signed=True)}), {standing}.",
        ],
    )


def _places(summary: ResultSummary) -> int:
    """Return enough places for the interval, and for a model that is told apart to look so."""
    ranked = summary.ranked_scores()
    usual = decimals(ranked[summary.best] if summary.was_refitted else summary.selected)
    apart = [row for row in summary.comparisons if row.verdict in ("better", "worse")]

    def shows(row: Comparison, places: int) -> bool:
        own, other = (round(ranked[name].estimate, places) for name in (row.model, row.against))
        return own != other and round(row.difference, places) != 0

    more = range(usual, usual + MOST_FURTHER_PLACES)
    return next((n for n in more if all(shows(row, n) for row in apart)), more.stop)


def _mean_leaves(model: ModelSummary) -> str:
    leaves = [fit.leaves for fit in model.fits if fit.leaves is not None]
    return number(fmean(leaves), 1) if leaves else "-"


def _verdict(summary: ResultSummary, score: Score) -> str:
    """The last cell of a model's row in the leaderboard."""
    if score.model == summary.best:
        was_chosen = summary.chosen_from > 1 or summary.splits.kind != "fixed"
        return "primary" if summary.primary else "chosen" if was_chosen else ""
    if summary.model_named(score.model).failure is not None:
        return "failed"
    if isnan(score.estimate):
        return "undefined"
    return next((row.verdict for row in summary.comparisons if row.model == score.model), "")


def _on_the_scores(summary: ResultSummary) -> Iterator[str]:
    """Yield what to bear in mind of how they were made, and of the choice among them."""
    if summary.splits.uses_training_scores:
        yield (
            "This bootstrap also uses the scores on the training rows. The confusion matrix and "
            "the curves are of the out-of-bag rows alone, and so look worse."
        )
    own, places = summary.ranked_scores()[summary.best], decimals(summary.selected)
    expected = with_interval(summary.selected, places)
    if summary.was_refitted:
        yield f"These are too good, being on the run's own splits. Expect {expected}."
    elif summary.chosen_from > 1 and expected != with_interval(own, places):
        yield (
            f"These are each model's own scores. The one to expect of {summary.best}, {expected}, "
            f"is also corrected for picking the best of {summary.chosen_from}."
        )
    if leader := summary.leader_over_blend():
        yield (
            f"The lead of {leader} is under {summary.lead_needed}, and a blend then tends to do "
            "better on new data."
        )
    for (n_splits, why), names in summary.dropped().items():
        yield (
            f"{series(names, limit=30)}: {why} after {n_splits} of the "
            f"{summary.splits.count} splits, so not fitted on the rest."
        )


def _remarks(scores: list[Score], models: list[ModelSummary]) -> list[str]:
    """Each note on a score or a fit once, with the models that it is about."""
    models_by_note = defaultdict(list)
    for score, model in zip(scores, models, strict=True):
        notes = list(model.notes)
        if score.note and not isnan(score.estimate):
            notes.insert(0, score.note)
        for note in notes:
            models_by_note[note.rstrip(".")].append(model.name)
    return [f"{series(names)}: {note}." for note, names in models_by_note.items()]


def _draw_leaderboard(summary: ResultSummary, ax: Any) -> Any:
    scores = [score for score in summary.ranked_scores().values() if not isnan(score.estimate)]
    names = [score.model for score in scores]
    special_colours = dict.fromkeys([*BASELINES, *summary.given], MUTED) | {summary.best: BLUE}
    colours = [special_colours.get(name, SKY) for name in names]
    ax = dots(ax, metric_title(summary), names, scores, colours)
    if BASELINE in names:
        ax.axvline(scores[names.index(BASELINE)].estimate, color=MUTED, ls="--", lw=1, zorder=0)
    shade_promise(summary, ax)
    return ax


SCORES = Analysis(
    HOW_GOOD,
    lambda summary: [
        leaderboard(summary),
        *as_details(all_metrics(summary), comparisons(summary), blend(summary)),
    ],
    _compute,
    figures={
        "leaderboard": Plot(
            "Scores",
            "Each dot is a model's estimated score on new rows, and its line is the interval.",
            _draw_leaderboard,
            lambda summary: not isnan(summary.selected.estimate),
        ),
    },
)
