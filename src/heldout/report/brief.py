"""The first screen: the answer in plain words, its score, and a few sentences on each topic."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import isnan

import numpy as np

from heldout.analyses.added import added_in_words
from heldout.analyses.algorithms import algorithm
from heldout.analyses.checks.findings import SEVERITIES, worst_refit
from heldout.analyses.effects import directions, output_name
from heldout.analyses.forecast import steps_in_words
from heldout.analyses.importance import ranked_drivers
from heldout.analyses.lift import a_usual_budget, has_a_rare_class, within_the_budget
from heldout.analyses.monitoring.shifts import unfamiliar_columns
from heldout.analyses.page import Page
from heldout.analyses.set_up import SetUp, Verb, costs_text, interval_heading
from heldout.analyses.sites import sites_in_words
from heldout.analyses.summary import (
    DiagnosisSummary,
    EvaluationSummary,
    FinalTestSummary,
    MonitoringSummary,
    ResultSummary,
    Summary,
)
from heldout.analyses.survival import risks_in_words
from heldout.analyses.thresholds import threshold_text
from heldout.digits import decimals, metric_name, number, percent, significant, span, with_interval
from heldout.errors import count, quote, series, shell_words, without_folders
from heldout.inference.comparison import unbeaten_baselines
from heldout.inference.scores import Promise, PromiseVerdict, Score
from heldout.inference.study import BASELINE, BASELINES, LAST_SEASON, LAST_VALUE
from heldout.tasks.target import spelling

MOST_DRIVERS = 3
TITLES: dict[Verb, str] = {
    "evaluate": "Models",
    "tree": "Models",
    "score": "Scores",
    "test": "Test of a model",
    "diagnose": "Diagnosis of a model",
    "monitor": "New rows of a model",
}
FITS = {
    "overfitting": "Overfitting",
    "underfitting": "Underfitting",
    "neither": "Neither too simple nor too complex",
    "cannot tell": "Cannot tell",
}
BASELINE_NAMES = {
    BASELINE: "the baseline",
    LAST_VALUE: "the last known value",
    LAST_SEASON: "the last season",
}
PROMISE_VERDICTS: dict[PromiseVerdict, str] = {
    "within": "the score is within it",
    "cannot tell": "the test rows are too few to say whether the score differs from it",
    "better": "the score is clearly better",
    "worse": "the score is clearly worse",
}


ASK_FOR_LABELS = "Label some of the rows, and run heldout test."
BLIND_SPOT = (
    "The estimate comes from the model's own calibrated uncertainty. It cannot see a change in how "
    "the target depends on the features: only labels show that, with heldout test."
)


def first_screen(summary: Summary) -> Page:
    """Return a page that has no sections yet."""
    in_brief: list[tuple[str, str]] = []
    if isinstance(summary, DiagnosisSummary):
        answer, details = summary.verdict, summary.evidence
        if summary.others:
            answer, details = _verdicts_on_several(summary), [_scores_of_several(summary)]
            in_brief = [
                (each.model, " ".join([each.verdict, *each.evidence])) for each in summary.each
            ]
    elif isinstance(summary, MonitoringSummary):
        answer, details = _monitoring_headline(summary), _monitoring_qualifiers(summary)
    else:
        answer, details, in_brief = _headline(summary), _qualifiers(summary), _brief(summary)
    title = f"{TITLES[summary.kind]} for {quote(summary.target)}"
    return Page(title, answer, details, summary.findings, [], in_brief, on_the_checks(summary))


def _verdicts_on_several(summary: DiagnosisSummary) -> str:
    models = defaultdict(list)
    for each in summary.each:
        models[FITS[each.fit]].append(each.model)
    return " ".join(f"{fit}: {series(names)}." for fit, names in models.items())


def _scores_of_several(summary: DiagnosisSummary) -> str:
    scores = [f"{with_interval(each.score)} for {each.model}" for each in summary.each]
    return f"The held-out {metric_name(summary.metric)} is {series(scores)}."


def on_the_checks(summary: SetUp) -> str:
    """Say in one line what the checks found, and whether to worry."""
    found = Counter(finding.severity for finding in summary.findings)
    listed = series(count(found[severity], severity) for severity in SEVERITIES if found[severity])
    if found["error"]:
        line = f"The checks give {listed}. Do not rely on these numbers yet."
    elif found["warning"]:
        warnings = "warning" if found["warning"] == 1 else "warnings"
        line = f"The checks give {listed}. Read the {warnings} before you rely on these numbers."
    elif found:
        line = f"The checks give no warning, and {listed}."
    else:
        line = "The checks found nothing."
    if summary.muted:
        verb = "was" if len(summary.muted) == 1 else "were"
        line += f" But {count(len(summary.muted), 'check')} {verb} muted."
    if summary.kind == "score":
        line += " They cannot see a leak, since only the predictions were given."
    return line


def _headline(summary: ResultSummary) -> str:
    """Say which model to use, how good it is, and whether it fails to beat a baseline."""
    best, metric = summary.best, metric_name(summary.metric)
    if isnan(summary.selected.estimate):
        return f"The {metric} of {best} is {summary.ranked_scores()[best].note}."
    does = _what_it_does(summary) or f"scores {metric} {with_interval(summary.selected)}"
    unbeaten = unbeaten_baselines(summary.comparisons, summary.sign, summary.level, summary.given)
    errors = "errors above are" if len(summary.errors) > 1 else "error above is"
    if refit := worst_refit(summary.findings, summary.sign):
        return (
            f"{refit.how}, {best} scores {metric} {with_interval(refit)}. Do not trust the other "
            f"figures until the {errors} fixed."
        )
    if summary.errors:
        answer = f"Do not trust this until the {errors} fixed: {best} {does}."
    elif summary.kind == "test":
        answer = f"On the test rows, {best} {does}."
    elif summary.chosen_from == 1:
        answer = f"{_where(summary)}, {best} {does}."
    else:
        chosen = f'the pruning "{best}"' if summary.kind == "tree" else best
        answer = f"{'The choice is' if unbeaten else 'Use'} {chosen}. {_where(summary)} it {does}."
    for row in unbeaten:
        standing = "is worse than" if row.verdict == "better" else "is not clearly better than"
        answer += f" It {standing} {BASELINE_NAMES.get(row.model, row.model)}."
    return answer


def _what_it_does(summary: ResultSummary) -> str | None:
    def without_labels(metric: str) -> Score | None:
        return None if metric == "sensitivity" else summary.expected_score(metric)

    if summary.top is not None:
        return within_the_budget(summary)
    is_rare = has_a_rare_class(summary)
    return summary.bound_task.how_good(without_labels if is_rare else summary.expected_score)


def _qualifiers(summary: ResultSummary) -> list[str]:
    """Return the sentences that give the score by the metric that ranks."""
    selected = summary.selected
    if isnan(selected.estimate):
        return []
    places = decimals(selected)
    if summary.was_refitted:
        return [f"The run's own splits give {number(selected.naive, places)}, which is too good."]
    score = f"{metric_name(summary.metric)} {number(selected.estimate, places)}"
    context = f"({interval_heading(summary)} {span(selected, places)}){_against(summary, places)}"
    if summary.errors or summary.kind == "test":
        sentences = [f"It scores {score} {context}."]
    else:
        sentences = [f"Expect {summary.best} to score {score} on new data {context}."]
    naive = number(selected.naive, places)
    if summary.chosen_from > 1:
        is_same = naive == number(selected.estimate, places)
        uncorrected = "" if is_same else f"; uncorrected, it is {naive}"
        sentences.append(f"That allows for picking the best of {summary.chosen_from}{uncorrected}.")
    if (period := summary.next_period) is not None:
        sentences.append(
            f"That is the mean over {'periods' if summary.season is None else 'origins'}. A "
            f"single one, of about {count(period.rows, 'row')}, "
            f"may score {number(period.lower, places)} to {number(period.upper, places)}."
        )
    if isinstance(summary, FinalTestSummary) and not isnan(summary.promised.estimate):
        sentences += _on_the_promise(summary.promised, places)
    return sentences


def _on_the_promise(promise: Promise, places: int) -> Iterator[str]:
    if promise.within_periods is not None:
        yield (
            "With rows compared only within periods, as they were in training, it scores "
            f"{number(promise.within_periods, places)}."
        )
    for_what = " for a period this long" if promise.is_for_so_long else ""
    yield (
        f"The promise{for_what} was {with_interval(promise)}, and "
        f"{PROMISE_VERDICTS[promise.verdict]}."
    )


def _where(summary: ResultSummary) -> str:
    """Say which rows the score is for."""
    if summary.roles.groups is not None:
        return "On new groups"
    return "On new data" if summary.roles.time is None else "Over later periods"


def _against(summary: ResultSummary, places: int) -> str:
    """The clause that gives the baselines' scores, or nothing where there are none."""
    scores = summary.ranked_scores()
    baselines = [
        f"{number(scores[name].estimate, places)} for {description}"
        for name, description in BASELINE_NAMES.items()
        if name != summary.best and name in scores and not isnan(scores[name].estimate)
    ]
    return f", against {series(baselines)}" if baselines else ""


