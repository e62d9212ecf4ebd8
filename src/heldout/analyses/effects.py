"""Partial dependence (Friedman, 2001): the mean prediction with one column set to each value.

For a text, the values are its telling words. They go with the prediction, and move it when they are
added to a text.

The values are those of real rows, so that a user's own model is given nothing that it has not seen.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct
from scipy import sparse

from heldout.analyses.analysis import (
    EVALUATIONS,
    WHY,
    Analysis,
    ExplanationTable,
    Plot,
    explanation_in,
)
from heldout.analyses.page import Section
from heldout.analyses.set_up import class_in_words, class_names
from heldout.data.cells import column_kinds, comparable, rare_levels
from heldout.data.column import FEWEST_ROWS, ColumnKind
from heldout.data.dataset import Dataset
from heldout.data.features import Features, as_frame, column_names, take_rows
from heldout.data.text import count_terms
from heldout.digits import significant
from heldout.drawing import (
    BLUE,
    COLOURS,
    ORANGE,
    InPanels,
    canvas,
    label,
    legend,
    name_ticks,
    plain_numbers,
)
from heldout.model.model import Model
from heldout.model.recombination import Recombiner, features_for, one_each
from heldout.tasks.target import spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import EvaluationSummary, ResultSummary, Summary

QUANTILES = (0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98)
MOST_VALUES = 12
MOST_LEVELS_TRIED, ROWS_TO_SCREEN = 400, 20
GAPS_FROM = 0.02
"""The share of missing cells from which a gap is one of the values."""
CANDIDATES, TELLING = 80, 24
TEXTS_TO_ADD_TO = 20

TURN = 0.25
"""A curve turns if it goes back by this share of its whole range."""
WORDS_ON_A_SIDE, CLASSES_WITH_WORDS = 8, 8

MOST_PANELS, MOST_CLASSES = 6, 5
PANEL_HEIGHT = 2.9


class Effect(Struct, frozen=True):
    """The mean prediction with one column set to each of some values, or a word added to a text."""

    column: str
    kind: ColumnKind
    values: list[float | str | None]
    """Numbers in ascending order, or else text. None, for a gap, comes last."""
    predictions: list[list[float]]
    """For each value one number, or with more than two classes one for each."""

    def __post_init__(self) -> None:
        if not 0 < len(self.values) == len(self.predictions):
            raise ValueError("An effect must have a prediction for each value")


def effects_of(
    model: Model, data: Dataset, columns: list[str], pool: np.ndarray, background: np.ndarray
) -> list[Effect]:
    """Return the effects of those columns that have any, with values from the rows of ``pool``."""
    names, typed = column_names(data.X), take_rows(data.X, pool)
    table = features_for(model, data.take(np.concatenate([pool, background])))
    rows = np.arange(len(pool), table.shape[0])
    recombiner, effects = Recombiner(model, [table], data.target), []
    for name in columns:
        j = names.index(name)
        cells = _column(typed, j)
        kind = column_kinds(cells.to_frame(name)).get(name)
        rare = rare_levels(_column(data.X, j), data.roles.groups) if kind == "category" else set()
        if kind == "text":
            effects += word_effects(recombiner, table, j, name, rows)
        elif kind is not None and len(donors := _rows_with_values(cells, kind, rare)):
            if len(donors) > MOST_VALUES + 1:
                rough = _means(recombiner, j, rows[:ROWS_TO_SCREEN], donors)
                donors = donors[_commonest_and_extreme(rough, cells.iloc[donors].isna().to_numpy())]
            means = _means(recombiner, j, rows, donors)
            values = [shown_value(value, kind) for value in cells.iloc[donors]]
            effects.append(Effect(name, kind, values, means.tolist()))
    return [each for each in effects if np.ptp(each.predictions, axis=0).any()]


def _means(recombiner: Recombiner, column: int, rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """Return donors by outputs: the mean over the rows, with the donor's cell in this column."""
    swaps = np.tile(rows, len(donors)), np.repeat(donors, len(rows))
    predicted = recombiner.predict(*swaps, one_each([column], recombiner.width))
    outputs = recombiner.target.task.outputs(predicted)
    return outputs.reshape(len(donors), len(rows), -1).mean(axis=1)


