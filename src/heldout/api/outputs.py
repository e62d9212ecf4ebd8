"""How results are shown, and the two that are only a summary: a diagnosis and a monitoring."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import pandas as pd
from msgspec import Struct
from msgspec.structs import replace

from heldout.analyses.analysis import ESTIMATE, frame_of
from heldout.analyses.checks.findings import Finding
from heldout.analyses.diagnosis.trials import Trial
from heldout.analyses.monitoring.expected import Expected
from heldout.analyses.monitoring.shifts import ColumnShift
from heldout.analyses.segments.finding import Segment
from heldout.analyses.summary import DiagnosisSummary, MonitoringSummary, Summary, draw
from heldout.errors import InputError, check_choice
from heldout.plain_data import as_json
from heldout.report.content import page_of
from heldout.report.markdown import as_markdown
from heldout.report.terminal import as_text
from heldout.run.folder import Destination
from heldout.run.run import save_summary

S = TypeVar("S", DiagnosisSummary, MonitoringSummary)

CURVE_POINT = ["train", *ESTIMATE]
LOSS_PARTS = ["loss", "variance", "bias_and_noise", "bias", "noise"]
NUMBERS = ["size", "unfamiliar", "gaps", "gaps_in_training", "importance", "effect"]


class Outputs(ABC):
    # What draws is imported where it is used, so that nothing else waits for matplotlib.

    @property
    @abstractmethod
    def _summary(self) -> Summary: ...

    @abstractmethod
    def _save(self, destination: Destination) -> None: ...

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as plain data: the same as ``--json`` and ``result.json``."""
        return as_json(self._summary)

    def to_html(self) -> str:
        """Return the report, as one page that needs no other file."""
        from heldout.report.html import as_html

        return as_html(self._summary)

    def to_markdown(self) -> str:
        """Return what the command prints under ``--full`` as Markdown, for a pull request."""
        return as_markdown(page_of(self._summary))

    def plot(self, kind: str, *, ax: Any = None) -> Any:
        """Return one figure of the report as a matplotlib figure, drawn on ``ax`` if given."""
        return draw(kind, self._summary, ax)

    def save(self, path: str | PathLike[str], *, force: bool = False) -> Path:
        """Write a run folder. ``force`` lets it replace a different finished run."""
        self._save(Destination(Path(path), force=force))
        return Path(path)

    def _repr_html_(self) -> str:
        from heldout.report.html import as_iframe

        return as_iframe(self._summary)

    def __repr__(self) -> str:
        return as_text(page_of(self._summary))


class OfSummary(Outputs, Generic[S]):
    def __init__(self, summary: S) -> None:
        self._own_summary: S = summary

    @property
    def findings(self) -> list[Finding]:
        """What the checks found, the most serious first."""
        return list(self._summary.findings)

    @property
    def _summary(self) -> S:
        return self._own_summary

    def _save(self, destination: Destination) -> None:
        save_summary(self._summary, destination)

    def _with_command(self, command: str) -> Self:
        return type(self)(replace(self._summary, command=command))


class Diagnosis(OfSummary[DiagnosisSummary]):
    """Curves, bias and variance, and what they mean. Printing it gives all of its tables."""

    @property
    def verdict(self) -> str:
        """What holds the model back in plain words, with the evidence and what to try.

        It starts with ``Overfitting``, ``Underfitting``, ``Neither`` or ``Cannot tell``. Several
        models have a line each.
        """
        return "\n".join(
            " ".join([each.verdict, *each.evidence, *each.advice]) for each in self._summary.each
        )

    def trials(self) -> pd.DataFrame:
        """Return what each kind of change did to the held-out score, the greatest gain first.

        ``difference`` is the score with the change minus that without it. The intervals and the
        verdicts allow for all that were tried.
        """
        columns = list(Trial.__struct_fields__)
        return self._frame(lambda each: each.trials, columns, ["difference", "lower", "upper"])

    def segments(self) -> pd.DataFrame:
        """Return rules for where the model is weak, as ``Result.table("segments")`` does."""
        return self._frame(
            lambda each: each.segments or [],
            list(Segment.__struct_fields__),
            [*ESTIMATE, "elsewhere"],
        )

    @property
    def p_value(self) -> float:
        """The p-value of the permutation test against chance; of several models, the first's."""
        if self._summary.permutation_test is None:
            raise _not_asked_for("permutations=200")
        return self._summary.permutation_test.p_value

    def learning_curve(self) -> pd.DataFrame:
        """Return the training score and the held-out ``estimate``, by the rows trained on."""
        columns = ["rows", *CURVE_POINT, "note"]
        return self._frame(lambda each: each.learning_curve, columns, CURVE_POINT)

    def complexity_curve(self) -> pd.DataFrame:
        """Return the training score and the held-out ``estimate``, by the value of ``param``.

        It is empty if the model has no known setting.
        """
        columns = ["value", *CURVE_POINT, "note"]
        return self._frame(lambda each: each.complexity_curve, columns, CURVE_POINT)

    def bias_variance(self, *, by: str | None = None) -> pd.DataFrame:
        """Return ``loss = variance + bias_and_noise`` at each value of ``param``.

        The loss is squared for numbers, and zero-one for classes. ``bias`` and ``noise`` are NaN
        where the data cannot separate them. ``by="rows"`` gives the model as it is, by the number
        of rows that it is trained on.
        """
        check_choice("by", by, (None, "rows"))
        columns = ["value", *LOSS_PARTS]
        if by is None:
            return self._frame(lambda each: each.bias_variance, columns, LOSS_PARTS)
        table = self._frame(lambda each: each.by_rows, columns, LOSS_PARTS)
        return table.rename(columns={"value": by})

    def importance(self) -> pd.DataFrame:
        """Return how much worse the held-out score is with each column shuffled."""
        if self._summary.importance is None:
            raise _not_asked_for("importance=True")
        return self._frame(lambda each: each.importance or [], ["column", *ESTIMATE], ESTIMATE)

    def _frame(
        self,
        rows_of: Callable[[DiagnosisSummary], Sequence[Struct]],
        columns: list[str],
        numbers: list[str],
    ) -> pd.DataFrame:
        """Make a table, which for several models begins with ``model``."""
        models = self._summary.each
        table = frame_of([row for each in models for row in rows_of(each)], columns, numbers)
        if self._summary.others:
            table.insert(0, "model", [each.model for each in models for _ in rows_of(each)])
        return table


def _not_asked_for(option: str) -> InputError:
    return InputError(f"This diagnosis was not asked for that. Pass {option} to diagnose.")


class Monitoring(OfSummary[MonitoringSummary]):
    """New rows held against those of training. Printing it gives all of its tables."""

    @property
    def expected(self) -> Expected:
        """The score to expect on these rows: ``estimate``, ``lower`` and ``upper``.

        It cannot see a change in how the target depends on the features. Only labels show that.
        """
        return self._summary.expected

    def shifts(self, *, by: str | None = None) -> pd.DataFrame:
        """Return each column's ``size`` of shift, whether it has ``shifted``, and ``how``.

        The size is the share of the rows that would have to change. ``unfamiliar`` is the share
        with a new category or beyond the range of training. ``effect`` is how far a shift moves the
        mean prediction. With ``by="period"`` it gives the first three for each period.
        """
        check_choice("by", by, (None, "period"))
        if by is None:
            return frame_of(self._summary.shifts, list(ColumnShift.__struct_fields__), NUMBERS)
        rows = [
            (period.period, column, size, column in period.shifted)
            for period in self._summary.periods
            for column, size in period.sizes.items()
        ]
        return pd.DataFrame(rows, columns=["period", "column", "size", "shifted"])
