"""How often a forecast's interval holds its true score, and its ranges the later values.

The truth is the final model's score just after the end, in many other courses of its series. On
random walks nothing can beat the last value, so there any verdict that a model does is false.
"""

import math
import sys
import warnings
import zlib
from dataclasses import replace
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from measuring import table
from msgspec import structs
from scipy.signal import lfilter

import heldout
from heldout.api.forecast import Ahead, forecast_cases
from heldout.series.past import Past
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import concatenate, joined

METRICS, LEVEL = ("mase", "mae"), 0.9
COURSES, SHARE_OF_LATER = 30, 0.25


class Setting(NamedTuple):
    series: int
    periods: int
    horizon: int
    season: int
    persistence: float
    """Of each series' own shocks and of the shared ones. At 1 it is a random walk."""
    shared: float
    """The share of the variance of the shocks that all series have in common."""
    models: str = "smoothing,linear"
    are_counts: bool = False


SETTINGS = (
    Setting(1, 120, 1, 1, 0.6, 0),
    Setting(1, 120, 12, 12, 0.8, 0),
    Setting(20, 100, 6, 12, 0.7, 0.5),
    Setting(30, 48, 8, 4, 0.9, 0.3),
    Setting(10, 200, 7, 7, 0.5, 0.9, "smoothing,extra_boosting,blend"),
    Setting(15, 120, 4, 7, 0.9, 0.2, are_counts=True),
    Setting(1, 100, 5, 1, 1, 0),
    Setting(20, 80, 4, 1, 1, 0.7, "smoothing,linear,extra_boosting,blend"),
    Setting(30, 60, 6, 1, 1, 0),
)


def course(setting, sizes, phases, rng):
    """Return series by periods."""
    n_later = math.ceil(SHARE_OF_LATER * setting.periods / setting.horizon) * setting.horizon
    n_periods = setting.periods + n_later
    own, common = rng.normal(size=(setting.series, n_periods)), rng.normal(size=n_periods)
    shocks = np.sqrt(1 - setting.shared) * own + np.sqrt(setting.shared) * common
    y = lfilter([1], [1, -setting.persistence], shocks)
    if setting.season > 1:
        y += 2 * np.sin(2 * np.pi * (np.arange(n_periods) / setting.season + phases))
    return (
        rng.poisson(0.5 * sizes * np.exp(y / 5)) * 1.0 if setting.are_counts else sizes * (500 + y)
    )


def later_cases(model, y, setting):
    """Forecast the later periods of one course, a horizon at a time."""
    series, periods = np.indices(y.shape).reshape(2, -1)
    history = structs.replace(model.history, series=series, periods=periods, values=y.ravel())
    later = periods >= setting.periods
    steps = 1 + (periods[later] - setting.periods) % setting.horizon
    past = Past(history, series[later], periods[later], steps, is_smoothed=True)
    cases = forecast_cases(model, Ahead(pd.DataFrame(past.features({})), past), model.target)
    return replace(cases, target=replace(cases.target, values=y.ravel()[later]))


def replicate(setting, number):
    rng = np.random.default_rng([zlib.crc32(str(setting).encode()), number])
    traits = rng.lognormal(0, 0.7, (setting.series, 1)), rng.random((setting.series, 1))
    wide = pd.DataFrame(course(setting, *traits, rng)[:, : setting.periods])
    rows = wide.rename_axis(index="series", columns="time").stack().reset_index(name="y")
    options = {
        "time": "time",
        "series": "series",
        "horizon": setting.horizon,
        "season": setting.season,
    }
    result = heldout.evaluate(setting.models.split(","), rows, "y", mute="all", **options)
    run, found = result._run, {}
    later = [later_cases(run.model, course(setting, *traits, rng), setting) for _ in range(COURSES)]
    target = joined([each.target for each in later])
    cases = Cases(target, concatenate([each.predicted for each in later]), np.ones(len(target)))
    for measure in (each for each in run._board.measures if each.name in METRICS):
        score = run._board.expected(measure)
        found[measure.name] = score.lower <= measure.value(cases) <= score.upper
    held, _ = run.conformal.holds(cases, LEVEL)
    for name, step in (("first step", 1), ("last step", setting.horizon)):
        found[name] = held[target.outlook["step"] == step].mean()
    if setting.persistence == 1:
        found["false win"] = result.compare().set_index("model").verdict["baseline_last"] == "worse"
    return found


def cells(settings, replications, n_jobs=-1):
    """Return a row for each setting, with the means over its replications."""

    def quietly(setting, numbers):
        with warnings.catch_warnings(action="ignore"):
            return [{"setting": setting, **replicate(setting, number)} for number in numbers]

    batches = np.array_split(np.arange(replications), max(1, replications // 25))
    jobs = (joblib.delayed(quietly)(each, batch.tolist()) for each in settings for batch in batches)
    rows = pd.DataFrame([row for rows in joblib.Parallel(n_jobs)(jobs) for row in rows])
    return rows.set_index("setting").astype(float).groupby(level=0, sort=False).mean()


def main(replications=100):
    found = cells(SETTINGS, replications)
    rows = ([*setting, *(f"{each:.3f}" for each in row)] for setting, *row in found.itertuples())
    table([*Setting._fields, *found.columns], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
