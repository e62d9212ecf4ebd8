"""How often the 95% interval holds the true score, for survival, counts and ordered classes.

The truth is the final model's score on many fresh rows. For survival those are not censored before
the horizon, so that the truth owes nothing to the weights for censoring. Harrell's C depends on the
censoring, and so has its truth from fresh rows that are censored as the sample was.
"""

import sys
import warnings
import zlib
from dataclasses import replace
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from measuring import table

import heldout
from heldout.tasks.metrics.measure import Cases

FRESH_ROWS = 20_000
SLOPES = np.array([0.6, -0.4, 0.3, 0, 0])
METRICS = {
    "survival": ("concordance", "harrell_c", "roc_auc", "brier"),
    "count": ("poisson_deviance", "mae"),
    "ordered": ("rps", "quadratic_kappa"),
    "regression": ("wape", "mape", "rmsle"),
}


class Setting(NamedTuple):
    task: str
    rows: int
    noise: float = 0
    """The share that is censored, the variance of a count's own factor, or an amount's log SD."""
    learner: str = "linear"
    group_size: int = 1
    cv: object = "auto"
    """Or `score`, for the predictions of a model that was fitted on other rows."""

    def __str__(self):
        noise = {"survival": f"{self.noise:.0%} censored", "count": f"overdispersion {self.noise}"}
        groups = f"groups of {self.group_size}" if self.group_size > 1 else None
        cv = {"auto": None, "score": "score"}.get(self.cv, f"{self.cv} folds")
        parts = self.task, f"{self.rows} rows", noise.get(self.task), self.learner, groups, cv
        return ", ".join(filter(None, parts))


SETTINGS = [
    Setting("survival", 300, 0.2),
    Setting("survival", 300, 0.5),
    Setting("survival", 300, 0.8),
    Setting("survival", 100, 0.5, cv=5),
    Setting("survival", 600, 0.8, "forest", cv=5),
    Setting("survival", 400, 0.2, "extra_boosting", cv=5),
    Setting("survival", 400, 0.5, "tree", cv=5),
    Setting("survival", 400, 0.5, group_size=10),
    Setting("survival", 400, 0.8, group_size=25, cv=5),
    Setting("survival", 200, 0.2, cv="score"),
    Setting("survival", 200, 0.8, cv="score"),
    Setting("count", 200, 0, cv=5),
    Setting("count", 600, 1),
    Setting("count", 300, 3, cv=5),
    Setting("count", 400, 1, "extra_boosting", cv=5),
    Setting("count", 600, 0.5, group_size=10, cv=5),
    Setting("count", 200, 1, cv="score"),
    Setting("ordered", 150, cv=5),
    Setting("ordered", 600),
    Setting("ordered", 400, learner="forest", cv=5),
    Setting("ordered", 600, group_size=10, cv=5),
    Setting("ordered", 100, cv="score"),
    Setting("regression", 400, 0.5, cv=5),
    Setting("regression", 300, 1, cv="score"),
]


def signal_of(setting, rng, rows):
    """Return the features, the true sum of their effects, and each row's group."""
    X, group = rng.normal(size=(rows, len(SLOPES))), np.arange(rows) // setting.group_size
    if setting.group_size == 1:
        return X, X @ SLOPES, None
    of_groups = rng.normal(size=(group.max() + 1, 2))[group]
    X[:, 0] = of_groups[:, 0]
    return X, X @ SLOPES + 0.5 * of_groups[:, 1], group


def follow_up(signal, rng, censored):
    """Return Weibull times, ends of follow-up that censor this share of them, and a horizon.

    The ends are uniform up to a longest one, and the horizon is half of that, or the median time.
    """

    def draw(signal, rng):
        times = (rng.exponential(size=len(signal)) / np.exp(signal)) ** (1 / 1.5)
        return times, rng.random(len(signal))

    pilot = np.random.default_rng(0)
    times, ends = draw(pilot.normal(0, np.linalg.norm(SLOPES), FRESH_ROWS), pilot)
    longest = np.quantile(times / ends, 1 - censored)
    horizon = min(longest / 2, np.median(times))
    times, ends = draw(signal, rng)
    return times, longest * ends, horizon


