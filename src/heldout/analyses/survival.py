"""Predicted risks beside those that censored times show: by risk group, and at the horizon.

Each row counts once, with its first held-out prediction.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct, structs, to_builtins

from heldout.analyses.analysis import HOW_GOOD, THE_LINE, Analysis, Asked, Columns, Plot
from heldout.analyses.calibration import (
    CLIP,
    DIAGNOSTIC_NAMES,
    MOST_BINS,
    CalibrationCurve,
    DiagnosticEstimate,
    WithInterval,
)
from heldout.analyses.page import Section, table_of_numbers
from heldout.analyses.thresholds import NET_BENEFIT_PLOT, draw_net_benefit
from heldout.digits import Estimated, counted, number, out_of, significant, with_interval
from heldout.drawing import (
    BLUE,
    FONT,
    GREEN,
    MUTED,
    ORANGE,
    band,
    canvas,
    canvas_of_shares,
    label,
    legend,
    reference_line,
)
from heldout.inference.intervals import within_bounds
from heldout.inference.scoreboard import Scoreboard, half_width, sandwich_variance
from heldout.learners.penalised import penalised_path
from heldout.plain_data import Count, Number
from heldout.tasks.cox import CoxLoss, baseline_hazards, cox_outcomes
from heldout.tasks.metrics.censored import at_horizon, reach_the_horizon
from heldout.tasks.metrics.measure import Cases

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

GROUP_NAMES = {
    1: ["all rows"],
    2: ["low risk", "high risk"],
    3: ["low risk", "medium risk", "high risk"],
}
STEPS, STEPS_A_COUNT = 40, 8
"""Of a curve from 0 to the horizon, and between the numbers at risk that are drawn."""
EVENTS_A_BIN, FEWEST_EVENTS = 20, 5
RISK_STEPS = np.arange(100) / 100


class SurvivalCurves(Columns, frozen=True):
    """The share of each risk group that is still free of the event."""

    group: list[str]
    time: list[float]
    at_risk: list[Count]
    observed: list[Number]
    lower: list[Number]
    upper: list[Number]
    predicted: list[Number]


class NetBenefit(Columns, frozen=True):
    threshold: list[float]
    net_benefit: list[float]


class ObservedRisks(Struct, frozen=True):
    """What needs risks is None for mere scores."""

    cases: Count
    """The rows with the event by the horizon."""
    controls: Count
    """Those that are followed beyond it."""
    lost: Count
    risk: tuple[Number, Number, Number]
    """Kaplan and Meier's by the horizon, with the ends of its interval."""
    survival: SurvivalCurves
    predicted_risk: float | None = None
    calibration: CalibrationCurve | None = None
    calibration_line: list[DiagnosticEstimate] | None = None
    net_benefit: NetBenefit | None = None


@dataclass(frozen=True, eq=False)
class _Rows:
    """Some held-out rows, and where they stand among all held-out predictions."""

    board: Scoreboard
    cases: Cases
    places: np.ndarray

    @classmethod
    def of(cls, board: Scoreboard, model: str) -> _Rows:
        _, first = np.unique(board.study.splits.rows, return_index=True)
        return cls(board, board.cases(model).take(first), first)

    @property
    def horizon(self) -> float:
        assert self.cases.target.horizon is not None
        return self.cases.target.horizon

    @property
    def shares(self) -> np.ndarray:
        return self.cases.weights / self.cases.weights.sum()

    def by_risk(self, n_parts: int) -> list[_Rows]:
        """Part them into about equal sizes, from the lowest risks up. Equal risks stay together."""
        order = np.asarray(self.cases.predicted.order)
        part = np.searchsorted(np.quantile(order, np.arange(1, n_parts) / n_parts), order)
        parts = (np.flatnonzero(part == number) for number in np.unique(part))
        return [_Rows(self.board, self.cases.take(rows), self.places[rows]) for rows in parts]

    def among_all(self, influence: np.ndarray) -> np.ndarray:
        return np.bincount(self.places, influence, len(self.board.study.splits.rows))

    def risk_by(self, time: float) -> WithInterval:
        """Return Kaplan and Meier's. For plain rows, its variance is Greenwood's."""
        follow_up = at_horizon(self.cases).follow_up
        if not follow_up.reaches(time):
            return np.nan, np.nan, np.nan
        known = follow_up.by(time)
        risk = float(np.clip(self.shares @ (known.is_case * known.inverse_weights), 0, 1))
        influence = self.among_all(self.shares * (known.pseudo_values - risk))
        variance, n_known = (
            sandwich_variance(self.board, influence),
            int(np.count_nonzero(known.inverse_weights)),
        )
        return risk, *within_bounds(risk, variance, self.board.quantile, (0, 1), None, n_known)