def _monitoring_headline(summary: MonitoringSummary) -> str:
    where = f"in {_monitored_rows(summary)}, against the run {_run_name(summary)}"
    if shifted := [quote(row.column) for row in summary.shifts if row.shifted]:
        how_many = f"{len(shifted):,} of {count(len(summary.shifts), 'column')}"
        verb = "has" if len(shifted) == 1 else "have"
        state = f"{how_many} {verb} shifted {where}: {series(shifted, limit=5)}."
    elif summary.predictions.shifted:
        state = f"The predictions have shifted {where}."
    else:
        state = f"No shift is found {where}."
    expected, metric = summary.expected, metric_name(summary.metric)
    if isnan(expected.estimate):
        return f"{state} The {metric} of these rows cannot be estimated."
    places = decimals(expected)
    score = f"{metric} {number(expected.estimate, places)}"
    interval = f"{interval_heading(summary)} {span(expected, places)}"
    return f"{state} Expect {summary.model} to score {score} on these rows ({interval})."


def _monitored_rows(summary: MonitoringSummary) -> str:
    """Name the file without its folders, or else count the rows."""
    words = shell_words(without_folders(summary.command or ""))  # heldout monitor RUN FILE
    if len(words) < 4 or words[3] == "-":
        return f"these {count(summary.rows, 'row')}"
    return quote(words[3].strip("'\""), 60)


