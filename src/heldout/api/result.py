"""What ``evaluate`` and ``score`` return, and ``load`` reads back."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, cast

import pandas as pd

from heldout.analyses.analysis import Asked, Subject, frame_of
from heldout.analyses.checks.findings import Finding
from heldout.analyses.folds import fold_scores
from heldout.analyses.forecast import series_scores, step_scores
from heldout.analyses.summary import (
    FIGURES,
    TABLES,
    FinalTestSummary,
    MonitoringSummary,
    ResultSummary,
    draw,
    draw_together,
    make_table,
    plot_for,
)
from heldout.api.compare import compare_runs, compare_within
from heldout.api.export import export_run
from heldout.api.final_test import final_test
from heldout.api.monitor import monitor_rows
from heldout.api.outputs import Diagnosis, Monitoring, Outputs
from heldout.api.predict import estimator_of, explain_rows, predict_rows
from heldout.api.update import update_run
from heldout.errors import InputError, check_choice, quote, unknown
from heldout.inference.comparison import with_verdicts
from heldout.inference.scoreboard import Judging, Scoreboard, check_margin
from heldout.inference.scores import Selected
from heldout.inference.statistic import cases_of
from heldout.inference.study import Study
from heldout.run.folder import Destination
from heldout.run.ledger import ledger_for
from heldout.run.output_files import file_for_export
from heldout.run.row_files import prediction_frame
from heldout.run.run import Run, load_folder, save_run
from heldout.run.summarise import as_if_chosen
from heldout.tasks.metrics.confusion import confusion_matrix
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.metrics.measure import ratio

SCORE_NUMBERS = ["estimate", "lower", "upper", "train"]
SCORE_COLUMNS = ["model", "metric", *SCORE_NUMBERS, "method", "note"]
FOLD_COLUMNS = ["repeat", "fold", "rows", "model", "metric", "estimate"]
COMPARISON_NUMBERS = ["difference", "lower", "upper", "p_value"]
COMPARISON_COLUMNS = ["model", "against", *COMPARISON_NUMBERS, "verdict"]


class Result(Outputs):
    """Scores with intervals, the held-out predictions behind them, and the chosen model.

    Get one from ``evaluate``, ``score`` or ``load``. Printing it gives all of its tables.
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def best(self) -> str:
        """The name of the chosen model."""
        return self._run.best

    @cached_property
    def model(self) -> Any:
        """The chosen model, refitted on all rows and ready for raw columns."""
        return estimator_of(self._run)

    @property
    def selected(self) -> Selected:
        """The score to expect of ``model``.

        ``estimate``, ``lower`` and ``upper`` are corrected for having picked the best, and
        ``naive`` is not.
        """
        return self._run.selected

    @property
    def findings(self) -> list[Finding]:
        """What the checks found, the most serious first."""
        return list(self._run.findings)

    def scores(self, *, by: str | None = None) -> pd.DataFrame:
        """Return every metric of every model, with its interval.

        ``by`` gives the chosen model's scores for each ``"class"`` against the rest, in each
        ``"subgroup"`` where some were given, or in each ``"period"`` where a time was declared.
        A forecast also has them by ``"step"`` and by ``"series"``. ``"fold"`` gives every model's
        scores in each split, with no interval.
        """
        check_choice("by", by, (None, "class", "subgroup", "period", "fold", "step", "series"))
        if by == "fold":
            board = self._board(self._run.study)
            by_fold = fold_scores(board, board.study.outcomes, board.measures)
            return frame_of(by_fold, FOLD_COLUMNS, ["estimate"])
        if by in ("step", "series"):
            study = self._run.study
            board = self._board(replace(study, outcomes={self.best: study.outcomes[self.best]}))
            names = self._run.row_names.series
            scores = (
                step_scores(board, board.measures) if by == "step" else series_scores(board, names)
            )
            return frame_of(scores, [by, "rows", *SCORE_COLUMNS], SCORE_NUMBERS)
        summary = self._summary
        if by is None:
            return frame_of(summary.scores, SCORE_COLUMNS, SCORE_NUMBERS)
        if by == "class":
            return frame_of(summary.class_scores, [by, *SCORE_COLUMNS], SCORE_NUMBERS)
        columns = [by, "rows", *SCORE_COLUMNS]
        if by == "subgroup":
            return frame_of(summary.subgroup_scores, columns, SCORE_NUMBERS)
        if isinstance(summary, FinalTestSummary):
            columns.append("verdict")
        return frame_of(summary.period_scores, columns, SCORE_NUMBERS)

    def compare(
        self,
        other: "Result | None" = None,
        *,
        margin: float | None = None,
        metric: str | Metric | None = None,
    ) -> pd.DataFrame:
        """Return each model's score minus the chosen one's, with a verdict on the former.

        With ``other``, a run on the same rows and splits, return this run's chosen model minus that
        one's. Each is corrected for having been chosen. ``attrs["changes"]`` says what differs.

        A difference whose whole interval lies within ``margin`` is called equivalent. By default
        that is the run's own margin, if it has one and ``metric`` is the one that ranks.
        """
        check_margin(margin)
        summary = self._summary
        metric = None if metric == summary.metric else metric
        margin = summary.margin if margin is None and metric is None else margin
        if other is not None:
            if not isinstance(other, Result):
                raise InputError(f"other must be a Result, such as load(folder), not {other!r}.")
            compared = compare_runs(
                [(self.best, self._run), (other.best, other._run)], margin, metric
            )
            frame = frame_of(compared.comparisons, COMPARISON_COLUMNS, COMPARISON_NUMBERS)
            frame.attrs["changes"] = compared.runs[1].changes
            return frame
        rows, sign = summary.comparisons, summary.sign
        if metric is not None:
            rows, sign = compare_within(self._run, metric)
        rows = with_verdicts(rows, sign, summary.level, margin)
        return frame_of(rows, COMPARISON_COLUMNS, COMPARISON_NUMBERS)

    def predictions(self, model: str | None = None) -> pd.DataFrame:
        """Return the held-out predictions of one model, by default the chosen one."""
        name = self._fitted_model(model)
        names = self._run.row_names
        return prediction_frame(self._run.study, names.index, names.series, name)

    def confusion_matrix(
        self, model: str | None = None, *, normalize: bool = False
    ) -> pd.DataFrame:
        """Count held-out rows by actual and predicted class, weighted and averaged over repeats.

        With ``normalize``, give the shares of each actual class.
        """
        if normalize not in (False, True):
            raise InputError(f"normalize must be True or False, not {normalize!r}.")
        name = self._fitted_model(model)
        study = self._run.study.as_far_as(name)
        outcome, classes = study.outcomes[name], study.target.classes
        if "confusion" not in study.target.task.analyses or outcome.held_out.pred is None:
            raise InputError("A confusion matrix needs predicted classes, and there are none here.")
        counts = confusion_matrix(cases_of(study, study.splits.rows, outcome.held_out))
        return pd.DataFrame(
            ratio(counts, counts.sum(axis=1, keepdims=True))
            if normalize
            else counts / study.splits.times_held_out,
            index=pd.Index(classes, name="actual"),
            columns=pd.Index(classes, name="predicted"),
        )

    def table(self, kind: str, model: str | None = None) -> pd.DataFrame:
        """Return more about one model, by default the chosen one.

        ``"choices"`` has each setting and selected feature, with the share of the splits that chose
        it. For two classes there are also ``"roc"``, ``"precision_recall"``, ``"threshold"``,
        ``"calibration"``, ``"calibration_line"`` and ``"likelihood_ratios"``.

        Survival has ``"survival"``, ``"calibration"``, ``"calibration_line"`` and
        ``"net_benefit"``.

        The chosen model has ``"importance"`` and ``"effects"``; with PCA ``"components"``, and with
        forward selection ``"selection"``. A linear model has ``"coefficients"``.

        ``"data"`` says who is in the data: a row for each column, with its missing values and any
        events, and then one for each of its levels. ``"subgroups"`` has the chosen model's
        calibration in each subgroup.

        ``"segments"`` has rules for where the chosen model is weak, and ``"suspects"`` every row,
        the most doubtful label first. ``"outliers"`` has what the preparation removed or clipped.

        ``"lift"`` has what each budget finds, ``"gaps"`` those between the subgroups of ``by``,
        ``"sites"`` the score in each group, and ``"added"`` the gain over an existing score.
        """
        check_choice("kind", kind, TABLES)
        name = self._fitted_model(model)

        def board() -> Scoreboard:
            return self._board(self._run.study.as_far_as(name))

        return make_table(
            Asked(
                self._summary,
                kind,
                name,
                board,
                lambda: self._run.row_names,
                self._run.how_to_refit,
            )
        )

    def plot(self, kind: str, model: str | Sequence[str] | None = None, *, ax: Any = None) -> Any:
        """Return one figure of the report as a matplotlib figure, drawn on ``ax`` if given.

        Figures of held-out predictions can be of any ``model``, by default the chosen one, or of a
        list of models together.
        """
        if model is None or isinstance(model, str):
            return draw(kind, self._summary_to_draw(kind, model), ax)
        if not (pd.api.types.is_list_like(model) and len(model)):
            raise InputError(f"model must be a name or a list of names, not {model!r}.")
        return draw_together(kind, [self._summary_to_draw(kind, name) for name in model], ax)

    def _summary_to_draw(self, kind: str, model: str | None) -> ResultSummary:
        name = self._fitted_model(model)
        if kind in FIGURES and (table := plot_for(kind, self._summary).table):
            self.table(table, name)  # says why there is none
        if name == self.best:
            return self._summary
        study = self._run.study.as_far_as(name)
        board = self._board(replace(study, outcomes={name: study.outcomes[name]}))
        return as_if_chosen(self._summary, Subject(board, self._run.row_names))

    def predict(
        self,
        X: Any = None,
        *,
        level: float | None = None,
        reasons: int = 0,
        top: float | str | None = None,
        exposure: Any = None,
    ) -> pd.DataFrame:
        """Predict new rows with the chosen model: ``predicted``, and any ``proba_<class>``.

        For survival it gives ``risk``, by the horizon.

        Parameters
        ----------
        X : frame, Arrow table, array or sparse matrix
            For a forecast, rows that are named by their series and time. Those that bring their
            target extend the history. With no rows, it gives the next steps of each series.
        level : float, optional
            Add ``lower`` and ``upper``, or ``possible_<class>``, which hold this share of new rows
            on average. The frame's ``attrs["promise"]`` says for which rows that is so.
        reasons : int
            Add so many of each row's largest contributions in words, as ``reason_1`` and so on.
        top : float, int or str, optional
            Add each row's ``rank``, and whether it is ``chosen`` within this budget of these rows.
            By default that is the run's own. ``attrs["hits"]`` says what to expect of them.
        exposure : array or str, optional
            Of counts that had one. By default it is the column that it was in training.
        """
        return predict_rows(self._run, X, level, reasons, exposure, top)

    def explain(self, X: Any, *, exposure: Any = None) -> pd.DataFrame:
        """Return each feature's Shapley contribution to each row's prediction, and ``(base)``.

        A row adds up to the prediction, or to the probability of the positive class; of more than
        two classes, to that of the predicted one. A model with no probabilities has its score
        explained. Beyond a few columns the contributions are estimates, which still add up.
        """
        return explain_rows(self._run, X, exposure)

    def monitor(
        self,
        X: Any,
        *,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        frequency: Any = None,
        exposure: Any = None,
    ) -> Monitoring:
        """Hold new rows, which need no labels, against those of training.

        It finds the columns that have shifted, and estimates the score to expect on these rows.
        Roles default to the columns that had them in training. With a time, it goes by period too.
        """
        roles = {"groups": groups, "time": time, "sample_weight": sample_weight}
        return Monitoring(monitor_rows(self._run, X, roles, frequency, exposure))

    def export(
        self,
        path: str | PathLike[str],
        *,
        dialect: str | None = None,
        with_rows: bool = False,
        force: bool = False,
    ) -> Path:
        """Write the chosen model to an ``.onnx`` or an ``.sql`` file, to predict without Python.

        Raw columns go in. SQL is for trees, rules, ``linear`` and ``additive``, and is a list of
        expressions to put after ``SELECT``. Its ``dialect`` is ``"sqlite"``, ``"duckdb"``,
        ``"postgres"``, ``"mysql"`` or ``"tsql"``.

        A model that consists of training rows, as ``knn`` does, needs ``with_rows``.

        An earlier export is replaced. Any other file, or an edited export, needs ``force``.
        """
        file = file_for_export(Path(path), force=force)
        export_run(self._run, file, dialect, with_rows=with_rows)
        return Path(path)

    def test(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        frequency: Any = None,
        event: Any = None,
        exposure: Any = None,
        by: Any = None,
        metric: str | Metric | None = None,
        mute: str | Sequence[str] = (),
        ledger: str | PathLike[str] | bool | None = None,
    ) -> "Result":
        """Score the chosen model on new labelled rows, beside the score that was promised.

        The arguments are those of ``evaluate``; roles default to the columns that had them in
        training. With a time, each period is held to the promise.

        The models that these rows have been used for are counted: within this process, and for a
        run that has a folder also beside that, as the command does. ``ledger`` names a folder to
        count in instead, and False counts nothing.
        """
        counted_in = ledger_for(ledger, self._run.folder)
        tested = final_test(
            self._run,
            X,
            y,
            roles={"groups": groups, "time": time, "sample_weight": sample_weight},
            of_target={"frequency": frequency, "event": event, "exposure": exposure},
            by=by,
            metric=metric,
            mute=mute,
            ledger=counted_in,
        )
        return Result(tested)

    def update(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        frequency: Any = None,
        event: Any = None,
        exposure: Any = None,
        metric: str | Metric | None = None,
        mute: str | Sequence[str] = (),
    ) -> "Result":
        """Recalibrate the chosen model to new labelled rows, such as those of another site.

        It changes as much as the rows support: nothing, the intercept, or the slope too. The new
        result has the score of that on held-out rows, beside the model as it was. The arguments
        are those of ``test``.
        """
        roles = {"groups": groups, "time": time, "sample_weight": sample_weight}
        of_target = {"frequency": frequency, "event": event, "exposure": exposure}
        return Result(update_run(self._run, X, y, roles, of_target, metric, mute))

    @property
    def _summary(self) -> ResultSummary:
        return self._run.summary

    def _save(self, destination: Destination) -> None:
        save_run(self._run, destination)

    def _with_command(self, command: str) -> "Result":
        return Result(self._run.with_keys(command=command))

    def _fitted_model(self, model: str | None) -> str:
        """Return the name that was given, or the best's, if that model has predictions."""
        name = self.best if model is None else model
        outcomes = self._run.study.outcomes
        if not isinstance(name, str) or name not in outcomes:
            raise unknown("model", name, outcomes)
        if outcomes[name].failure is not None:
            raise InputError(f"The model {quote(name)} failed: {outcomes[name].failure}")
        return name

    def _board(self, study: Study) -> Scoreboard:
        """Judge held-out predictions as the run did."""
        judging = Judging(self._summary.level, self._summary.seed)
        return Scoreboard(study, self._run.measure, judging)


def load(path: str | PathLike[str], *, trust: Sequence[str] = ()) -> Result:
    """Open a run folder. No pickle is run. Others give a ``Diagnosis`` or a ``Monitoring``.

    Parameters
    ----------
    path : path
    trust : list of str
        Full names of further types that the stored model may hold, such as your own classes.
    """
    stored = load_folder(Path(path), trust)
    if isinstance(stored, Run):
        return Result(stored)
    if isinstance(stored, MonitoringSummary):
        return cast(Result, Monitoring(stored))
    return cast(Result, Diagnosis(stored))
