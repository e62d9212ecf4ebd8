"""Predicting the risk of an event by a horizon, from times that ended in it or were censored."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import xlogy

from heldout.digits import Estimate, counted, decimals, number, significant
from heldout.errors import InputError, count, quote, quoted, shell_word
from heldout.tasks.censoring import AtHorizon, FollowUp
from heldout.tasks.counts import PoissonLoss
from heldout.tasks.cox import CoxLoss, cox_outcomes
from heldout.tasks.limits import Limits
from heldout.tasks.losses import Link, Objective
from heldout.tasks.metrics import censored
from heldout.tasks.metrics.budget import at_top
from heldout.tasks.metrics.custom import UserMeasure
from heldout.tasks.metrics.measure import Cases, Measure, ratio
from heldout.tasks.numbers import Numbers
from heldout.tasks.target import Declared, Needs, Predicted, Target, folded, refuse_rows, spelling
from heldout.tasks.task import FEW_ROWS, LinearWords, Parts, ScoreOf, parts_of_loss

WITHOUT, WITH = {"0", "false", "no"}, {"1", "true", "yes"}
"""The cells that say by themselves whether there was an event."""
MAY_BE_REVERSED = re.compile(r"cens|alive|surviv", re.IGNORECASE)
"""In a column of such a name, 1 may well mean that there was no event."""
SHARE_TO_REACH = 1 / 3
ROUND_NUMBERS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
FEW_AT_THE_HORIZON = 10
EARLY, CASE, CONTROL = range(3)
"""The strata."""


class HazardLoss(PoissonLoss):
    """Proportional hazards over a known baseline, which gives each row's exposure."""

    link = Link.LOG_HAZARD


LEAST_RISK = 1e-12