def _run_name(summary: MonitoringSummary) -> str:
    return summary.promised.run[:8] if summary.run_name is None else quote(summary.run_name, 60)


def _monitoring_qualifiers(summary: MonitoringSummary) -> list[str]:
    sentences = []
    if unfamiliar := unfamiliar_columns(summary.shifts):
        sentences.append(
            f"The model has never seen such values of {series(unfamiliar, limit=4)}, and so cannot "
            "know how wrong it is."
        )
    if summary.errors:
        sentences.append("An estimate would carry over the error of training.")
    if summary.trained_on:
        sentences.append(
            f"It was trained on rows that equal {summary.trained_on:,} of these {summary.rows:,}, "
            "so the estimate takes their held-out predictions, and leaves out any that have none."
        )
    if not isnan(summary.promised.estimate):
        for_what = " for a period this long" if summary.promised.is_for_so_long else ""
        sentences.append(f"Training promised {with_interval(summary.promised)}{for_what}.")
    return [*sentences, ASK_FOR_LABELS if isnan(summary.expected.estimate) else BLIND_SPOT]


def _brief(summary: ResultSummary) -> list[tuple[str, str]]:
    """Return each topic that this run has anything to say on, with its sentences."""
    topics = {
        "Model": [*_what_it_is(summary), *_rivals(summary)],
        "Score": list(_score(summary)),
        "Steps": list(steps_in_words(summary)),
        "Existing": list(added_in_words(summary)),
        "Groups": list(sites_in_words(summary)),
        "Budget": list(a_usual_budget(summary)),
        "Threshold": list(_threshold(summary)),
        "Calibration": [*_calibration(summary), *risks_in_words(summary)],
        "Baseline": list(_baselines(summary)),
        "Drivers": list(_drivers(summary)),
        "Reuse": list(_reuse(summary)),
    }
    return [(topic, " ".join(sentences)) for topic, sentences in topics.items() if sentences]


