"""The slider of the HTML report, over the threshold or the budget, with each step worked out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heldout.analyses.lift import hits_in_words
from heldout.analyses.page import TextTable
from heldout.analyses.set_up import budget_share, class_names, count_places, rows_to_choose_from
from heldout.analyses.summary import ResultSummary
from heldout.analyses.thresholds import ThresholdTable, threshold_text
from heldout.digits import Shown, number, significant, with_interval
from heldout.tasks.metrics.measure import ratio

COUNTS = ("tp", "fn", "fp", "tn")
MARKS = 5
"""The labels on the scale of thresholds."""
PICKED_HERE = "A step that you pick by these counts will do a little less well on new rows."


@dataclass(frozen=True)
class Slider:
    moves: str
    """``threshold`` or ``budget``, which is also the name of the cell that shows it."""
    figure: str
    """The kind of figure that it stands beside."""
    steps: dict[str, list[str]]
    """For each cell of the page, its text at each step of the slider."""
    opening: dict[str, str]
    """The cells before it is moved. They are of the model's own labels, if it gave any."""
    start: int
    scale: dict[int, str]
    """The labels of some steps."""
    hits: str
    """What the rows to catch are, as in ``are "bad"``, or the target whose total is sought."""
    remark: str
    classes: Sequence[str] = ()
    matrix: Sequence[Sequence[str]] = ()
    """The cells of the counts, laid out as the confusion matrix is."""

    @property
    def last(self) -> int:
        return len(self.steps[self.moves]) - 1

    @property
    def table(self) -> TextTable:
        rows = list(zip(*self.steps.values(), strict=True))
        return TextTable(list(self.steps), rows, "r" * len(self.steps))


def slider_of(summary: ResultSummary) -> Slider | None:
    if summary.top is not None and summary.lift is not None:
        return _over_budgets(summary)
    table, positive = summary.tables.threshold, summary.empty_target().positive
    if table is None or positive is None:
        return None
    return _over_thresholds(summary, table, positive)


def _over_budgets(summary: ResultSummary) -> Slider:
    table = summary.lift
    assert table is not None
    assert summary.top is not None
    n_rows = rows_to_choose_from(summary)
    chosen, places = np.round(n_rows * np.array(table.share)), range(len(table.share))
    steps: dict[str, list[str]] = {
        "budget": [budget_share(share) for share in table.share],
        "chosen": _texts(chosen, 0),
        "found": [Shown(f"{share:.0%}", share) for share in table.recall],
        "lift": [with_interval(table.at(k, "lift"), 1) for k in places],
    }
    hits = summary.target
    if summary.bound_task.hits_are_rows:
        hits, caught = hits_in_words(summary), np.round(chosen * table.precision)
        steps["caught"], steps["false_alarms"] = _texts(caught, 0), _texts(chosen - caught, 0)
        steps["precision"] = [with_interval(table.at(k, "precision"), 2) for k in places]
    start = table.share.index(summary.top)
    opening = {name: texts[start] for name, texts in steps.items()}
    remark = f"The counts are for a list of {n_rows:,} rows like these."
    if summary.expected:
        remark += " Unlike the headline, they are not corrected for picking the best model."
    scale = dict(enumerate(steps["budget"]))
    return Slider("budget", "lift", steps, opening, start, scale, hits, remark)


def _over_thresholds(summary: ResultSummary, table: ThresholdTable, positive: int) -> Slider:
    matrix = [["tp", "fn"], ["fp", "tn"]] if positive == 0 else [["tn", "fp"], ["fn", "tp"]]
    counts, thresholds = np.array([table.tp, table.fn, table.fp, table.tn]), table.threshold
    places = count_places(counts if summary.confusion is None else np.array(summary.confusion))
    steps = {"threshold": _distinct_texts(thresholds)}
    steps |= _cells(summary, table, counts, np.array(thresholds), max(places, count_places(counts)))
    if summary.confusion is None:
        start = len(thresholds) // 2
        opening = {name: texts[start] for name, texts in steps.items()}
        opens = "The scores come with no threshold, so the slider opens in their middle."
    else:
        own = dict(zip(np.ravel(matrix), np.ravel(summary.confusion), strict=True))
        own_counts = np.array([[own[name]] for name in COUNTS])
        if summary.threshold is None:
            start = int(np.abs(counts - own_counts).sum(axis=0).argmin())
            value, text = np.nan, "-"
            opens = "The slider opens at the model's own labels, whose threshold is not known."
        else:
            value, text = summary.threshold.value, significant(summary.threshold.value, 4)
            start = int(np.nan_to_num(np.abs(np.subtract(thresholds, value))).argmin())
            opens = f"The slider opens where the model decides: {threshold_text(summary)}."
            if summary.threshold.source == "tuned":
                opens += " The opening counts are at those, and a step applies one to all splits."
        cells = _cells(summary, table, own_counts, np.array([value]), places)
        opening = {"threshold": text} | {name: texts[0] for name, texts in cells.items()}
    marked = np.linspace(0, len(thresholds) - 1, MARKS).round().astype(int).tolist()
    labels = _distinct_texts([thresholds[step] for step in dict.fromkeys(marked)], least_digits=2)
    return Slider(
        moves="threshold",
        figure="threshold",
        steps=steps,
        opening=opening,
        start=start,
        scale=dict(zip(dict.fromkeys(marked), labels, strict=True)),
        hits=hits_in_words(summary),
        remark=f"{opens} {PICKED_HERE}",
        classes=class_names(summary),
        matrix=matrix,
    )


def _cells(
    summary: ResultSummary,
    table: ThresholdTable,
    counts: np.ndarray,
    thresholds: np.ndarray,
    places: int,
) -> dict[str, list[str]]:
    """Format the four rows of ``counts``, and what follows from them."""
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
    in_whole_rows = {"caught": tp, "to_catch": tp + fn, "false_alarms": fp}
    return {
        **{name: _texts(row, places) for name, row in zip(COUNTS, counts, strict=True)},
        **{name: _texts(row, 3) for name, row in metrics.items()},
        **{name: _texts(row, 0) for name, row in in_whole_rows.items()},
    }


def _texts(values: np.ndarray, places: int) -> list[str]:
    return [number(value, places) for value in values.tolist()]


def _distinct_texts(thresholds: Sequence[float], least_digits: int = 4) -> list[str]:
    """Give each threshold so many digits, or as many more as tell it from its neighbours."""
    texts = []
    for k, value in enumerate(thresholds):
        neighbours = [*thresholds[max(0, k - 1) : k], *thresholds[k + 1 : k + 2]]
        for digits in range(least_digits, 13):
            text = significant(value, digits)
            if all(significant(other, digits) != text for other in neighbours):
                break
        texts.append(text)
    return texts
