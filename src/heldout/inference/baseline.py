"""The baselines of an evaluation: the best constant and, with a time, the last known value."""

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.splits import Splits
from heldout.inference.study import BASELINE, LAST_SEASON, LAST_VALUE, Outcome
from heldout.series.past import LAST, MEAN, SEASON_AGO
from heldout.tasks.metrics.means import MAE
from heldout.tasks.metrics.measure import Measure
from heldout.tasks.target import Predicted, concatenate


def baseline_outcomes(
    data: Dataset, splits: Splits, measure: Measure, series: np.ndarray | None = None
) -> dict[str, Outcome]:
    """Predict the constant that is best by ``measure`` and, with a time, the last known value.

    That is each series' own, where ``series`` numbers them, or else each group's.
    """
    of_series = baselines_of_series(data, splits.rows)
    if BASELINE in of_series:
        return of_series
    constant = _Constant(data, splits, measure)
    everything = np.arange(len(data))
    trained_on = map(splits.train, range(len(splits) if splits.estimate == "optimism" else 1))
    outcomes = {
        BASELINE: Outcome(
            held_out=constant.held_out(),
            training=[(rows, constant.learned_from(rows, len(rows))) for rows in trained_on],
            apparent=constant.learned_from(everything, len(data)),
        )
    }
    if data.roles.time is not None and data.task.has_last_value and not of_series:
        outcomes[LAST_VALUE] = Outcome(
            _last_known(data, splits, data.roles.groups if series is None else series)
        )
    return outcomes | of_series


def baselines_of_series(data: Dataset, rows: np.ndarray) -> dict[str, Outcome]:
    """Repeat each series' last value, last season and, for numbers, mean, as of the origin."""
    target, outcomes = data.target, {}
    if target.outlook is None:
        return {}
    for name, feature in ((BASELINE, MEAN), (LAST_VALUE, LAST), (LAST_SEASON, SEASON_AGO)):
        if feature in data.X and (name != BASELINE or "forecast" in data.task.analyses):
            values = data.X[feature].to_numpy()[rows]
            if target.positive == 0:
                values = 1 - values
            outcomes[name] = Outcome(Predicted(values.astype(target.values.dtype)))
    return outcomes


def error_of_median(data: Dataset, splits: Splits) -> float | None:
    """Return the held-out absolute error of the median, which no other constant beats."""
    if MAE not in data.task.losses or data.target.outlook is not None:
        return None
    errors = np.abs(_Constant(data, splits, MAE).held_out().pred - data.target.values[splits.rows])
    return float(np.average(errors, weights=data.weights[splits.rows]))


class _Constant:
    """The best constant of each split's training rows.

    Taking rows out tilts the rest against them: with even classes, the class that training has more
    of is the one that the test has less of. Every model would seem to beat such a baseline. So,
    unless that looks ahead in time, its class is chosen on all rows.
    """

    def __init__(self, data: Dataset, splits: Splits, measure: Measure) -> None:
        self.data, self.splits, self.measure = data, splits, measure
        self.label = None
        is_ordered = data.roles.time is not None or splits.kind == "forward"
        if data.task.is_stratified and not is_ordered:
            self.label = data.task.best_constant(measure, data.weights)

    def held_out(self) -> Predicted:
        splits = self.splits
        if splits.kind == "leave-one-out" and self.data.task.is_best_at_the_mean(self.measure):
            return Predicted(self._means_without_each()[splits.split_of_prediction])
        if splits.kind == "leave-one-out" or self._has_fold_of_one_class():
            return self.learned_from(np.arange(len(self.data)), len(splits.rows))
        by_split = [
            self.learned_from(train, len(test), j) for j, (train, test) in enumerate(splits)
        ]
        return concatenate(by_split)

    def learned_from(self, train: np.ndarray, n_rows: int, seed: int = 0) -> Predicted:
        task, weights = self.data.target.take(train).task, self.data.weights[train]
        best = task.best_constant(self.measure, weights) if self.label is None else self.label
        return task.constant(best, task.typical(weights), n_rows, seed)

    def _means_without_each(self) -> np.ndarray:
        splits, weights = self.splits, self.data.weights

        def training_sums(values: np.ndarray) -> np.ndarray:
            return values.sum() - np.bincount(splits.split_of_prediction, values[splits.rows])

        return training_sums(weights * self.data.target.values) / training_sums(weights)

    def _has_fold_of_one_class(self) -> bool:
        task, splits = self.data.task, self.splits
        if not task.is_stratified or splits.kind != "folds":
            return False
        return any(np.ptp(task.strata[splits.test(j)]) == 0 for j in range(len(splits)))


def _last_known(data: Dataset, splits: Splits, series: np.ndarray | None) -> Predicted:
    """Predict for each row the latest target that lies at least the splits' gap before it.

    That is its own series' where the series has one. Rows of one time count together, by their mean
    or their likeliest class. There are no probabilities: one row's class as a certainty would only
    make log loss absurd.
    """
    assert data.roles.time is not None
    _, step = np.unique(data.roles.time, return_inverse=True)
    least_lag = max(1, min(step[test].min() - step[train].max() for train, test in splits))
    known_until = step[splits.rows] - least_lag

    target = data.target
    first = splits.train(0)
    [fallback] = target.take(first).task.typical_by(np.zeros_like(first), data.weights[first])
    predictions = np.full(len(splits.rows), fallback)
    no_groups = np.zeros(len(data), dtype=int)
    for group in [no_groups] if series is None else [no_groups, series]:
        n_steps = step.max() + 1
        cells, cell_of_row = np.unique(group * n_steps + step, return_inverse=True)
        earliest = group[splits.rows] * n_steps
        latest = np.searchsorted(cells, earliest + known_until, side="right") - 1
        is_known = (latest >= 0) & (cells[latest] >= earliest)
        predictions[is_known] = data.task.typical_by(cell_of_row, data.weights)[latest[is_known]]
    return Predicted(predictions.astype(target.values.dtype))