def _reuse(summary: ResultSummary) -> Iterator[str]:
    if isinstance(summary, EvaluationSummary) and summary.other_runs:
        yield (
            f"This table has been used in {len(summary.other_runs) + 1:,} runs, and the score "
            "allows for no choice among them. If you keep the best, test it on new rows."
        )


def _what_it_is(summary: ResultSummary) -> Iterator[str]:
    if isinstance(summary, EvaluationSummary) and summary.updated_from is not None:
        changed = summary.final_settings.get("recalibrated")
        yield f"It is {summary.updated_from}, of which these rows support changing {changed}."
        return
    if not isinstance(summary, EvaluationSummary) or summary.best not in summary.recipes:
        return

    def name_of(model: str) -> str:
        return algorithm(summary.recipes.get(model), summary)

    blend, what = summary.blend, name_of(summary.best)
    if blend is not None and blend.against_best_single.model == summary.best:
        members = [
            f"{name_of(name)} ({percent(round(share, 3))})" for name, share in blend.weights.items()
        ]
        what = f"a weighted mean of {series(members, limit=4)}"
    yield f"It is {what}."


def _rivals(summary: ResultSummary) -> Iterator[str]:
    if summary.primary is not None:
        yield "It was named beforehand, so nothing was chosen."
        if better := [row.model for row in summary.comparisons if row.verdict == "better"]:
            yield f"It is clearly worse than {series(better, limit=5)}."
    if summary.prefer != "best":
        least = "smallest" if summary.prefer == "simple" else "quickest"
        yield f"It is the {least} model that is about as good as the best."
    rivals = [row for row in summary.comparisons if row.model not in (*BASELINES, *summary.given)]
    if summary.blend is not None and list(summary.blend.weights) == [summary.best]:
        rivals = [row for row in rivals if row.model != summary.blend.against_best_single.model]
    if close := [row.model for row in rivals if row.verdict == "cannot tell"]:
        yield f"The data cannot separate it from {series(close, 'or', limit=5)}."
    if equivalent := [row.model for row in rivals if row.verdict == "equivalent"]:
        yield f"It is as good as {series(equivalent, 'or', limit=5)}."
    if rivals and all(row.verdict == "worse" for row in rivals):
        yield f"It is clearly better than {series([row.model for row in rivals], limit=5)}."
    if summary.simplest is not None:
        yield f"The simplest model that is about as good is {summary.simplest}."


def _score(summary: ResultSummary) -> Iterator[str]:
    if not isnan(summary.selected.estimate) and (meaning := _meaning_of_metric(summary)):
        yield meaning
    if (score := summary.expected_score(summary.metric)) is not None and score.note:
        yield f"A caution on this score: {score.note}."
    if summary.roles.sample_weight is not None:
        yield "In all scores and counts, a row counts by its weight."


def _threshold(summary: ResultSummary) -> Iterator[str]:
    if summary.threshold is None:
        return
    yield f"It says {quote(spelling(summary.pos_label))} {threshold_text(summary)}."
    found = summary.expected_score("sensitivity")
    if summary.threshold.source == "likelier" and found is not None and found.estimate < 0.5:
        yield "A lower threshold would find more, with more false alarms."
    if isinstance(summary, FinalTestSummary) and found and (wanted := summary.wanted_sensitivity):
        outcome = (
            "misses"
            if found.upper < wanted
            else "reaches"
            if found.lower >= wanted
            else "may reach"
        )
        yield (
            f"That was tuned for a sensitivity of {significant(wanted)}, which it {outcome} with "
            f"{with_interval(found)}."
        )


