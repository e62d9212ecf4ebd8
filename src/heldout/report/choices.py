"""What the fits chose, across the splits."""

from collections import Counter
from typing import Any

import numpy as np

from heldout.errors import series
from heldout.report.page import Section, Summary

MOST_VALUES = 4


def tally_choices(summary: Summary, model: str) -> list[tuple[str, Any, int, float]]:
    fits = next(each["fits"] for each in summary["models"] if each["name"] == model)
    counts = Counter(pair for fit in fits for pair in fit.get("settings", {}).items())
    counts.update(("feature", name) for fit in fits for name in fit.get("features", ()))
    rows = sorted(counts.most_common(), key=lambda row: (row[0][0] == "feature", row[0][0]))
    return [(setting, value, times, times / len(fits)) for (setting, value), times in rows]


def value_text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def choices(summary: Summary) -> Section | None:
    model = summary["best"]
    by_setting: dict[str, list[tuple[Any, int]]] = {}
    for setting, value, times, _ in tally_choices(summary, model):
        by_setting.setdefault(setting, []).append((value, times))
    facts = []
    for setting, chosen in by_setting.items():
        if len(chosen) > MOST_VALUES and all(isinstance(value, int | float) for value, _ in chosen):
            values = np.repeat(*zip(*chosen, strict=True))
            low, middle, high = (value_text(float(x)) for x in np.percentile(values, [0, 50, 100]))
            facts.append((setting, f"{low} to {high}, median {middle}"))
        else:
            listed = (f"{value_text(value)} ({times})" for value, times in chosen)
            facts.append(
                ("features kept" if setting == "feature" else setting, series(listed, limit=12))
            )
    title = f"What {model} chose (and in how many of the {summary['splits']['count']:,} splits)"
    final = [f"{k} {value_text(v)}" for k, v in summary.get("final_settings", {}).items()]
    text = [f"Refitted on all rows, it has {series(final, limit=12)}."] if final else []
    return Section(title, facts=facts, text=text) if facts else None
