"""The section that says what the chosen model's fits chose."""

from itertools import groupby

import numpy as np

from heldout.analysis.tables.choices import FEATURE, Choice, tally_choices
from heldout.errors import series
from heldout.report.page import Section
from heldout.report.wording import setting_text
from heldout.summary.result import EvaluationSummary, ResultSummary

MOST_NUMBERS_LISTED = 4


def choices(summary: ResultSummary) -> Section | None:
    tally = tally_choices(summary.model_named(summary.best))
    if not tally:
        return None
    facts = [
        ("features kept" if setting == FEATURE else setting, _values_text(list(values)))
        for setting, values in groupby(tally, key=lambda choice: choice.setting)
    ]
    text = []
    if isinstance(summary, EvaluationSummary) and summary.final_settings:
        final = [f"{name} {setting_text(value)}" for name, value in summary.final_settings.items()]
        text.append(f"Refitted on all rows, it has {series(final, limit=12)}.")
    title = f"What {summary.best} chose (and in how many of the {summary.splits.count:,} splits)"
    return Section(title, facts=facts, text=text)


def _values_text(chosen: list[Choice]) -> str:
    """List one setting's values with their counts, or give the range of many numbers."""
    numbers = [choice.value for choice in chosen if isinstance(choice.value, int | float)]
    if len(numbers) == len(chosen) > MOST_NUMBERS_LISTED:
        values = np.repeat(numbers, [choice.splits for choice in chosen])
        low, median, high = map(setting_text, np.percentile(values, [0, 50, 100]).tolist())
        return f"{low} to {high}, median {median}"
    return series((f"{setting_text(each.value)} ({each.splits})" for each in chosen), limit=12)
