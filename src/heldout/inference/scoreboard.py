"""All scores of a study, each worked out when it is first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec.structs import asdict
from scipy import sparse

from heldout.errors import InputError, check_choice, check_share, check_whole
from heldout.inference import selection
from heldout.inference.intervals import cautions, interval, spread_of
from heldout.inference.scores import ClassScore, Method, Prefer, Score, Selected
from heldout.inference.statistic import Statistic, cases_of, held_out_cases
from heldout.inference.study import BASELINE, BASELINES, Study
from heldout.inference.units import Units, find_dependence
from heldout.inference.variance import WITH_ONE_PASS, Variance, inflation
from heldout.tasks.metrics.budget import chosen_rows
from heldout.tasks.metrics.confusion import confusion_matrix
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.target import Predicted


@dataclass(frozen=True)
class Judging:
    """The options that say how scores are judged, and how a model is chosen by them."""

    level: float = 0.95
    seed: int = 0
    interval: str = "auto"
    prefer: Prefer = "best"
    margin: float | None = None
    primary: str | None = None
    """The model that was named beforehand, so that none is chosen."""

    def __post_init__(self) -> None:
        if self.primary is not None and self.prefer != "best":
            raise InputError(
                "A primary model leaves nothing to prefer. Leave out --prefer (prefer=)."
            )
        check_share("level", self.level)
        check_whole("random_state", self.seed, 0)
        check_choice("interval", self.interval, ("auto", "corrected_t"))
        check_choice("prefer", self.prefer, ("best", "simple", "fast"))
        check_margin(self.margin)


def check_margin(margin: float | None) -> None:
    if margin is not None and not margin > 0:
        raise InputError(f"margin must be a difference greater than zero, not {margin!r}.")


class Scoreboard:
    """The scores of a study's models, and the choice among them by one metric, ``measure``."""

    def __init__(self, study: Study, measure: Measure, judging: Judging) -> None:
        self.study = study
        self.measure = measure
        self.judging = judging
        self.level = judging.level
        self.plain = judging.interval == "corrected_t"
        self.dependence = find_dependence(study, judging.seed)
        self.units = self.dependence.units
        self._cases: dict[str, Cases] = {}
        self._statistics: dict[str, Statistic] = {}
        self._on_first_splits: dict[int, Scoreboard] = {}

    def as_far_as(self, model: str) -> "Scoreboard":
        """Return the scoreboard of just the splits that this model was fitted on."""
        n_splits = self.study.outcomes[model].n_splits
        if n_splits is None:
            return self
        if n_splits not in self._on_first_splits:
            study = self.study.as_far_as(model)
            self._on_first_splits[n_splits] = Scoreboard(study, self.measure, self.judging)
        return self._on_first_splits[n_splits]

    @property
    def measures(self) -> list[Measure]:
        """The metric that ranks, then all others that apply."""
        listed = self.study.target.task.listed_metrics
        return [self.measure, *(each for each in listed if each.name != self.measure.name)]

    @cached_property
    def quantile(self) -> float:
        """The number of standard errors in half an interval, for what is not a metric.

        A metric has degrees of freedom of its own.
        """
        counts = [units.count for each in self.dependence.sources for units in each]
        degrees = max(1, min(counts) - 1) if self.units.clustered else np.inf
        return Variance(0, degrees).quantile(self.level)

    @cached_property
    def inflation(self) -> float:
        """The factor on the variance over units, for what is not a metric.

        Nothing measures how much a refit changes such an estimate, so repeats do not lower it.
        """
        factor = inflation(self.study.splits, self.dependence)
        return factor if self.study.splits.kind == "fixed" else max(factor, WITH_ONE_PASS)

    def cases(self, model: str) -> Cases:
        """Return the model's held-out predictions, beside the truth and the weights."""
        if self._was_dropped(model):
            return self.as_far_as(model).cases(model)
        if model not in self._cases:
            outcome = self.study.outcomes[model]
            self._cases[model] = held_out_cases(self.study, outcome, self.dependence)
        return self._cases[model]

    def statistic(self, model: str) -> Statistic:
        """Return the model's statistic for the metric that ranks."""
        if self._was_dropped(model):
            return self.as_far_as(model).statistic(model)
        if model not in self._statistics:
            self._statistics[model] = self._new_statistic(model, self.measure)
        return self._statistics[model]

    def statistic_of(self, model: str, measure: Measure) -> Statistic:
        """Return it for any metric. No other is kept, since each holds arrays over all units."""
        if measure is self.measure:
            return self.statistic(model)
        return self._new_statistic(model, measure)

    @cached_property
    def ranking(self) -> list[str]:
        """All models, best first, and those with no score last.

        A dropped model never leads, though its few splits may have been easy ones.
        """
        names = sorted(self.study.outcomes, key=self._was_dropped)
        merit = np.array([self.measure.sign * self.statistic(name).estimate for name in names])
        if dropped := [i for i, name in enumerate(names) if self._was_dropped(name)]:
            merit[dropped] = np.minimum(merit[dropped], np.fmax.reduce(merit[: dropped[0]]))
        return [names[i] for i in np.argsort(-merit, kind="stable")]

    @cached_property
    def contenders(self) -> list[str]:
        """The rivals, and the models that were dropped on the way."""
        if self._primary is not None:
            return self.rivals
        return [*self.rivals, *filter(self._was_dropped, self.study.candidates)]

    @cached_property
    def scored(self) -> list[str]:
        """The candidates that have a score on all splits."""
        return [name for name in self.study.candidates if self._has_score(name)]

    @property
    def _primary(self) -> str | None:
        """A board of some other models, such as a check's, has none."""
        return self.judging.primary if self.judging.primary in self.study.outcomes else None

    @cached_property
    def rivals(self) -> list[str]:
        """The models that the best is chosen from: the candidates with a score on all splits.

        If none has, the baseline is chosen; but never for fixed predictions, where nothing is left
        to choose. The last resort is the first model that did not fail.
        """
        study = self.study
        if self._primary is not None:
            return [self._primary]
        if self.scored:
            return self.scored
        if study.splits.kind != "fixed" and self._has_score(BASELINE):
            return [BASELINE]
        return [name for name in study.candidates if study.outcomes[name].failure is None][:1]

    @cached_property
    def best(self) -> str:
        estimates = np.array([[self.statistic(name).estimate] for name in self.rivals])
        [winner] = selection.winners(estimates, self.measure.sign, self._preference)
        return self.rivals[winner]

    @cached_property
    def selected(self) -> Selected:
        """The score of the best model, corrected for its having been chosen."""
        expected, naive = self.expected(self.measure), self.statistic(self.best).estimate
        return Selected(
            expected.estimate, expected.lower, expected.upper, self.measure.shown(naive)
        )

    def expected(self, measure: Measure) -> Score:
        """Return any score of the best model, corrected for its having been chosen."""

        def statistic_of(number: int) -> Statistic:
            return self.statistic_of(self.rivals[number], measure)

        own, optimism = self.statistic_of(self.best, measure), 0.0
        if len(self.rivals) > 1 and not own.undefined:
            picked = self._winners_of_draws[: measure.max_draws]
            optimism = selection.optimism(statistic_of, self.rivals.index(self.best), picked)
        return self._score_of(self.best, own, optimism)

    def score(self, model: str, measure: Measure) -> Score:
        board = self.as_far_as(model)
        return board._score_of(model, board.statistic_of(model, measure))

    def score_within(self, period: np.ndarray) -> Score:
        """Score the best model with rows compared only within their periods."""
        cases = replace(self.cases(self.best), fold=period, period=period)
        outcome = self.study.outcomes[self.best]
        statistic = Statistic(self.study, self.dependence, outcome, cases, self.measure)
        return self._score_of(self.best, statistic)

    def scores(self) -> list[Score]:
        """Return every metric of every model."""
        return [self.score(model, measure) for measure in self.measures for model in self.ranking]

    def class_scores(self, model: str) -> list[ClassScore]:
        """Return the model's scores for each class against the rest, if there are classes."""
        target, cases = self.study.target, self.cases(model)
        measures = [measure for measure in target.task.listed_metrics if measure.by_class]
        scores = []
        for position, label in enumerate(target.class_labels):
            study = replace(self.study, target=replace(target, positive=position))
            against_rest = replace(cases, target=replace(cases.target, positive=position))
            for measure in measures:
                statistic = Statistic(
                    study, self.dependence, study.outcomes[model], against_rest, measure
                )
                scores.append(ClassScore(**asdict(self._score_of(model, statistic)), label=label))
        return scores

    def confusion(self, model: str) -> np.ndarray:
        """Return weighted counts, averaged over the repeats so that a row counts once."""
        return confusion_matrix(self.cases(model)) / self.study.splits.times_held_out

    @cached_property
    def _preference(self) -> selection.Preference | None:
        outcomes = [self.study.outcomes[name] for name in self.rivals]
        statistics = [self.statistic(name) for name in self.rivals]
        if self.judging.prefer == "best":
            is_blend = [len(outcome.weights) > 1 for outcome in outcomes]
            return selection.prefer_blends(is_blend, statistics) if any(is_blend) else None
        if self.judging.prefer == "simple":
            expense = [outcome.size for outcome in outcomes]
        else:
            expense = [outcome.fit_seconds or 0 for outcome in outcomes]
        return selection.prefer_least(expense, statistics, self.level, self.judging.margin)

    def _has_score(self, model: str) -> bool:
        if model not in self.study.outcomes or self._was_dropped(model):
            return False
        return not self.statistic(model).undefined

    def _was_dropped(self, model: str) -> bool:
        return self.study.outcomes[model].n_splits is not None

    @cached_property
    def _winners_of_draws(self) -> np.ndarray:
        """Which of the rivals would have been chosen, on each bootstrap draw of the units."""
        drawn = np.array([self.statistic(name).drawn for name in self.rivals])
        return selection.winners(drawn, self.measure.sign, self._preference)

    def _new_statistic(self, model: str, measure: Measure) -> Statistic:
        outcome, cases = self.study.outcomes[model], self.cases(model)
        if measure.ranks and self._is_constant(model):
            # Its shares differ from split to split, which pooling would take for a ranking.
            level = np.zeros((len(cases), max(1, cases.target.n_classes)))
            cases = replace(cases, predicted=Predicted(score=level))
        elif measure.ranks and model in self.study.given and cases.predicted.score is not None:
            cases = replace(cases, predicted=Predicted(score=cases.predicted.score))  # uncalibrated
        return Statistic(self.study, self.dependence, outcome, cases, measure)

    def _is_constant(self, model: str) -> bool:
        """Whether this is our baseline, and not predictions that a user has given that name."""
        return model == BASELINE and model not in self.study.candidates

    def is_exact(self, model: str, statistic: Statistic) -> bool:
        """Whether the score would be the same on any other rows."""
        measure, labels = statistic.measure, statistic.outcome.held_out.pred
        if not (self._is_constant(model) and measure.is_known_for_a_constant):
            return False
        return measure.ranks or (labels is not None and np.ptp(labels) == 0)

    def _score_of(self, model: str, statistic: Statistic, optimism: float = 0.0) -> Score:
        measure, estimate = statistic.measure, statistic.estimate
        if statistic.undefined:
            lower, upper, method, note = np.nan, np.nan, "", statistic.undefined
        elif self.is_exact(model, statistic):
            lower, upper, method, note = estimate, estimate, Method.EXACT.value, ""
        else:
            low, high = measure.bounds(self.study.target)
            estimate = float(np.clip(estimate - measure.sign * optimism, low, high))
            # The correction is itself uncertain, by about its own size.
            spread = spread_of(statistic, plain=self.plain).widened(optimism**2)
            lower, upper = interval(statistic, estimate, spread, self.level)
            method = spread.method.text(self.dependence.description)
            note = "; ".join([*statistic.remarks, *cautions(statistic, lower, upper)])
        return Score(
            model=model,
            metric=measure.name,
            estimate=measure.shown(estimate),
            lower=lower,
            upper=upper,
            train=measure.shown(statistic.training),
            method=method,
            note=note,
        )


