"""What ``evaluate`` and ``score`` return, and ``load`` reads back."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, cast

import pandas as pd

from heldout.analysis.inference.comparison import with_margin
from heldout.analysis.inference.statistic import held_out_cases
from heldout.analysis.scoreboard import Judging, Scoreboard, Selected
from heldout.analysis.tables.catalogue import TABLES, why_no_table
from heldout.checks.finding import Finding, read_findings
from heldout.dataset.profile import Profile
from heldout.errors import InputError, check_choice, quote, unknown
from heldout.metrics.catalogue import MEASURES, find_measure
from heldout.metrics.confusion import confusion_matrix
from heldout.metrics.custom import Metric
from heldout.predictions import Study
from heldout.report.choices import tally_choices
from heldout.results.diagnosis import Diagnosis
from heldout.results.outputs import Outputs
from heldout.storage.held_out import RowNames, prediction_frame, read_predictions, write_predictions
from heldout.storage.model import read_model, write_model
from heldout.storage.summary import clear, read_summary, write_report, write_summary
from heldout.storage.training import read_profile, write_profile

SCORE_COLUMNS = ["model", "metric", "estimate", "lower", "upper", "train", "method", "note"]
COMPARISON_COLUMNS = ["model", "against", "difference", "lower", "upper", "p_value", "verdict"]
NUMBERS = ("estimate", "lower", "upper", "train", "difference", "p_value")


class Result(Outputs):
    """Scores with intervals, the held-out predictions behind them, and the chosen model.

    Get one from ``evaluate``, ``score`` or ``load``. Printing it gives the command's summary.
    """

    def __init__(
        self,
        summary: Mapping[str, Any],
        study: Study,
        names: RowNames,
        model: Any = None,
        training: Profile | None = None,
        metric: Metric | None = None,
    ) -> None:
        self._summary = summary
        self._rows = study, names
        self._model, self._training, self._metric = model, training, metric

    @property
    def best(self) -> str:
        """The name of the chosen model."""
        return self._summary["best"]

    @property
    def model(self) -> Any:
        """The chosen model, refitted on all rows and ready for raw columns."""
        if self._model is None:
            raise InputError("This result judges predictions made elsewhere, and holds no model.")
        return self._model

    @property
    def selected(self) -> Selected:
        """The score to expect of ``model``: ``estimate``, ``lower`` and ``upper`` are corrected
        for having picked the best, and ``naive`` is not."""
        stored = self._summary["selected"]
        return Selected(**{k: float("nan") if v is None else v for k, v in stored.items()})

    @property
    def findings(self) -> list[Finding]:
        """What the checks found, the gravest first."""
        return read_findings(self._summary["findings"])

    def scores(self, *, by: str | None = None) -> pd.DataFrame:
        """Every metric of every model, with its interval.

        ``by`` gives the chosen model's scores for each ``"class"`` against the rest, in each
        ``"subgroup"`` where some were given, or in each ``"period"`` where a time was declared.
        """
        check_choice("by", by, (None, "class", "subgroup", "period"))
        if by is None:
            return _frame(self._summary["scores"], SCORE_COLUMNS)
        verdict = ["verdict"] * (by == "period" and "promised" in self._summary)
        return _frame(
            self._summary[f"{by}_scores"],
            [by, *["rows"] * (by != "class"), *SCORE_COLUMNS, *verdict],
        )

    def compare(self, *, margin: float | None = None) -> pd.DataFrame:
        """Each model minus the chosen one, with a verdict on the first.

        A difference whose whole interval lies within ``margin`` is called equivalent.
        """
        rows = with_margin(self._summary["comparisons"], Judging(margin=margin).margin)
        return _frame(rows, COMPARISON_COLUMNS)

    def predictions(self, model: str | None = None) -> pd.DataFrame:
        """The held-out predictions of one model, by default the chosen one."""
        study, names = self._rows
        return prediction_frame(study, names.index, self._fitted(model))

    def confusion_matrix(self, model: str | None = None) -> pd.DataFrame:
        """Held-out rows by actual and predicted class: weighted, and averaged over repeats."""
        study, name = self._rows[0], self._fitted(model)
        classes = study.target.classes
        if classes is None or study.outcomes[name].held_out.pred is None:
            raise InputError("A confusion matrix needs predicted classes, and there are none here.")
        counts = confusion_matrix(held_out_cases(study, study.outcomes[name]))
        axes = (pd.Index(classes, name=axis) for axis in ("actual", "predicted"))
        return pd.DataFrame(counts / study.splits.times_held_out, *axes)

    def table(self, kind: str, model: str | None = None) -> pd.DataFrame:
        """More about one model, by default the chosen one.

        ``"choices"`` has each setting and selected feature, with the share of the splits that chose
        it. For two classes there are also ``"roc"``, ``"precision_recall"``, ``"threshold"``,
        ``"calibration"``, ``"calibration_line"`` and ``"likelihood_ratios"``.
        """
        check_choice("kind", kind, ("choices", *TABLES))
        name, summary = self._fitted(model), self._summary
        if kind == "choices":
            return pd.DataFrame(
                tally_choices(summary, name), columns=["setting", "value", "splits", "share"]
            )
        if name == self.best and kind in summary["tables"]:
            return pd.DataFrame(summary["tables"][kind]).fillna(float("nan")).infer_objects()
        study = self._rows[0]
        measure = find_measure(
            summary["metric"] if summary["metric"] in MEASURES else "auto", study.target
        )
        board = Scoreboard(study, measure, Judging(summary["level"], summary["seed"]))
        if reason := why_no_table(board, name, kind):
            raise InputError(f"There is no table {quote(kind)} for {quote(name)}: {reason}.")
        return pd.DataFrame(TABLES[kind][0](board, name))

    def test(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        by: Any = None,
        metric: str | Metric | None = None,
        mute: str | Sequence[str] = (),
        ledger: str | PathLike[str] | None = None,
    ) -> "Result":
        """Score the chosen model on new labelled rows, beside the score that was promised.

        The arguments are those of ``evaluate``; roles default to the columns that had them in
        training. With a time, each period is held to the promise. ``ledger`` is a folder in which
        to count the models that these rows have been used for, as the command does.
        """
        from heldout.api.final_test import run_test

        roles = {"groups": groups, "time": time, "sample_weight": sample_weight}
        return run_test(
            self, X, y, roles, by, metric, mute, None if ledger is None else Path(ledger)
        )

    def save(self, path: str | PathLike[str], *, force: bool = False) -> Path:
        """Write a run folder. ``force`` lets it replace a different finished run."""
        folder, report = Path(path), self.to_html()
        rows, model, training = self._rows, self._model, self._training
        clear(folder, self._summary["id"], force)
        write_report(folder, report)
        write_predictions(folder, *rows)
        if training is not None:
            write_profile(folder, training)
        stored = None if model is None else write_model(folder, model)
        if stored is not None and stored["file"] is None:
            warnings.warn(
                f"The scores are saved, but not the model: {stored['reason']}", stacklevel=2
            )
        write_summary(folder, self._json() | {"stored_model": stored})
        return folder

    def _fitted(self, model: str | None) -> str:
        name, outcomes = self.best if model is None else model, self._rows[0].outcomes
        if name not in outcomes:
            raise unknown("model", name, outcomes)
        if outcomes[name].failure is not None:
            raise InputError(f"The model {quote(name)} failed: {outcomes[name].failure}")
        return name


class _Stored(Result):
    """A result whose predictions and model stay on disk until they are asked for."""

    def __init__(self, folder: Path, stored: dict[str, Any], trust: Sequence[str]) -> None:
        self._folder, self._trust, self._metric = folder.absolute(), trust, None
        self._file = stored
        self._summary = {k: v for k, v in self._file.items() if k != "stored_model"}

    @cached_property
    def _rows(self) -> tuple[Study, RowNames]:  # type: ignore[override]
        return read_predictions(self._folder, self._summary)

    @cached_property
    def _training(self) -> Profile | None:  # type: ignore[override]
        return read_profile(self._folder) if self._file["stored_model"] else None

    @cached_property
    def _model(self) -> Any:
        return self._file["stored_model"] and read_model(self._folder, self._file, self._trust)


def load(path: str | PathLike[str], *, trust: Sequence[str] = ()) -> Result:
    """Open a run folder. No pickle is run. The folder of a diagnosis gives its ``Diagnosis``.

    Parameters
    ----------
    path : path
    trust : list of str
        Full names of further types that the stored model may hold, such as your own classes.
    """
    stored = read_summary(Path(path))
    if stored["kind"] == "diagnose":
        return cast(Result, Diagnosis(stored))
    return _Stored(Path(path), stored, trust)


def _frame(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=columns)
    return frame.astype({name: float for name in NUMBERS if name in columns})
