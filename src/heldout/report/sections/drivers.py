"""The sections that say which columns and words a model goes by."""

from collections.abc import Iterator
from itertools import chain

from heldout.digits import decimals, number, span, with_interval
from heldout.errors import count, series
from heldout.report.drivers import (
    direction,
    effects_in,
    explanation_in,
    importances_in,
    output_name,
    ranked_drivers,
    score_lost,
    word_changes,
)
from heldout.report.page import Section, TextTable
from heldout.report.wording import class_names, interval_heading
from heldout.summary.diagnosis import DiagnosisSummary
from heldout.summary.format import Summary
from heldout.summary.result import ResultSummary

ON_A_SCREEN, IN_A_REPORT = 5, 15
CLUSTERS_ON_A_SCREEN, MOST_WORDS, MOST_CLASSES = 2, 8, 8
NOT_CAUSES = "This describes the model, not causes."


def drivers(summary: ResultSummary | DiagnosisSummary, *, whole: bool) -> Section | None:
    """List the columns by the score that is lost when each is shuffled."""
    alone, together = importances_in(summary)
    explanation = explanation_in(summary)
    model = summary.model if isinstance(summary, DiagnosisSummary) else summary.best
    title = f"What drives {model}"
    if not alone:
        reason = explanation and explanation.absent.get("importance")
        return Section(title, text=[f"This could not be measured. {reason}."]) if reason else None
    used = [row for row in chain(*ranked_drivers(summary)) if (row.lower, row.upper) != (0, 0)]
    if not used:
        return Section(title, text=["No column: shuffling changes none of its predictions."])
    shown, places = used[: IN_A_REPORT if whole else ON_A_SCREEN], decimals(used[0])
    header = ["column", score_lost(summary), interval_heading(summary)]
    rows = [[row.column, number(row.estimate, places), span(row, places)] for row in shown]
    if explanation is not None and explanation.effects:
        directions = {effect.column: direction(effect, summary) for effect in explanation.effects}
        header.append(output_name(summary))
        rows = [[*row, directions.get(row[0], "")] for row in rows]
    text = [
        f"{series(cluster.columns, limit=5)} carry similar information. Shuffled together, they "
        f"cost {with_interval(cluster, places)}."
        for cluster in together[: None if whole else CLUSTERS_ON_A_SCREEN]
        if (cluster.lower, cluster.upper) != (0, 0) and (whole or cluster.lower > 0)
    ]
    text.append(" ".join(_remarks(summary, len(alone))))
    table = TextTable(header, rows, "lrrl"[: len(header)])
    return Section(title, table, text, figures=["importance", "effects"])


def telling_words(summary: Summary) -> Iterator[Section]:
    for place, effect in enumerate(effects_in(summary, of_text=True)):
        changes = word_changes(effect, summary)
        if changes.shape[1] == 1:
            sides = {"raise it": changes[:, 0], "lower it": -changes[:, 0]}
        else:
            own = changes * (changes == changes.max(axis=1, keepdims=True))
            sides = dict(zip(class_names(summary), own.T, strict=True))
        facts = []
        for name, gains in sides.items():
            strongest = [k for k in gains.argsort()[::-1][:MOST_WORDS] if gains[k] > 0]
            if strongest:
                facts.append((name, ", ".join(str(effect.values[k]) for k in strongest)))
        title = f"Words in {effect.column} that move the {output_name(summary)}"
        yield Section(title, facts=facts[:MOST_CLASSES], figures=["words"] if place == 0 else [])


def _remarks(summary: Summary, n_shuffled: int) -> Iterator[str]:
    yield "Each column was shuffled among held-out rows."
    if n_shuffled < summary.features:
        yield (
            f"Of {count(summary.features, 'column')}, only the {n_shuffled:,} most "
            "associated with the predictions were tried."
        )
    yield NOT_CAUSES