def sandwich_variance(board: Scoreboard, influence: np.ndarray) -> float:
    """Sum the influences within each independent unit, and then their squares."""
    one_bin = np.zeros(len(influence), dtype=np.intp)
    return float(sandwich_variances(board, influence, one_bin, np.ones((1, 1)))[0])


def sandwich_variances(
    board: Scoreboard, influence: np.ndarray, bin_of_row: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """Do so for many estimates. Each row of ``factors`` multiplies the influences, by their bin."""

    def over(units: Units) -> np.ndarray:
        unit = units.of_row[board.study.splits.rows]
        by_unit = sparse.csr_array((influence, (unit, bin_of_row)), (units.count, factors.shape[1]))
        correction = units.count / max(1, units.count - 1) if units.clustered else 1
        return ((factors @ (by_unit.T @ by_unit)) * factors).sum(axis=1) * correction

    options = [np.sum([over(units) for units in each], axis=0) for each in board.dependence.sources]
    return board.inflation * np.max(options, axis=0)


def half_width(board: Scoreboard, influence: np.ndarray) -> float:
    """Return the distance from an estimate to either end of its interval."""
    return float(board.quantile * np.sqrt(sandwich_variance(board, influence)))


def with_labels_of_the_budget(board: Scoreboard) -> Scoreboard:
    """Call just the rows within the budget positive, among those that are compared together."""
    study, share, positive = board.study, board.study.target.top, board.study.target.positive
    if share is None or positive is None:
        return board

    def labelled(cases: Cases) -> Predicted:
        return replace(
            cases.predicted, pred=np.where(chosen_rows(cases, share), positive, 1 - positive)
        )

    outcomes = dict(study.outcomes)
    for name, outcome in study.outcomes.items():
        if name not in BASELINES and outcome.held_out.ranking is not None:
            cases, splits = board.cases(name), study.as_far_as(name).splits
            if cases.fold is None:
                cases = replace(cases, fold=splits.repeat[splits.split_of_prediction])
            training = [
                (rows, labelled(cases_of(study, rows, each))) for rows, each in outcome.training
            ]
            apparent = outcome.apparent and labelled(
                cases_of(study, np.arange(splits.n_rows), outcome.apparent)
            )
            outcomes[name] = replace(
                outcome, held_out=labelled(cases), training=training, apparent=apparent
            )
    return Scoreboard(replace(study, outcomes=outcomes), board.measure, board.judging)