class Survival(Numbers):
    """The target's values are the times, and a predicted number is the risk by the horizon."""

    name = "survival"
    loss = CoxLoss()
    losses: ClassVar[Mapping[Measure, str]] = {}
    is_plain = has_last_value = False
    is_stratified = True
    least_leaf = 15
    prediction = "risk"
    given_as: ClassVar[Mapping[str, Needs]] = {"proba": "pred", "score": "score"}

    metrics = (
        *(censored.CONCORDANCE, censored.HARRELL_C),
        *(censored.AUC_AT_HORIZON, censored.BRIER_AT_HORIZON),
    )
    key_metrics = ("concordance", "harrell_c", "roc_auc", "brier")
    plain_metric = squared_error = censored.BRIER_AT_HORIZON
    metrics_at_top = at_top("order")
    hits_are_rows = True
    link_to_recalibrate = Link.LOG_HAZARD
    meanings: ClassVar[Mapping[str, str]] = {
        "concordance": "That is Uno's concordance, weighted for censoring. Chance gives 0.5.",
        "harrell_c": "Harrell's C takes its pairs from all follow-up. Chance gives 0.5.",
        "roc_auc": (
            "ROC AUC is how often a row with the event by the horizon is ranked above one without."
        ),
        "brier": "The Brier score is the mean squared error of the risks: 0 is perfect.",
    }
    conformal = None
    decomposed_loss = "Brier score"
    analyses = frozenset({"survival"})
    checks = frozenset({"miscalibrated", "reversed-scores"})

    @classmethod
    def read(cls, column: pd.Series, declared: Declared) -> Target:
        """``pos_label`` is the cell that stands for the event."""
        if declared.event is None:
            raise InputError(
                "Survival needs the column that says whether each time ended in the event: --event "
                "COL (event= of evaluate)."
            )
        if declared.costs is not None:
            raise InputError("Costs need classes, and this task is survival. Leave them out.")
        target = super().read(column, Declared())
        rule = f"The target {quote(target.name)} must hold times from 0 on"
        refuse_rows(target.values < 0, column, rule, "Correct or remove that row.")
        value = None if declared.pos_label is None else spelling(declared.pos_label)
        event = _read_events(declared.event, value)
        horizon = (
            _round_horizon(target.values, event) if declared.horizon is None else declared.horizon
        )
        _check_horizon(horizon, target)
        return replace(target, event=event, event_value=value, horizon=float(horizon))

    @classmethod
    def without_rows(cls, name: str, classes: Any, pos_label: Any, costs: Any) -> Target:
        return replace(super().without_rows(name, None, None, None), event=np.empty(0, dtype=bool))

    def check_learnable(self, *, is_assumed: bool) -> None:
        if not self.event.any():
            raise InputError("No row has the event, so there is nothing to predict.")
        if not self._at_horizon().is_case.any():
            first = significant(self.target.values[self.event].min())
            raise InputError(
                f"No row has the event by {self.horizon_in_words}: the first comes at {first}. "
                "Take a later --horizon (horizon=)."
            )

    def cautions(self, assumed: Collection[str]) -> Iterator[str]:
        n_beyond, n_rows = int(self._at_horizon().is_control.sum()), len(self.target)
        if "horizon" in assumed:
            yield (
                f"No horizon was given, so risks are by {self.horizon_in_words}, which "
                f"{n_beyond:,} of the {n_rows:,} rows reach without the event. Set your own with "
                "--horizon (horizon=)."
            )
        if n_beyond < FEW_AT_THE_HORIZON:
            yield (
                f"Only {n_beyond} of the {count(n_rows, 'row')} can be seen to stay free of the "
                f"event until {self.horizon_in_words}, so the scores at that horizon rest on few."
            )

    @property
    def event(self) -> np.ndarray:
        assert self.target.event is not None
        return self.target.event

    @property
    def horizon(self) -> float:
        assert self.target.horizon is not None
        return self.target.horizon

    def _at_horizon(self, weights: np.ndarray | None = None) -> AtHorizon:
        return FollowUp(self.target, weights).by(self.horizon)

    @property
    def strata(self) -> np.ndarray:
        is_case = self.event & (self.target.values <= self.horizon)
        return np.where(is_case, CASE, np.where(self.target.values < self.horizon, EARLY, CONTROL))

    @property
    def outcome_names(self) -> list[str]:
        return ["risk"]

    def objective(self, weights: np.ndarray, loss: str | None = None) -> Objective:
        return replace(super().objective(weights, loss), outcomes=cox_outcomes(self.target))

    @property
    def focused(self) -> "Survival":
        """Later events count as none, since hazards may not stay proportional for so long."""
        return Survival(replace(self.target, event=self.strata == CASE))

    def boosted_objective(self, weights: np.ndarray, loss: str | None = None) -> Objective:
        """The baseline is that of all rows, as in LeBlanc and Crowley's (1992) trees."""
        super().objective(weights, loss)
        follow_up = FollowUp(self.focused.target, weights)
        if not follow_up.event.any():
            raise InputError("No training row has the event by the horizon.")
        exposure = follow_up.cumulative_hazard[follow_up.rank] / follow_up.cumulative_hazard[-1]
        return Objective(HazardLoss(), np.column_stack([follow_up.event, exposure]), weights)

    def deviance(self, cases: Cases) -> float:
        """Return that of the follow-up until the horizon, under proportional hazards.

        A risk says how much hazard a row gathers by the horizon. How that is spread over the time
        is Breslow's estimate, so the best slope is Cox's, and with the best intercept as many
        events are expected as are observed.
        """
        follow_up = FollowUp(self.focused.target, cases.weights)
        hazard = -np.log1p(-np.clip(cases.pred, LEAST_RISK, 1 - LEAST_RISK))
        leaving = np.bincount(follow_up.rank, cases.weights * hazard)
        steps = np.nan_to_num(ratio(follow_up.events, np.cumsum(leaving[::-1])[::-1]))
        shares = steps / (steps.sum() or 1)
        expected = hazard * np.cumsum(shares)[follow_up.rank]
        density = np.where(follow_up.event, hazard * shares[follow_up.rank], 1)
        return 2 * float(cases.weights @ expected - xlogy(cases.weights, density).sum())

    def plain(self, weights: np.ndarray | None = None) -> Target:
        return Target(self._at_horizon(weights).pseudo_values, name=self.prediction_in_words)

    @property
    def limits_of_plain(self) -> Limits:
        """Half a row short of certainty."""
        least = 0.5 / (len(self.target) + 1)
        return Limits(least, 1 - least)

    def to_split_on(self, weights: np.ndarray) -> np.ndarray:
        """The log-rank scores, whose sum over one side of a split is the log-rank statistic."""
        follow_up = FollowUp(self.target, weights)
        return self.event - follow_up.cumulative_hazard[follow_up.rank]

    def limits(self, *, in_time: bool) -> None:
        return None

    def constant(self, value: float, typical: np.ndarray, n_rows: int, seed: int) -> Predicted:
        """The Kaplan-Meier risk of the training rows."""
        return Predicted(np.full(n_rows, typical[0].clip(0, 1)))

    def can_score(self, measure: Measure) -> bool:
        """A user's function would take censored times for real ones."""
        return not isinstance(measure, UserMeasure) and super().can_score(measure)

    def observed(self, weights: np.ndarray) -> np.ndarray:
        """The pseudo-values, or NaN where the risk by the horizon cannot be told."""
        known = self._at_horizon(weights)
        return known.pseudo_values * (1 if known.follow_up.reaches(self.horizon) else np.nan)

    def mistakes(self, cases: Cases) -> np.ndarray:
        known = censored.at_horizon(cases)
        return np.abs(cases.pred - known.is_case) * (known.is_case | known.is_control)

    def decompose(self, predictions: np.ndarray, truth: np.ndarray | None) -> Parts:
        known, mean = self._at_horizon(), np.nanmean(predictions, axis=0)
        errors = known.completed((mean - known.is_case) ** 2)
        return parts_of_loss(np.nanvar(predictions, axis=0), errors, noise=None)

    def lead_over_blend(self, n_rows: int) -> int:
        """On few rows, a model that happens to order them best often has risks too extreme."""
        return 2 if n_rows <= FEW_ROWS else 1

    def faces(self) -> Iterator[tuple[np.ndarray | None, Target]]:
        """Whether there is an event, and when. What ends a follow-up otherwise is no leak."""
        classes = np.array(["no event", "event"])
        yield None, Target(self.event.astype(np.intp), classes, positive=1, name="the event")
        with_event = np.flatnonzero(self.event)
        yield with_event, Target(self.target.values[with_event], name=self.target.name)

    @property
    def horizon_in_words(self) -> str:
        return f"{self.target.name} {significant(self.horizon)}"

    @property
    def prediction_in_words(self) -> str:
        return f"risk by {self.horizon_in_words}"

    def how_good(self, score: ScoreOf) -> str | None:
        if (pairs := score("concordance")) is None:
            return None
        return (
            f"gives the higher {self.prediction_in_words} to the row with the earlier event, in "
            f"{counted(pairs, 'pairs')}"
        )

    def constant_in_words(self, value: Any) -> str:
        return f"gives every row the Kaplan-Meier risk, about {significant(float(value), 2)}"

    def baseline_in_words(
        self, own: Estimate, best: Estimate, model: str, error_of_median: float | None
    ) -> str:
        places = max(decimals(best), 2)
        return (
            f"That has a Brier score of {number(own.estimate, places)}, and {model} of "
            f"{number(best.estimate, places)}."
        )

    def methods(self) -> Iterator[str]:
        yield (
            f"The times were right-censored, and the predictions were the "
            f"{self.prediction_in_words}. Uno's concordance, the AUC and the Brier score were "
            "weighted by the inverse of the Kaplan-Meier curve of censoring, which takes that to "
            "be independent of the features."
        )

    def linear_model(self, loss: str | None = None) -> LinearWords:
        return LinearWords(
            "Cox regression",
            "A hazard ratio multiplies the hazard {change}. Any interval is that of the hazard "
            "ratio.",
            ratio="hazard ratio",
            last_lines=("risk by the horizon = 1 - exp(-exp(log cumulative hazard))",),
            sum_name="log cumulative hazard",
        )


