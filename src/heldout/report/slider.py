"""The threshold slider of the HTML report, with all that it can show worked out beforehand."""

from dataclasses import dataclass
from math import isnan

import numpy as np

from heldout.report.wording import class_names
from heldout.summary.result import EvaluationSummary, ResultSummary
from heldout.summary.tables import ThresholdTable


@dataclass(frozen=True)
class Slider:
    cells: dict[str, list[str]]
    """For each cell of the page, its text at each step of the slider."""
    start: int
    positive: str
    negative: str


def slider_of(summary: ResultSummary) -> Slider | None:
    table, positive = summary.tables.threshold, summary.empty_target().positive
    if table is None or positive is None:
        return None
    distance = np.abs(np.array(table.threshold) - _first_threshold(summary, table, positive))
    names = class_names(summary)
    return Slider(_cells(table), int(np.nanargmin(distance)), names[positive], names[1 - positive])


def _first_threshold(summary: ResultSummary, table: ThresholdTable, positive: int) -> float:
    """The threshold that the model uses, as far as the summary says."""
    if isinstance(summary, EvaluationSummary):
        tuned = summary.final_settings.get("threshold")
        if isinstance(tuned, int | float):
            return tuned
    if not table.of_probabilities:
        return table.threshold[len(table.threshold) // 2]
    if summary.costs is None:
        return 0.5
    # The probability at which both predictions have the same expected cost.
    negative, costs = 1 - positive, summary.costs
    false_alarm = costs[negative][positive] - costs[negative][negative]
    miss = costs[positive][negative] - costs[positive][positive]
    return false_alarm / ((false_alarm + miss) or 1)


def _cells(table: ThresholdTable) -> dict[str, list[str]]:
    counts = {"tp": table.tp, "fn": table.fn, "fp": table.fp, "tn": table.tn}
    metrics = {
        "sensitivity": table.sensitivity,
        "specificity": table.specificity,
        "precision": table.precision,
        "cost": table.cost,
        "net_benefit": table.net_benefit,
    }
    all_counts = np.array(list(counts.values()))
    count_format = ",.0f" if np.abs(all_counts - all_counts.round()).max() < 1e-6 else ",.1f"
    cells = {"threshold": _texts(table.threshold, ".4g")}
    cells |= {name: _texts(column, count_format) for name, column in counts.items()}
    cells |= {name: _texts(column, ".3f") for name, column in metrics.items() if column is not None}
    return cells


def _texts(column: list[float], number_format: str) -> list[str]:
    return ["-" if isnan(value) else format(value, number_format) for value in column]
