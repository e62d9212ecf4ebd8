"""The headline and the sections of a monitoring."""

from collections.abc import Iterator
from math import isnan

from heldout.dataset.target import spelling
from heldout.digits import decimals, metric_name, number, share, significant, span, with_interval
from heldout.errors import count, series
from heldout.report.page import Section, TextTable
from heldout.report.wording import interval_heading
from heldout.summary.monitoring import ColumnShift, MonitoringSummary, unfamiliar_columns

ON_A_SCREEN, IN_A_REPORT, UNSHIFTED_ON_A_SCREEN = 12, 100, 3
ASK_FOR_LABELS = "Label some of the rows, and run heldout test."
BLIND_SPOT = (
    "The estimate comes from the model's own calibrated uncertainty. It cannot see a change in how "
    "the target depends on the features: only labels show that, with heldout test."
)


def headline(summary: MonitoringSummary) -> str:
    n_shifted = sum(row.shifted for row in summary.shifts)
    if n_shifted:
        state = f"{n_shifted:,} of {count(len(summary.shifts), 'column')} "
        state += "has shifted." if n_shifted == 1 else "have shifted."
    else:
        state = (
            "The predictions have shifted." if summary.predictions.shifted else "No shift is found."
        )
    expected, metric = summary.expected, metric_name(summary.metric)
    if isnan(expected.estimate):
        return f"{state} The {metric} of these rows cannot be estimated."
    places = decimals(expected)
    score = f"{metric} {number(expected.estimate, places)}"
    interval = f"{interval_heading(summary)} {span(expected, places)}"
    return f"{state} Expect {summary.model} to score {score} on these rows ({interval})."


def qualifiers(summary: MonitoringSummary) -> list[str]:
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
        for_what = " for so long a time" if summary.promised.is_for_so_long else ""
        sentences.append(f"Training promised {with_interval(summary.promised)}{for_what}.")
    return [*sentences, ASK_FOR_LABELS if isnan(summary.expected.estimate) else BLIND_SPOT]


def sections(summary: MonitoringSummary, *, whole: bool) -> Iterator[Section]:
    if summary.shifts:
        yield _columns(summary, whole=whole)
    predictions = summary.predictions
    text = (
        f"The mean {output_name(summary)} is {significant(predictions.mean, 3)}. For the held-out "
        f"rows of training it was {significant(predictions.mean_in_training, 3)}."
    )
    yield Section("Predictions", text=[text], figures=["predictions"])
    if summary.periods:
        yield _periods(summary)


def output_name(summary: MonitoringSummary) -> str:
    output, label = summary.predictions.output, spelling(summary.predictions.label)
    if output == "value":
        return f"predicted {summary.target}"
    return f"share predicted as {label}" if output == "decision" else f"{output} of {label}"


def _columns(summary: MonitoringSummary, *, whole: bool) -> Section:
    n_shifted = sum(row.shifted for row in summary.shifts)
    shown = summary.shifts[
        : IN_A_REPORT if whole else min(ON_A_SCREEN, n_shifted or UNSHIFTED_ON_A_SCREEN)
    ]
    rows = [
        [row.column, share(row.size), "yes" if row.shifted else "no", _matters(row), row.how]
        for row in shown
    ]
    text = "The size is the share of the rows that would have to change to be like training's."
    if any(not isnan(row.effect) for row in shown):
        text += " In brackets is how far the shift moves the mean prediction."
    if len(shown) < len(summary.shifts):
        text += f" The table has {len(shown):,} of the {count(len(summary.shifts), 'column')}."
    table = TextTable(["column", "size", "shifted", "sensitive", "how"], rows, "lrlll")
    return Section("Columns", table, [text], figures=["shifts"])


def _matters(row: ColumnShift) -> str:
    answer = "yes" if row.sensitive else "no"
    if isnan(row.effect):
        return answer
    return f"{answer} ({'+' if row.effect > 0 else ''}{significant(row.effect, 2)})"


def _periods(summary: MonitoringSummary) -> Section:
    places = min(decimals(each.expected) for each in summary.periods)
    rows = [
        [
            each.period,
            number(each.rows, 0),
            significant(each.mean_prediction, 3),
            "-" if isnan(each.expected.estimate) else with_interval(each.expected, places),
            series(each.shifted, limit=3),
        ]
        for each in summary.periods
    ]
    header = ["period", "rows", "mean", f"expected {metric_name(summary.metric)}", "shifted"]
    text = "Each period is held against all training rows, so a season alone can be a shift."
    return Section("By period", TextTable(header, rows, "lrrrl"), [text], figures=["expected"])
