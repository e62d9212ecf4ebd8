"""The sections that say who is in the data, and whether the rows are enough."""

from collections.abc import Iterator
from math import ceil

from heldout.dataset.target import spelling
from heldout.digits import Shown, number, share, significant
from heldout.errors import count, quote, shell_word
from heldout.report.page import Section, TextTable, table_of_numbers
from heldout.report.wording import class_in_words
from heldout.summary.data import ColumnDescription, Distribution, RowsNeeded
from heldout.summary.result import EvaluationSummary, ResultSummary

MOST_ROWS = 400
MOST_SITES = 20


def who_is_in_it(summary: ResultSummary) -> Section | None:
    """Lay out the first table of a paper: each column overall, and with two classes in each."""
    if not summary.data:
        return None
    target, parts = summary.data[0], [("all", summary.rows)]
    if (positive := summary.empty_target().positive) is not None and target.events is not None:
        names = [class_in_words(summary, label) for label in summary.classes or ()]
        parts += [(names[positive], target.events)]
        parts += [(names[1 - positive], summary.rows - target.events)]
    rows: list[list[str]] = []
    n_features = 0
    for column in summary.data[1:] if len(parts) > 1 else summary.data:
        if len(rows) < MOST_ROWS:
            rows += _rows_of(column, by_class=len(parts) > 1)
            n_features += column.role == "feature"
    if not rows:
        return None
    header = ["column", "value", *(f"{name} ({count(size, 'row')})" for name, size in parts)]
    text = "A number has its median and quartiles, and a level its share of the rows with a value."
    if summary.roles.sample_weight is not None:
        text += " Each row counts once here, whatever its weight."
    if n_features < summary.features:
        text += f" The table has {n_features:,} of the {count(summary.features, 'feature')}."
    table = TextTable([*header, "missing"], rows, "ll" + "r" * (len(parts) + 1))
    return Section("Who is in the data", table, [text])


def enough_rows(summary: ResultSummary) -> Section | None:
    """Hold the rows against those that Riley and others ask for."""
    if not isinstance(summary, EvaluationSummary) or not summary.data:
        return None
    title, size = "Are the rows enough?", summary.sample_size
    if size is None:
        return Section(title, text=[_without_criteria(summary)])
    fits = {"weak fit": size.if_weak}
    if size.as_measured is not None:
        fits = {"held-out fit": size.as_measured} | fits
    precise = (
        "the errors' spread to 10%" if summary.classes is None else "the overall risk to ±0.05"
    )
    criteria = {
        "slopes at most 10% too steep": [fit.for_shrinkage for fit in fits.values()],
        "R² at most 0.05 too good": [fit.for_optimism for fit in fits.values()],
        precise: [fit.for_precision for fit in fits.values()],
    }
    header = [f"{name}, R²={significant(fit.r_squared, 2)}" for name, fit in fits.items()]
    rows = [[name, *(number(each, 0) for each in needed)] for name, needed in criteria.items()]
    source = "These are the criteria of Riley and others (2020)"
    if summary.classes is not None:
        source += ", with Cox and Snell's R²"
    limits = (
        "They are for a plain regression: a flexible model needs more rows, and a penalised one "
        "may do with fewer. Too few rows make a model worse, and its intervals wider."
    )
    table = table_of_numbers(["rows needed for", *header], rows)
    verdict = _verdict(summary, size.parameters, size.needed)
    return Section(title, table, [f"{source}. {limits}"], lead=verdict)


def hint_of_sites(summary: ResultSummary) -> Iterator[str]:
    """Yield how to get each group's events and calibration, where the groups may be sites."""
    column, n_groups = summary.roles.groups, summary.splits.units
    if isinstance(column, str) and n_groups <= MOST_SITES and not summary.subgroup_scores:
        yield f"For each group's scores and calibration, add --by {shell_word(column)} (by=)."


def _verdict(summary: EvaluationSummary, parameters: int, needed: RowsNeeded) -> str:
    has, wanted = count(summary.rows, "row"), count(needed.for_all, "row")
    if (events := summary.data[0].events) is not None:
        has += f" with {count(events, 'event')}"
        if summary.roles.sample_weight is None:  # or the criteria take the weighted share of events
            wanted += f" with {count(ceil(needed.for_all * events / summary.rows), 'event')}"
    answer = "Yes." if summary.rows >= needed.for_all else "Not by the usual rule."
    if summary.roles.groups is not None and summary.splits.units < needed.for_all <= summary.rows:
        answer = "Only if the rows of a group are no more alike than other rows."
    return (
        f"{answer} A regression on all features has {count(parameters, 'parameter')}, and needs "
        f"{wanted}. The data has {has}."
    )


def _without_criteria(summary: EvaluationSummary) -> str:
    levels = summary.data[0].levels
    if len(summary.classes or ()) > 2 and levels:
        rarest = levels[-1]
        return (
            "The criteria of Riley and others are for two classes, or for numbers. Here there are "
            f"{count(summary.features, 'feature')}, and the class {quote(spelling(rarest.level))} "
            f"has {count(rarest.rows, 'row')}."
        )
    return (
        "The criteria of Riley and others need a count of the parameters, which text and "
        "identifiers do not have. The learning curve of heldout diagnose shows whether more rows "
        "would help."
    )


def _rows_of(column: ColumnDescription, *, by_class: bool) -> Iterator[list[str]]:
    """Yield the lines of one column, of which the first has its name and its gaps."""
    lines = list(_lines_of(column)) or [["", "", "", ""]]
    gaps = _count_and_share(column.missing, column.rows + column.missing) if column.missing else "0"
    for place, (value, *cells) in enumerate(lines):
        yield [column.column, value, *cells[: 3 if by_class else 1], "" if place else gaps]


def _lines_of(column: ColumnDescription) -> Iterator[list[str]]:
    """Yield the name of a value, and its cells for all rows, for the events and for the others."""
    if column.numbers is not None and not column.levels:
        of_each = (column.numbers, column.numbers_of_events, column.numbers_of_others)
        yield ["median", *map(_quartiles, of_each)]
    elif column.dates is not None:
        yield [" to ".join(column.dates), "", "", ""]
    elif column.kind == "text":
        yield ["text", "", "", ""]
    all_events = column.events or 0
    counts = [(level.level, level.rows, level.events or 0) for level in column.levels]
    if others := column.n_levels - len(counts):
        other_rows = column.rows - sum(rows for _, rows, _ in counts)
        other_events = all_events - sum(events for *_, events in counts)
        counts.append((f"({count(others, 'rare level')})", other_rows, other_events))
    for level, rows, events in counts:
        yield [
            level,
            _count_and_share(rows, column.rows),
            _count_and_share(events, all_events),
            _count_and_share(rows - events, column.rows - all_events),
        ]


def _count_and_share(part: int, whole: int) -> str:
    return Shown(f"{part:,} ({share(part / whole, 1)})", part, share=part / whole) if whole else "0"


def _quartiles(numbers: Distribution | None) -> str:
    if numbers is None:
        return "-"
    median, low, high = map(_rounded, (numbers.median, numbers.q1, numbers.q3))
    return Shown(f"{median} ({low} to {high})", numbers.median, q1=numbers.q1, q3=numbers.q3)


def _rounded(value: float) -> str:
    return number(value, 0) if abs(value) >= 1000 else significant(value, 4)
