"""The rest of the first screen: the model, the score, the baseline, the drivers and the checks."""

from collections import Counter
from collections.abc import Iterator
from math import isnan

import numpy as np

from heldout.analyses.algorithms import algorithm
from heldout.analyses.checks.findings import SEVERITIES
from heldout.analyses.effects import direction, effects_in, output_name
from heldout.analyses.importance import ranked_drivers
from heldout.analyses.set_up import SetUp, costs_text
from heldout.analyses.summary import EvaluationSummary, FinalTestSummary, ResultSummary
from heldout.analyses.thresholds import threshold_text
from heldout.digits import decimals, number, percent, significant, with_interval
from heldout.errors import count, quote, series
from heldout.inference.study import BASELINE, LAST_VALUE
from heldout.tasks.target import spelling

MOST_DRIVERS = 3


def brief(summary: ResultSummary) -> list[tuple[str, str]]:
    """Return each topic that this run has anything to say on, with its sentences."""
    topics = {
        "Model": [*_what_it_is(summary), *_rivals(summary)],
        "Score": list(_score(summary)),
        "Threshold": list(_threshold(summary)),
        "Calibration": list(_calibration(summary)),
        "Baseline": list(_baselines(summary)),
        "Drivers": list(_drivers(summary)),
        "Checks": [on_the_checks(summary)],
    }
    return [(topic, " ".join(sentences)) for topic, sentences in topics.items() if sentences]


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


def _what_it_is(summary: ResultSummary) -> Iterator[str]:
    if not isinstance(summary, EvaluationSummary) or summary.best not in summary.recipes:
        return

    def name_of(model: str) -> str:
        return algorithm(summary.recipes.get(model), summary)

    blend, what = summary.blend, name_of(summary.best)
    if blend is not None and blend.against_best_single.model == summary.best:
        members = [f"{name_of(name)} ({percent(share)})" for name, share in blend.weights.items()]
        what = f"a weighted mean of {series(members, limit=4)}"
    yield f"It is {what}."


def _rivals(summary: ResultSummary) -> Iterator[str]:
    if summary.prefer != "best":
        least = "smallest" if summary.prefer == "simple" else "quickest"
        yield f"It is the {least} model that is about as good as the best."
    rivals = [row for row in summary.comparisons if row.model not in (BASELINE, LAST_VALUE)]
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
        yield f"It ignores the columns{rule}.{_how_it_does(summary, BASELINE)}"
    if LAST_VALUE in ranked:
        yield f"A second one repeats the last known value.{_how_it_does(summary, LAST_VALUE)}"


def _how_it_does(summary: ResultSummary, baseline: str) -> str:
    """Set a baseline's typical error, or its share of right rows, beside the chosen model's."""
    task = summary.bound_task
    scores = {score.metric: score for score in summary.scores if score.model == baseline}
    own, best = scores.get(task.plain_metric.name), summary.expected_score(task.plain_metric.name)
    if own is None or best is None or isnan(own.estimate) or summary.metric == "cost":
        return ""
    of_median = summary.error_of_median if baseline == BASELINE else None
    return f" {task.baseline_in_words(own, best, summary.best, of_median)}"


def _meaning_of_metric(summary: ResultSummary) -> str | None:
    """Explain the metric that ranks, unless it is in the headline or is the user's own."""
    if summary.metric == "cost" and summary.costs is not None:
        in_all = number(100 * summary.selected.estimate, decimals(summary.selected) - 2)
        return f"The mistakes on 100 rows cost {in_all} in all, at {costs_text(summary)}."
    return summary.bound_task.meaning_of(summary.metric)


def _drivers(summary: ResultSummary) -> Iterator[str]:
    clear, others = ranked_drivers(summary)
    if not clear and not others:
        return
    has_one_output = len(summary.bound_task.output_labels) == 1
    effects = effects_in(summary, of_text=False) if has_one_output else []
    directions = {effect.column: f" ({direction(effect, summary)})" for effect in effects}
    if not clear:
        yield "No column clearly matters on its own."
        if likeliest := [row.column for row in others[:2] if row.estimate > 0]:
            yield f"Shuffling {series(likeliest, 'or')} costs the most."
        return
    largest = [row.column + directions.get(row.column, "") for row in clear[:MOST_DRIVERS]]
    subject = f"The {output_name(summary)}" if has_one_output else "It"
    yield f"{subject} depends most on {series(largest)}."
    if unsure := [row.column for row in clear[:MOST_DRIVERS] if not row.lower > 0]:
        yield f"The rows are too few to be sure of {series(unsure)}."
