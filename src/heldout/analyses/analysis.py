"""What an analysis consists of, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import astuple

from heldout.analyses.page import Section
from heldout.analyses.set_up import SetUp, Verb
from heldout.data.subgroups import RowNames
from heldout.errors import InputError, quote
from heldout.inference.scoreboard import Scoreboard
from heldout.plain_data import as_json
from heldout.series.history import History
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.ranges import Conformal
from heldout.tasks.target import Needs

if TYPE_CHECKING:
    from heldout.analyses.summary import Explanation, ResultSummary

WHAT_CHANGED, WHAT_NEXT = "What has changed?", "What next?"
WHY_NOT_BETTER = "Why is it not better?"
HOW_GOOD = "How good is it?"
WHY = "Why these predictions?"
WHERE_IT_FAILS = "Where does it fail?"
THE_LINE = "Where to draw the line?"
TRUST = "Can it be trusted?"
DATA_AND_METHODS = "Data and methods"
QUESTIONS = (
    *(WHAT_CHANGED, WHAT_NEXT, WHY_NOT_BETTER),
    *(HOW_GOOD, WHY, WHERE_IT_FAILS, THE_LINE, TRUST, DATA_AND_METHODS),
)
"""The reader's questions, in the order in which a report answers them."""

EVALUATIONS: tuple[Verb, ...] = ("evaluate", "tree")
RESULTS: tuple[Verb, ...] = (*EVALUATIONS, "score", "test")
ESTIMATE = ["estimate", "lower", "upper"]
NO_MODEL = "This result judges predictions made elsewhere, and holds no model."


@dataclass(frozen=True, eq=False)
class Subject:
    """The held-out predictions that are analysed, and what else the run knows of them."""

    board: Scoreboard
    row_names: RowNames
    threshold: float | None = None
    """That of the final model, if one was given or tuned."""
    parameters: int | None = None
    """Those that a regression on all features would have."""
    history: History | None = None
    """Of a forecast; in a test, with the test rows."""
    conformal: Conformal | None = None
    """In a test, that of the run."""
    ahead: Callable[[], Cases | None] | None = None
    """Gives the forecasts of the next steps, if the model can make them by itself."""
    frozen: Sequence[str] = ()
    """The models that were fitted elsewhere."""


@dataclass(frozen=True, eq=False)
class Asked:
    """A call of ``Result.table``."""

    summary: ResultSummary
    kind: str
    model: str
    board: Callable[[], Scoreboard]
    """Gives that of the splits which the model was fitted on."""
    row_names: Callable[[], RowNames]
    how_to_refit: str

    def refusal(self, why: str) -> InputError:
        return InputError(f"There is no table {quote(self.kind)} for {quote(self.model)}: {why}.")


class Columns(Struct, frozen=True, omit_defaults=True):
    """A table with one list for each column, and None for a column that does not apply."""

    def __post_init__(self) -> None:
        lengths = {len(column) for column in astuple(self) if column is not None}
        if len(lengths) > 1:
            raise ValueError("The columns of a table differ in length")
        if lengths == {0}:
            raise ValueError("A table has no rows")


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    """How to read it."""
    draw: Callable[[Any, Any], Any]
    """From a summary, and axes or None, to the axes that it has drawn on."""
    has_data: Callable[[Any], Any] = bool
    table: str | None = None
    """The table that it shows, if that can say why a model has none."""
    overlays: bool = False
    """Whether it draws the model as one blue line, so that several can share its axes."""


@dataclass(frozen=True)
class Analysis:
    """All that the rest of heldout knows of one analysis. Each is listed in ``summary.py``."""

    question: str
    sections: Callable[[Any], Iterable[Section | None]]
    """From a summary to its part of the whole report."""
    compute: Callable[[Subject], dict[str, Any]] = lambda _: {}
    """Gives its keys of the summary. Any that take rows or models come from the verb."""
    figures: Mapping[str, Plot] = field(default_factory=dict)
    tables: Mapping[str, Callable[[Asked], pd.DataFrame]] = field(default_factory=dict)
    verbs: tuple[Verb, ...] = RESULTS
    only_for: str | None = None
    """If it suits only some tasks, the name by which those list it."""
    of_any_model: bool = False
    """Whether ``Result.plot`` computes it again for a model that was not chosen."""

    def keys(self, subject: Subject) -> dict[str, Any]:
        """Return what it computes, and under ``tables`` any two-class tables that this lacks."""
        keys, board = self.compute(subject), subject.board
        kept = keys.setdefault("tables", {})
        for kind, table in self.tables.items():
            if not isinstance(table, TwoClassTable) or kind in kept:
                continue
            if not table.why_not(board, board.best):
                kept[kind] = table.make(board, board.best)
        return keys


@dataclass(frozen=True)
class TwoClassTable:
    """A table that the summary keeps under ``tables``, and that any model can be asked for."""

    make: Callable[[Scoreboard, str], Any]
    needs: Needs

    def why_not(self, board: Scoreboard, model: str) -> str | None:
        target = board.cases(model).target
        if target.positive is None or np.ptp(target.values) == 0:
            return "it needs rows of exactly two classes"
        return board.study.outcomes[model].held_out.lacking(self.needs)

    def __call__(self, asked: Asked) -> pd.DataFrame:
        model, summary = asked.model, asked.summary
        table = getattr(summary.tables, asked.kind) if model == summary.best else None
        if table is None:
            board = asked.board()
            if reason := self.why_not(board, model):
                raise asked.refusal(reason)
            table = self.make(board, model)
        return pd.DataFrame(msgspec.to_builtins(table))


@dataclass(frozen=True)
class ExplanationTable:
    """A table of what the chosen model has learned."""

    part: str
    """The field of the explanation that ``make`` is given, beside the summary."""
    make: Callable[[Any, ResultSummary], pd.DataFrame]
    why_absent: str

    def __call__(self, asked: Asked) -> pd.DataFrame:
        summary, table_name = asked.summary, f"the table {quote(asked.kind)}"
        explanation = explanation_for(summary, table_name, asked.how_to_refit)
        if asked.model != summary.best:
            raise InputError(
                f"Only the chosen model, {quote(summary.best)}, has {table_name}. For that of "
                f"{quote(asked.model)}, evaluate it alone."
            )
        if not (part := getattr(explanation, self.part)):
            raise asked.refusal(explanation.absent.get(asked.kind, self.why_absent))
        return self.make(part, summary)


def explanation_for(summary: SetUp, wanted: str, how_to_refit: str) -> Explanation:
    """Return what a run found out about its model, or raise with the reason that it has none."""
    if summary.kind not in EVALUATIONS:
        raise InputError(NO_MODEL)
    if (explanation := explanation_in(summary)) is None:
        raise InputError(
            f"This run was made by an earlier version, which did not keep what {wanted} needs; "
            f"{how_to_refit}"
        )
    return explanation


def frame_of(rows: Sequence[Struct], columns: list[str], numbers: list[str]) -> pd.DataFrame:
    """Make a frame of some columns of the rows. ``numbers`` are floats, even if all undefined."""
    return pd.DataFrame(as_json(rows), columns=columns).astype(dict.fromkeys(numbers, float))


def explanation_in(summary: SetUp) -> Explanation | None:
    """Only an evaluation has one."""
    return getattr(summary, "explanation", None)