def _read_events(column: pd.Series, value: str | None) -> np.ndarray:
    """Return whether each cell is ``value``, or says yes."""
    subject = "event" if column.name is None else f"The event column {quote(column.name)}"
    codes, distinct = pd.factorize(column)
    words = np.array([folded(spelling(each)) for each in distinct.tolist()])
    kinds = sorted(set(words))
    if len(kinds) > 2:
        raise InputError(
            f"{subject} must have two values, and it has {quoted(kinds)}. Recode it as 1 for the "
            "event and 0 for censored. If several kinds of event compete, 0 for the others gives "
            "the risk as if they could not happen, which is higher than the real one; 1 for all "
            "gives the risk of any."
        )
    if value is not None:
        is_a_plain_one = {folded(value), *kinds} <= WITHOUT | WITH
        if len(kinds) == 2 and folded(value) not in kinds and not is_a_plain_one:
            raise InputError(f"{subject} has {quoted(kinds)}, and no {quote(value)}.")
        same = next((each for each in (WITHOUT, WITH) if folded(value) in each), {folded(value)})
        return np.isin(words, list(same))[codes]
    if not set(kinds) <= WITHOUT | WITH or MAY_BE_REVERSED.search(str(column.name)):
        raise InputError(
            f"{subject} has {quoted(kinds)}. Say which of them is the event, such as --positive "
            f"{shell_word(kinds[-1])} (pos_label=)."
        )
    return np.isin(words, list(WITH))[codes]


def _round_horizon(times: np.ndarray, event: np.ndarray) -> float:
    """Return the largest round time that a third of the rows reach, unless no event is so early."""
    reached = float(np.quantile(times, 1 - SHARE_TO_REACH, method="lower"))
    if reached > 0:
        unit = 10.0 ** math.floor(math.log10(reached))
        options = (float(f"{each * unit:.2g}") for each in ROUND_NUMBERS)
        horizon = max(each for each in options if each <= reached)
        if (event & (times <= horizon)).sum() >= event.sum() / 4:
            return horizon
    return (
        float(np.quantile(times[event], 0.5, method="lower") if event.any() else 0) or times.max()
    )


def _check_horizon(horizon: Any, target: Target) -> None:
    if isinstance(horizon, bool) or not isinstance(horizon, Real) or not float(horizon) > 0:
        raise InputError(
            f"The horizon must be a time above 0, in the unit of {quote(target.name)}, not "
            f"{horizon!r}."
        )
    if horizon > (longest := target.values.max()):
        raise InputError(
            f"The horizon, {significant(float(horizon))}, lies beyond all follow-up: the longest "
            f"{quote(target.name)} is {significant(longest)}. These rows cannot show the risk by "
            "then. Check the unit, or fit with an earlier --horizon (horizon=)."
        )