def _commonest_and_extreme(means: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
    """Pick, of levels with the commonest first, the highest and lowest, any gap, and the first."""
    curve = means[:, np.ptp(means, axis=0).argmax()]
    wanted = dict.fromkeys(
        [curve.argmax(), curve.argmin(), *np.flatnonzero(is_gap), *range(MOST_VALUES)]
    )
    return np.sort(list(wanted)[: MOST_VALUES + is_gap.sum()])


def shown_value(value: Any, kind: ColumnKind | None) -> float | str | None:
    """Return a cell as a number, as text, or as None for a gap."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if kind == "number" and not hasattr(value, "total_seconds"):
        return float(value) if np.isfinite(float(value)) else None
    return spelling(value).removesuffix(" 00:00:00")


def _column(X: Features, position: int) -> pd.Series:
    if sparse.issparse(X):
        return pd.Series(X[:, [position]].toarray().ravel())
    return as_frame(X).iloc[:, position]


def _rows_with_values(cells: pd.Series, kind: ColumnKind, rare: set[str]) -> np.ndarray:
    """Return a row for each of some quantiles, or of the commonest levels; and one for a gap."""
    values = comparable(cells, kind)
    is_gap = np.asarray(pd.isna(values))
    known = np.flatnonzero(~is_gap & ~pd.Index(values).isin(rare))
    codes = values.codes if isinstance(values, pd.Categorical) else values
    distinct, first, counts = np.unique(codes[known], return_index=True, return_counts=True)
    if isinstance(values, pd.Categorical):
        first = first[np.argsort(-counts, kind="stable")[:MOST_LEVELS_TRIED]]
    elif len(distinct) > MOST_VALUES:
        places = np.searchsorted(np.cumsum(counts), np.multiply(QUANTILES, len(known)))
        if np.ptp(places) == 0:  # nearly all rows have one value
            places = np.multiply([*QUANTILES, 0], len(distinct)).astype(int)
        first = first[np.unique(places)]
    gaps = np.flatnonzero(is_gap)[: int(is_gap.mean() >= GAPS_FROM)]
    return np.array([*known[first], *gaps] if len(known) else [], dtype=int)


def word_effects(
    recombiner: Recombiner, table: Features, position: int, name: str, background: np.ndarray
) -> list[Effect]:
    """Return the effect of one text column, or none if no word is in several of its cells.

    Words that go with the predictions for the table's rows are tried. Each prediction of the effect
    is the mean one of the background, plus what the word adds.
    """
    target, cells = recombiner.target, as_frame(table).iloc[:, position]
    as_they_are = target.task.outputs(recombiner.as_they_are(np.arange(len(cells))))
    texts = count_terms(cells, FEWEST_ROWS)
    if not texts.counts.shape[1]:
        return []
    present = (texts.counts > 0).astype(float)
    n_texts = np.asarray(present.sum(axis=0)).ravel()
    spread = np.sqrt(n_texts * (1 - n_texts / (len(cells) + 1)))
    association = present.T @ (as_they_are - as_they_are.mean(axis=0)) / spread[:, None]
    tried = _candidates(texts.terms.to_numpy(), association)
    words = texts.terms[tried].tolist()

    rows = background[:TEXTS_TO_ADD_TO]
    longer = take_rows(table, np.tile(rows, len(words)))
    own = cells.iloc[rows].astype(object).fillna("")
    new_cells = [f"{text} {word}" for word in words for text in own]
    if isinstance(longer, np.ndarray):
        longer[:, position] = new_cells
    else:
        longer.isetitem(position, new_cells)
    with_words = target.task.outputs(recombiner.model.predict(longer, target))
    added = (with_words.reshape(len(words), len(rows), -1) - as_they_are[rows]).mean(axis=1)
    telling = _strongest(added * np.abs(association[tried]), TELLING)
    telling = sorted(telling, key=lambda k: -added[k].max())
    predictions = as_they_are[background].mean(axis=0) + added[telling]
    return [Effect(name, "text", [words[k] for k in telling], predictions.tolist())]


def _candidates(terms: np.ndarray, association: np.ndarray) -> list[int]:
    """Return the strongest terms, but no pair that one of its own words would stand for."""
    strongest = _strongest(association, 3 * CANDIDATES)
    side = {terms[k]: (association[k].argmax(), association[k].max() > 0) for k in strongest}
    distinct = [
        k
        for k, term in zip(strongest, side, strict=True)
        if " " not in term or all(side.get(word) != side[term] for word in term.split())
    ]
    return distinct[:CANDIDATES]


def _strongest(values: np.ndarray, n_kept: int) -> list[int]:
    """Take in turn the highest row for each class; or of one output, the highest and the lowest."""
    sides = np.hstack([values, -values]) if values.shape[1] == 1 else values
    in_turn = np.argsort(-sides, axis=0, kind="stable")[:n_kept].ravel()
    return list(dict.fromkeys(in_turn.tolist()))[:n_kept]


def effects_in(summary: Summary, *, of_text: bool) -> list[Effect]:
    explanation = explanation_in(summary)
    effects = explanation.effects if explanation else []
    return [effect for effect in effects if (effect.kind == "text") == of_text]


def output_name(summary: Summary) -> str:
    """Name the number that effects are of, such as ``probability of bad``."""
    explanation = explanation_in(summary)
    if explanation is None or explanation.output == "value":
        return summary.bound_task.prediction_in_words
    noun = "share predicted as" if explanation.output == "decision" else f"{explanation.output} of"
    if summary.pos_label is None:
        return f"{noun} each class"
    return f"{noun} {class_in_words(summary, summary.pos_label)}"


def needed_columns(summary: Summary) -> set[str]:
    explanation = explanation_in(summary)
    return explanation.drivers.needed if explanation and explanation.drivers else set()


def directions(summary: Summary) -> dict[str, str]:
    """Say which way each column moves the prediction, if the model clearly needs that column.

    The effect of any other is mostly noise, and its direction would be taken for a finding.
    """
    explanation = explanation_in(summary)
    if explanation is None or explanation.drivers is None:
        return {}
    needed = {row.column for row in explanation.drivers.importance if row.lower > 0}
    effects = (effect for effect in explanation.effects if effect.column in needed)
    return {effect.column: direction(effect, summary) for effect in effects}


def value_text(value: float | str | None) -> str:
    if value is None:
        return "(missing)"
    return value if isinstance(value, str) else significant(value, 4)


def direction(effect: Effect, summary: Summary) -> str:
    """Say in a few words which way a column moves the prediction, or the class that moves most."""
    if effect.kind == "text":
        return "by its words"
    output = np.ptp(effect.predictions, axis=0).argmax()
    curve, names = np.array(effect.predictions)[:, output], list(map(value_text, effect.values))
    subject = f"{class_names(summary)[output]}: " if len(effect.predictions[0]) > 1 else ""
    if effect.kind not in ("number", "date"):
        return f"{subject}highest for {names[curve.argmax()]}"
    known = curve[[value is not None for value in effect.values]]
    if np.ptp(known) < np.ptp(curve) / 2:
        return f"{subject}{'higher' if curve[-1] > known.mean() else 'lower'} where it is missing"
    up = (known - np.minimum.accumulate(known)).max() > TURN * np.ptp(known)
    down = (np.maximum.accumulate(known) - known).max() > TURN * np.ptp(known)
    if not (up and down):
        return f"{subject}{'rises' if up else 'falls'} with it"
    if effect.kind == "date":  # a few dates cannot show a weekday's effect, or a season's
        return f"{subject}varies with it"
    peak, dip = known.max() - known[[0, -1]].max(), known[[0, -1]].min() - known.min()
    if min(peak, dip) > TURN * np.ptp(known) or max(peak, dip) < TURN * np.ptp(known):
        return f"{subject}goes up and down"
    if peak > dip:
        return f"{subject}highest near {names[known.argmax()]}"
    return f"{subject}lowest near {names[known.argmin()]}"


def word_changes(effect: Effect, summary: Summary) -> np.ndarray:
    """Return words by outputs: what adding each word to a text adds to the prediction."""
    explanation = explanation_in(summary)
    assert explanation is not None
    return np.array(effect.predictions) - explanation.typical


def _table(effects: list[Effect], summary: ResultSummary) -> pd.DataFrame:
    classes = summary.bound_task.output_labels
    rows = [
        (effect.column, value, prediction, label)
        for effect in effects
        for k, label in enumerate(classes)
        for value, prediction in zip(effect.values, np.array(effect.predictions)[:, k], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["column", "value", "prediction", "class"])
    return table if len(classes) > 1 else table.drop(columns="class")


def telling_words(summary: Summary) -> Iterator[Section]:
    texts, needed = effects_in(summary, of_text=True), needed_columns(summary)
    for place, effect in enumerate(texts):
        if effect.column not in needed:
            continue
        changes = word_changes(effect, summary)
        if changes.shape[1] == 1:
            sides = {"raise it": changes[:, 0], "lower it": -changes[:, 0]}
        else:
            own = changes * (changes == changes.max(axis=1, keepdims=True))
            sides = dict(zip(class_names(summary), own.T, strict=True))
        facts = []
        for name, gains in sides.items():
            strongest = [k for k in gains.argsort()[::-1][:WORDS_ON_A_SIDE] if gains[k] > 0]
            if strongest:
                facts.append((name, ", ".join(str(effect.values[k]) for k in strongest)))
        title = f"Words in {effect.column} that move the {output_name(summary)}"
        yield Section(
            title, facts=facts[:CLASSES_WITH_WORDS], figures=["words"] if place == 0 else []
        )


def _draw_words(summary: EvaluationSummary, ax: Any) -> Any:
    effect = effects_in(summary, of_text=True)[0]
    changes, names = word_changes(effect, summary), [label(word, 16) for word in effect.values]
    if changes.shape[1] > 1:
        classes = [class_names(summary)[k] for k in changes.argmax(axis=1)]
        names = [f"{word} ({label(each, 10)})" for word, each in zip(names, classes, strict=True)]
    gains = changes.max(axis=1)
    ax = canvas(ax, f"change in {label(output_name(summary), 22)}", height=0.9 + 0.23 * len(names))
    ax.barh(np.arange(len(names)), gains, color=np.where(gains > 0, BLUE, ORANGE))
    ax.set_yticks(np.arange(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.locator_params("x", nbins=4)
    plain_numbers(ax.xaxis)
    return ax


def _draw_effect(summary: EvaluationSummary, effect: Effect, ax: Any) -> Any:
    """Draw a curve over numbers or dates, with a dashed line for a gap; or a dot for each level.

    All panels have the same scale, and of many classes those that move most.
    """
    shown, predictions = _drawn_effects(summary), np.array(effect.predictions)
    movement = sum(np.ptp(each.predictions, axis=0) for each in shown)
    outputs = sorted(np.argsort(-movement, kind="stable")[:MOST_CLASSES].tolist())
    has_classes = predictions.shape[1] > 1
    height = PANEL_HEIGHT + 0.6 * has_classes + 0.5 * (effect.kind != "number")
    ax = canvas(ax, label(effect.column, 34), label(output_name(summary), 26), height=height)

    values, is_ordered = effect.values, effect.kind in ("number", "date")
    n_known = len(values) - (is_ordered and values[-1] is None)
    is_numeric = all(isinstance(value, float) for value in values[:n_known])
    x = np.array(values[:n_known]) if is_numeric else np.arange(n_known)
    for k, colour in zip(outputs, COLOURS, strict=False):
        name = f" {label(class_names(summary)[k], 16)}" if has_classes else None
        style = "o-" if is_ordered else "o"
        ax.plot(x, predictions[:n_known, k], style, ms=4, c=colour, label=name)
        if n_known < len(values):
            ax.axhline(predictions[-1, k], color=colour, ls="--", lw=1)
    if is_numeric:
        ax.locator_params("x", nbins=4)
        plain_numbers(ax.xaxis)
    else:
        step = 2 if is_ordered else 1
        name_ticks(ax, x[::step], [label(value_text(each), 12) for each in values[:n_known:step]])
        ax.set_xlim(-0.5, n_known - 0.5)

    heights = np.concatenate([np.ravel(each.predictions) for each in shown])
    margin = 0.08 * np.ptp(heights)
    ax.set_ylim(heights.min() - margin, heights.max() + margin)
    ax.locator_params("y", nbins=4)
    plain_numbers(ax.yaxis)
    if has_classes:
        legend(ax)
    return ax


def _drawn_effects(summary: EvaluationSummary) -> list[Effect]:
    """Return those of the columns that the model needs or, if it needs none, the likeliest."""
    effects, needed = effects_in(summary, of_text=False), needed_columns(summary)
    return ([each for each in effects if each.column in needed] or effects)[:MOST_PANELS]


EFFECTS = Analysis(
    WHY,
    telling_words,
    figures={
        "effects": Plot(
            "Effects",
            "The mean prediction when one column is set to each value and the others are left as "
            "they are; a dashed line is for a missing value.",
            InPanels(_drawn_effects, _draw_effect),
            partial(effects_in, of_text=False),
            table="effects",
        ),
        "words": Plot(
            "Words that matter",
            "How far the prediction moves, on average, when the word is added to a text.",
            _draw_words,
            partial(effects_in, of_text=True),
            table="effects",
        ),
    },
    tables={"effects": ExplanationTable("effects", _table, "no column moves its predictions")},
    verbs=EVALUATIONS,
)
