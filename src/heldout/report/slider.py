"""The threshold slider of the HTML report, with all that it can show worked out beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heldout.analyses.page import TextTable
from heldout.analyses.set_up import class_names, count_places
from heldout.analyses.summary import ResultSummary
from heldout.analyses.thresholds import ThresholdTable, threshold_text
from heldout.digits import number, significant
from heldout.tasks.metrics.measure import ratio

COUNTS = ("tp", "fn", "fp", "tn")


@dataclass(frozen=True)
class Slider:
    steps: dict[str, list[str]]
    """For each cell of the page, its text at each step of the slider."""
    opening: dict[str, str]
    """The cells before it is moved. They are of the model's own labels, if it gave any."""
    start: int
    classes: list[str]
    positive: str
    matrix: list[list[str]]
    """The cells of the counts, laid out as the confusion matrix is."""
    in_use: str
    """What the opening counts are of."""

    @property
    def table(self) -> TextTable:
        rows = list(zip(*self.steps.values(), strict=True))
        return TextTable(list(self.steps), rows, "r" * len(self.steps))


def slider_of(summary: ResultSummary) -> Slider | None:
    table, positive = summary.tables.threshold, summary.empty_target().positive
    if table is None or positive is None:
        return None
    matrix = [["tp", "fn"], ["fp", "tn"]] if positive == 0 else [["tn", "fp"], ["fn", "tp"]]
    counts = np.array([table.tp, table.fn, table.fp, table.tn])
    names, thresholds = class_names(summary), np.array(table.threshold)
    places = count_places(counts if summary.confusion is None else np.array(summary.confusion))
    steps = {"threshold": _distinct_texts(table.threshold)}
    steps |= _cells(summary, table, counts, thresholds, max(places, count_places(counts)))
    if summary.confusion is None:
        start = len(thresholds) // 2
        opening = {name: texts[start] for name, texts in steps.items()}
        in_use = "The scores come with no threshold, so the slider opens in their middle."
        return Slider(steps, opening, start, names, names[positive], matrix, in_use)

    own = dict(zip(np.ravel(matrix), np.ravel(summary.confusion), strict=True))
    own_counts = np.array([[own[name]] for name in COUNTS])
    if summary.threshold is None:
        start = int(np.abs(counts - own_counts).sum(axis=0).argmin())
        value, text = np.nan, "-"
        in_use = "The slider opens at the model's own labels, whose threshold is not known."
    else:
        value = summary.threshold.value
        start, text = int(np.nan_to_num(np.abs(thresholds - value)).argmin()), significant(value, 4)
        in_use = f"The slider opens where the model decides: {threshold_text(summary)}."
        if summary.threshold.source == "tuned":
            in_use += " The opening counts are at those, and a step applies one to all splits."
    cells = _cells(summary, table, own_counts, np.array([value]), places)
    opening = {"threshold": text} | {name: texts[0] for name, texts in cells.items()}
    return Slider(steps, opening, start, names, names[positive], matrix, in_use)


def _cells(
    summary: ResultSummary,
    table: ThresholdTable,
    counts: np.ndarray,
    thresholds: np.ndarray,
    places: int,
) -> dict[str, list[str]]:
    """Format the four rows of ``counts``, and the metrics that follow from them."""
    tp, fn, fp, tn = counts
    total = counts.sum(axis=0)
    metrics = {
        "sensitivity": ratio(tp, tp + fn),
        "specificity": ratio(tn, tn + fp),
        "precision": ratio(tp, tp + fp),
    }
    if summary.costs is not None:
        positive_first = 1 if summary.empty_target().positive == 0 else -1
        costs = np.array(summary.costs)[::positive_first, ::positive_first].ravel()
        metrics["cost"] = ratio(costs @ counts, total)
    if table.of_probabilities:
        metrics["net_benefit"] = ratio(tp - fp * ratio(thresholds, 1 - thresholds), total)
    cells = {name: _texts(row, places) for name, row in zip(COUNTS, counts, strict=True)}
    return cells | {name: _texts(row, 3) for name, row in metrics.items()}


def _texts(values: np.ndarray, places: int) -> list[str]:
    return [number(value, places) for value in values.tolist()]


def _distinct_texts(thresholds: Sequence[float]) -> list[str]:
    """Give each threshold four digits, or as many more as tell it from its neighbours."""
    texts = []
    for k, value in enumerate(thresholds):
        neighbours = [*thresholds[max(0, k - 1) : k], *thresholds[k + 1 : k + 2]]
        for digits in range(4, 13):
            text = significant(value, digits)
            if all(significant(other, digits) != text for other in neighbours):
                break
        texts.append(text)
    return texts