def _calibration(summary: ResultSummary) -> Iterator[str]:
    """Say for a test whether the risks hold, which a score of their order cannot show."""
    curve = summary.tables.calibration
    line = {row.measure: row for row in summary.tables.calibration_line or ()}
    in_the_large, slope = line.get("in_the_large"), line.get("slope")
    if summary.kind != "test" or not (curve and in_the_large and slope):
        return
    expected, observed = np.dot([curve.predicted, curve.observed], curve.rows)
    if summary.roles.sample_weight is None and np.isfinite(expected + observed):
        yield (
            f"It expects {quote(spelling(summary.pos_label))} in {count(round(expected), 'row')}, "
            f"and that is observed in {round(observed):,}."
        )
    level = "low" if in_the_large.lower > 0 else "high" if in_the_large.upper < 0 else None
    yield (
        f"{f'Its risks are too {level}: calibration' if level else 'Calibration'} in the large is "
        f"{with_interval(in_the_large)}, where 0 is right, and the slope is "
        f"{with_interval(slope)}, where 1 is."
    )


def _baselines(summary: ResultSummary) -> Iterator[str]:
    ranked = summary.ranked_scores()
    if BASELINE in ranked and summary.best != BASELINE and summary.kind != "score":
        rule = ""
        if summary.baseline_predicts is not None:
            rule = f", and {summary.bound_task.constant_in_words(summary.baseline_predicts)}"
            rule += ", as the cheapest answer" if summary.metric == "cost" else ""
        elif "forecast" in summary.bound_task.analyses:
            rule = ", and repeats each series' mean so far"
        yield f"It ignores the columns{rule}.{_how_it_does(summary, BASELINE)}"
    if LAST_VALUE in ranked:
        yield f"A second one repeats the last known value.{_how_it_does(summary, LAST_VALUE)}"
    if LAST_SEASON in ranked:
        yield f"A third repeats the last season.{_how_it_does(summary, LAST_SEASON)}"


def _how_it_does(summary: ResultSummary, baseline: str) -> str:
    """Set a baseline's typical error, or its share of right rows, beside the chosen model's."""
    task = summary.bound_task
    scores = {score.metric: score for score in summary.scores if score.model == baseline}
    own, best = scores.get(task.plain_metric.name), summary.expected_score(task.plain_metric.name)
    if (
        own is None
        or best is None
        or isnan(own.estimate)
        or summary.metric == "cost"
        or summary.top
    ):
        return ""
    of_median = summary.error_of_median if baseline == BASELINE else None
    return f" {task.baseline_in_words(own, best, summary.best, of_median)}"


def _meaning_of_metric(summary: ResultSummary) -> str | None:
    """Explain the metric that ranks, unless it is in the headline or is the user's own."""
    if summary.metric == "cost" and summary.costs is not None:
        in_all = number(100 * summary.selected.estimate, decimals(summary.selected) - 2)
        return f"The mistakes on 100 rows cost {in_all} in all, at {costs_text(summary)}."
    return None if summary.metric_is_own else summary.bound_task.meaning_of(summary.metric)


def _drivers(summary: ResultSummary) -> Iterator[str]:
    clear, others = ranked_drivers(summary)
    if not clear and not others:
        return
    has_one_output = len(summary.bound_task.output_labels) == 1
    which_way = directions(summary) if has_one_output else {}
    if not clear:
        yield "No column clearly matters on its own."
        if likeliest := [row.column for row in others[:2] if row.estimate > 0]:
            yield f"Shuffling {series(likeliest, 'or')} costs the most."
        return
    names = [row.column for row in clear[:MOST_DRIVERS]]
    largest = [f"{name} ({which_way[name]})" if name in which_way else name for name in names]
    subject = f"The {output_name(summary)}" if has_one_output else "It"
    yield f"{subject} depends most on {series(largest)}."
    if unsure := [row.column for row in clear[:MOST_DRIVERS] if not row.lower > 0]:
        yield f"The rows are too few to be sure of {series(unsure)}."
