"""The sections that give the models' scores."""

from collections import defaultdict
from collections.abc import Iterator
from math import isnan
from statistics import fmean

from heldout.digits import decimals, metric_name, number, p_value, seconds, span, with_interval
from heldout.errors import series
from heldout.report.page import Section, TextTable
from heldout.report.wording import class_names, interval_heading
from heldout.summary.result import ModelSummary, ResultSummary
from heldout.summary.scores import Comparison, Score

MOST_FURTHER_PLACES = 4
KEY_METRICS = ("accuracy", "roc_auc", "log_loss", "rmse", "mae", "r2")
KEY_METRICS_OF_TWO_CLASSES = ("sensitivity", "specificity", "precision")
KEY_METRICS_OF_MORE_CLASSES = ("balanced_accuracy",)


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
    text = [
        *_on_the_estimate(summary),
        *_on_the_choice(summary),
        *_on_dropped(summary),
        *_remarks(scores, models),
    ]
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
    elif summary.chosen_from > 1:  # as format 1 has it
        text.append("The p-values allow for all pairs of models; the intervals do not.")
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
    if len(class_names(summary)) > 2:
        text.append("Metrics of one class against the rest are averaged over the classes.")
    header = ["metric", "estimate", interval_heading(summary), "method"]
    return Section(f"All scores of {summary.best}", TextTable(header, rows, "lrrl"), text)


def key_metrics(summary: ResultSummary) -> Section:
    wanted = set(KEY_METRICS)
    if summary.pos_label is None:
        wanted.update(KEY_METRICS_OF_MORE_CLASSES)
    else:
        wanted.update(KEY_METRICS_OF_TWO_CLASSES)
    wanted.discard(summary.metric)
    facts = [
        (metric_name(score.metric), with_interval(score))
        for score in summary.scores_of_best()
        if score.metric in wanted and not isnan(score.estimate)
    ]
    return Section(f"Other scores of {summary.best}", facts=facts)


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
        return "chosen" if was_chosen else ""
    if summary.model_named(score.model).failure is not None:
        return "failed"
    if isnan(score.estimate):
        return "undefined"
    return next((row.verdict for row in summary.comparisons if row.model == score.model), "")


def _on_the_estimate(summary: ResultSummary) -> Iterator[str]:
    if summary.splits.uses_training_scores:
        yield (
            "This bootstrap also uses the scores on the training rows. The confusion matrix and "
            "the curves are of the out-of-bag rows alone, and so look worse."
        )


def _on_the_choice(summary: ResultSummary) -> Iterator[str]:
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
            f"The lead of {leader} is under one standard error, and a blend then tends to do "
            "better on new data."
        )


def _on_dropped(summary: ResultSummary) -> Iterator[str]:
    for n_splits, names in summary.dropped().items():
        yield (
            f"{series(names, limit=30)}: clearly worse after {n_splits} of the "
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