def observed_risks(board: Scoreboard, model: str) -> ObservedRisks:
    rows = _Rows.of(board, model)
    known = at_horizon(rows.cases)
    n_cases, n_controls = int(known.is_case.sum()), int(known.is_control.sum())
    counts = n_cases, n_controls, len(rows.cases) - n_cases - n_controls
    observed = ObservedRisks(*counts, rows.risk_by(rows.horizon), _curves(rows))
    if rows.cases.predicted.pred is None or not reach_the_horizon(rows.cases):
        return observed
    return structs.replace(
        observed,
        predicted_risk=float(rows.shares @ rows.cases.pred),
        calibration=_calibration(rows, n_cases),
        calibration_line=_line(rows),
        net_benefit=_net_benefit(rows),
    )


def calibration_line(board: Scoreboard, model: str) -> list[DiagnosticEstimate]:
    """Return the slope, and the observed risk over the expected one."""
    return _line(_Rows.of(board, model))


def _curves(rows: _Rows) -> SurvivalCurves:
    """A model predicts only for the horizon. Until then its hazards are taken as proportional."""
    times, groups = np.linspace(0, rows.horizon, STEPS + 1), rows.by_risk(max(GROUP_NAMES))
    has_risks = rows.cases.predicted.pred is not None
    shape = _share_of_hazard(rows.cases, times) if has_risks else np.full(len(times), np.nan)
    points = []
    for name, group in zip(GROUP_NAMES[len(groups)], groups, strict=True):
        for time, power in zip(times.tolist(), shape, strict=True):
            at_risk = int((group.cases.target.values >= time).sum())
            observed, upper, lower = 1 - np.array(group.risk_by(time))
            predicted = group.shares @ (1 - group.cases.pred) ** power if has_risks else np.nan
            points.append((name, time, at_risk, observed, lower, upper, predicted))
    return SurvivalCurves(*map(list, zip(*points, strict=True)))


def _share_of_hazard(cases: Cases, times: np.ndarray) -> np.ndarray:
    """Return the cumulative hazard at each time, as a share of that at the last."""
    hazards = baseline_hazards(_log_hazards(cases), cox_outcomes(cases.target), cases.weights)
    n_passed = np.searchsorted(at_horizon(cases).follow_up.times, times, "right")
    at_times = np.append(0, hazards)[n_passed]
    return at_times / at_times[-1] if at_times[-1] else times / times[-1]


def _log_hazards(cases: Cases) -> np.ndarray:
    return np.log(-np.log1p(-cases.pred.clip(CLIP, 1 - CLIP)))