def sample(setting, rng, rows):
    """Return features, target and the keywords that go with them; and any uncensored times."""
    X, signal, groups = signal_of(setting, rng, rows)
    keywords = {"task": setting.task, "groups": groups}
    if setting.task == "survival":
        times, ends, horizon = follow_up(signal, rng, setting.noise)
        keywords |= {"event": times <= ends, "horizon": horizon}
        return X, np.minimum(times, ends), keywords, times
    if setting.task == "count":
        exposure, spread = rng.uniform(0.2, 2, rows), setting.noise
        factor = rng.gamma(1 / spread, spread, rows) if spread else 1
        y, keywords["exposure"] = rng.poisson(exposure * np.exp(signal) * factor), exposure
    elif setting.task == "ordered":
        y = np.digitize(1.5 * signal + rng.logistic(size=rows), [-1.5, 0, 2.5])
        keywords["order"] = [0, 1, 2, 3]
    else:
        y = np.exp(3 + signal + setting.noise * rng.normal(size=rows))
    return X, y, keywords, None


def judged(setting, rng, number):
    """Return a result, and the run that holds the model which it speaks of."""
    X, y, keywords, _ = sample(setting, rng, setting.rows)
    cv = heldout.Holdout() if setting.cv == "score" else setting.cv
    metric = "rmsle" if setting.task == "regression" else "auto"
    trained = heldout.evaluate(
        setting.learner, X, y, cv=cv, metric=metric, mute="all", random_state=number, **keywords
    )
    if setting.cv != "score":
        return trained, trained._run
    X, y, keywords, _ = sample(setting, rng, setting.rows)
    predicted = predict_for(trained._run, X)
    given = {"y_pred": predicted.pred * keywords.get("exposure", 1)}
    if setting.task in ("survival", "ordered"):
        given = {"y_proba": predicted.pred if predicted.proba is None else predicted.proba}
    return heldout.score(y, mute="all", **given, **keywords), trained._run


def predict_for(run, X):
    return run.model.predict(X, run.study.target)


def replicate(setting, number):
    """Yield for each metric whether its interval holds the truth."""
    rng = np.random.default_rng([zlib.crc32(str(setting).encode()), number])
    result, run = judged(setting, rng, number)
    board = result._run._board
    X, y, keywords, whole_times = sample(setting, rng, FRESH_ROWS)
    target = replace(board.study.target, values=y, exposure=keywords.get("exposure"))
    censored = Cases(
        replace(target, event=keywords.get("event")), predict_for(run, X), np.ones(len(y))
    )
    fresh = censored
    if whole_times is not None:
        target = replace(target, values=whole_times, event=np.ones(len(y), dtype=bool))
        fresh = replace(censored, target=target)
    for measure in (each for each in board.measures if each.name in METRICS[setting.task]):
        score = board.expected(measure)
        truth = measure.shown(measure.value(censored if measure.name == "harrell_c" else fresh))
        if not np.isnan(score.estimate):
            yield setting.task, str(setting), measure.name, score.lower <= truth <= score.upper


def cells(settings, replications, n_jobs=-1):
    """Return the coverage of each cell, which is one setting and one metric."""

    def quietly(setting, numbers):
        with warnings.catch_warnings(action="ignore"):
            return [row for number in numbers for row in replicate(setting, number)]

    batches = np.array_split(np.arange(replications), max(1, replications // 50))
    jobs = (joblib.delayed(quietly)(each, batch.tolist()) for each in settings for batch in batches)
    rows = [row for rows in joblib.Parallel(n_jobs)(jobs) for row in rows]
    frame = pd.DataFrame(rows, columns=["task", "setting", "metric", "held"])
    return frame.groupby(["task", "setting", "metric"], sort=False).held.mean()


def main(replications=200):
    found = cells(SETTINGS, replications)
    parts = [*found.groupby("task", sort=False), ("all", found)]
    rows = ([name, len(part), f"{part.mean():.3f}", f"{part.min():.3f}"] for name, part in parts)
    table(["task", "cells", "mean coverage", "worst"], rows)
    rows = ([*cell[1:], f"{held:.3f}"] for cell, held in found[found < 0.92].items())
    table(["below 0.92", "metric", "coverage"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