def _calibration(rows: _Rows, n_cases: int) -> CalibrationCurve:
    bins = rows.by_risk(int(np.clip(n_cases // EVENTS_A_BIN, 2, MOST_BINS)))
    points = [
        (each.shares @ each.cases.pred, *each.risk_by(rows.horizon), len(each.cases))
        for each in bins
    ]
    return CalibrationCurve(*np.transpose(points).tolist())


def _line(rows: _Rows) -> list[DiagnosticEstimate]:
    return [_slope(rows), _observed_over_expected(rows)]


def _slope(rows: _Rows) -> DiagnosticEstimate:
    """Fit a Cox regression on the predicted log hazards, with follow-up ended at the horizon."""
    cases, loss = rows.cases, CoxLoss()
    is_case, X = at_horizon(cases).is_case, _log_hazards(cases)[:, None]
    if is_case.sum() >= FEWEST_EVENTS and np.ptp(X) > 0:
        X, outcomes = X - X.mean(), cox_outcomes(replace(cases.target, event=is_case))
        [fit] = penalised_path(loss, X, outcomes, cases.weights, [1e-12])
        at_the_fit = X, fit.raw(X), outcomes, cases.weights
        slope, information = fit.coefficients.item(), loss.information(*at_the_fit).item()
        if information > 1e-6 * X.var():
            influence = -loss.scores(*at_the_fit)[:, 0] / information
            reach = half_width(rows.board, rows.among_all(influence))
            return DiagnosticEstimate("slope", slope, slope - reach, slope + reach, "")
    reason = "undefined: the events are too few, or the risks are constant or in perfect order"
    return DiagnosticEstimate("slope", np.nan, np.nan, np.nan, reason)


def _observed_over_expected(rows: _Rows) -> DiagnosticEstimate:
    """Its interval is on the log scale."""
    known, risks = at_horizon(rows.cases), rows.cases.pred
    observed, expected = rows.shares @ known.pseudo_values, rows.shares @ risks
    if not (known.is_case.any() and expected > 0):
        reason = "undefined: no event is observed, or none is expected"
        return DiagnosticEstimate("observed_over_expected", np.nan, np.nan, np.nan, reason)
    influence = rows.shares * (known.pseudo_values / observed - risks / expected)
    reach = half_width(rows.board, rows.among_all(influence))
    estimate, lower, upper = (observed / expected * np.exp([0, -reach, reach])).tolist()
    return DiagnosticEstimate("observed_over_expected", estimate, lower, upper, "")


def _net_benefit(rows: _Rows) -> NetBenefit:
    """That of Vickers and others (2008), with the rows weighted for censoring."""
    known = at_horizon(rows.cases)
    last_step = np.searchsorted(RISK_STEPS, rows.cases.pred, "right") - 1

    def acted_on(kind: np.ndarray) -> np.ndarray:
        by_step = np.bincount(
            last_step, rows.shares * known.inverse_weights * kind, len(RISK_STEPS)
        )
        return np.cumsum(by_step[::-1])[::-1]

    benefit = acted_on(known.is_case) - acted_on(known.is_control) * RISK_STEPS / (1 - RISK_STEPS)
    return NetBenefit(RISK_STEPS.tolist(), benefit.tolist())


def _table(asked: Asked) -> pd.DataFrame:
    summary = asked.summary
    if summary.survival is None:
        raise asked.refusal("it needs times to an event, as --event (event=) declares them")
    is_kept = asked.model == summary.best
    found = summary.survival if is_kept else observed_risks(asked.board(), asked.model)
    if (table := getattr(found, asked.kind)) is None:
        raise asked.refusal("it needs risks, and rows that are followed as far as the horizon")
    return pd.DataFrame(to_builtins(table, enc_hook=float))


def risks_in_words(summary: ResultSummary) -> Iterator[str]:
    """Yield whether the risks hold on average, which a score of their order cannot show."""
    found = summary.survival
    if found is None or found.predicted_risk is None:
        return
    observed = counted(Estimated(*found.risk), "rows")
    yield (
        f"Its mean {summary.bound_task.prediction_in_words} is {out_of(found.predicted_risk)}, and "
        f"the event comes by then to {observed}."
    )
    for slope in found.calibration_line or ():
        if slope.measure == "slope" and not isnan(slope.estimate):
            yield f"The calibration slope is {with_interval(slope)}, where 1 is right."


def risk_groups(summary: ResultSummary) -> Section | None:
    found = summary.survival
    if found is None or summary.horizon is None:
        return None
    curves = pd.DataFrame(to_builtins(found.survival, enc_hook=float))
    rows = []
    for name, curve in curves.groupby("group", sort=False):
        first, last = curve.iloc[0], curve.iloc[-1]
        observed = Estimated(1 - last.observed, 1 - last.upper, 1 - last.lower)
        counts = number(first.at_risk, 0), number(last.at_risk, 0)
        rows.append([str(name), *counts, number(1 - last.predicted, 3), with_interval(observed, 3)])
    header = ["group", "rows", "at the horizon", "predicted risk", "observed risk"]
    text = (
        f"By then {found.cases:,} of the held-out rows have the event, and {found.controls:,} are "
        f"known not to. The other {found.lost:,} were censored earlier."
    )
    title = f"Risk groups of {summary.best}, by {summary.target} {significant(summary.horizon)}"
    facts = [
        (DIAGNOSTIC_NAMES[row.measure], with_interval(row)) for row in found.calibration_line or ()
    ]
    return Section(
        title, table_of_numbers(header, rows), [text], facts, figures=["survival", "calibration"]
    )


def _draw_curves(summary: ResultSummary, ax: Any) -> Any:
    assert summary.survival is not None
    curves = pd.DataFrame(to_builtins(summary.survival.survival, enc_hook=float))
    groups = list(curves.groupby("group", sort=False))
    ax = canvas(ax, label(summary.target), "share free of the event", height=4.2)
    least, end = np.nan_to_num(curves[["lower", "predicted"]].min(axis=None)), curves.time.max()
    line = 0.075 * (1 - least or 1)
    ax.text(0, least - line, "at risk", size=FONT, color=MUTED, ha="center", va="center")
    for place, ((name, curve), colour) in enumerate(
        zip(groups, (BLUE, GREEN, ORANGE), strict=False)
    ):
        ax.plot(curve.time, curve.observed, color=colour, label=name)
        band(ax, curve.time, curve.lower, curve.upper, color=colour, alpha=0.15)
        ax.plot(curve.time, curve.predicted, "--", lw=1, color=colour)
        for point in curve.iloc[::STEPS_A_COUNT].itertuples():
            where = point.time, least - (place + 2) * line
            ax.text(*where, f"{point.at_risk:,}", size=FONT, color=colour, ha="center", va="center")
    ax.set_ylim(least, 1)
    ax.set_yticks([tick for tick in ax.get_yticks() if least <= tick <= 1 + 1e-9])
    ax.set_xticks(curves.time[: STEPS + 1 : STEPS_A_COUNT])
    ax.set(xlim=(-0.09 * end, 1.07 * end), ylim=(least - (len(groups) + 1.7) * line, 1 + line / 3))
    legend(ax)
    return ax


def _draw_calibration(summary: ResultSummary, ax: Any) -> Any:
    assert summary.survival is not None and summary.survival.calibration is not None
    curve = summary.survival.calibration
    end = min(1.0, 1.05 * float(np.nanmax([*curve.predicted, *curve.upper])))
    ax = canvas_of_shares(
        ax, f"predicted {label(summary.bound_task.prediction_in_words, 36)}", "observed risk", end
    )
    ax.vlines(curve.predicted, curve.lower, curve.upper, color=BLUE, alpha=0.5)
    ax.plot(curve.predicted, curve.observed, "o", color=BLUE, label=label(summary.best))
    reference_line(ax, [0, end], [0, end], "perfect")
    ax.set(xlim=(-0.01 * end, 1.01 * end), ylim=(-0.01 * end, 1.01 * end))
    legend(ax)
    return ax


def _draw_net_benefit(summary: ResultSummary, ax: Any) -> Any:
    assert summary.survival is not None and summary.survival.net_benefit is not None
    table = summary.survival.net_benefit
    return draw_net_benefit(summary, ax, table.threshold, table.net_benefit, table.net_benefit[0])


SURVIVAL = Analysis(
    HOW_GOOD,
    lambda summary: [risk_groups(summary)],
    lambda subject: {"survival": observed_risks(subject.board, subject.board.best)},
    figures={
        "survival": Plot(
            "Risk groups",
            "The held-out rows in thirds of predicted risk. Solid lines are Kaplan-Meier curves, "
            "and dashed ones lead to what the model predicts for the horizon.",
            _draw_curves,
            lambda summary: summary.survival,
        ),
        "calibration": Plot(
            "Calibration at the horizon",
            "Each dot is a band of predicted risks. Where its line crosses the diagonal, those can "
            "be taken at face value.",
            _draw_calibration,
            lambda summary: summary.survival and summary.survival.calibration,
        ),
    },
    tables=dict.fromkeys(("survival", "calibration", "calibration_line"), _table),
    only_for="survival",
    of_any_model=True,
)
NET_BENEFIT = Analysis(
    THE_LINE,
    lambda _: [Section("Acting on the risk", figures=["net_benefit"])],
    figures={
        "net_benefit": replace(
            NET_BENEFIT_PLOT,
            draw=_draw_net_benefit,
            has_data=lambda summary: (
                summary.survival and summary.survival.risk[0] > 0 and summary.survival.net_benefit
            ),
        )
    },
    tables={"net_benefit": _table},
    only_for="survival",
)
