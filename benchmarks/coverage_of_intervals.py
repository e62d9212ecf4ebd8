"""How often the 95% interval holds the true score of the final model, beside what is done today."""

import sys
import warnings
import zlib
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import reference_data
from coverage_settings import CONFIRMED, DEVELOPED, ONE_REPEAT, SCHEMES
from learners import lineup
from measuring import table
from scipy import stats
from worlds import REAL, SLOPES, WORLDS

import heldout
from heldout.analyses.periods import PastPeriods
from heldout.analyses.subgroups import subgroup_scores
from heldout.inference.scoreboard import Scoreboard
from heldout.model.foreign.predict import predict
from heldout.tasks.metrics.measure import Cases

METHODS = ("heldout", "corrected t", "row bootstrap", "t over folds")
SAY_THE_SAME = ("error", "mse")
"""Their intervals are those of accuracy and RMSE, so they would only count twice."""


def run(setting, rng, number):
    """Return a result, the model that it speaks of, the sample's features, and fresh rows."""
    X, y, roles, fresh = WORLDS[setting.world](rng, setting.rows)
    options = {"mute": "all"}
    if y.dtype.kind != "f" and fresh[1].max() == 1:
        options["costs"] = {(1, 0): 50 if setting.world == "rare dear misses" else 4}
    models = lineup(setting.learner, X, y, rng)
    if setting.design == "time limit":  # which is over before the first fit has ended
        options["time_limit"] = 0.001
    if setting.design not in ("score", "test"):
        options |= {"metric": setting.chooser or "auto", "cv": SCHEMES[setting.scheme]}
        result = heldout.evaluate(models, X, y, random_state=number, **roles, **options)
        return result, result.model, X, fresh
    earlier_X, earlier_y, _, _ = WORLDS[setting.world](rng, setting.rows)
    trained = heldout.evaluate(models, earlier_X, earlier_y, cv=heldout.Holdout(), **options)
    model = trained.model
    if setting.design == "test":
        return trained.test(X, y, mute="all", **roles), model, X, fresh
    if y.dtype.kind != "f":
        options["y_proba"] = model.predict_proba(X)
    return heldout.score(y, y_pred=model.predict(X), **roles, **options), model, X, fresh


def fresh_cases(model, target, X, y, extras):
    target = replace(target, values=y if target.classes is None else target.encode(y))
    weights, period = extras.get("weights", np.ones(len(y))), extras.get("period")
    return Cases(target, predict(model, X, target), weights, period, period)


def rivals(board, measure):
    """What users do today, around the chosen model's own uncorrected score."""
    study = board.study
    by_row = replace(study, roles=replace(study.roles, groups=None, time=None))
    by_row = replace(by_row, splits=replace(study.splits, kind="folds"))
    statistic = Scoreboard(by_row, measure, board.judging).statistic(board.best)
    power = 0.5 if measure.root else 1
    found = {"row bootstrap": np.nanquantile(statistic.drawn**power, [0.025, 0.975])}
    folds = statistic.split_scores**power
    folds = folds[np.isfinite(folds)]
    if len(folds) > 1:
        reach = stats.t.ppf(0.975, len(folds) - 1) * folds.std(ddof=1) * np.array([-1, 1])
        corrected = np.sqrt(1 / len(folds) + study.splits.test_share)
        found["t over folds"] = folds.mean() + reach / np.sqrt(len(folds))
        found["corrected t"] = folds.mean() + reach * corrected
    return found


def coefficients(setting, rng):
    """Yield whether the intervals of the built-in `linear` hold the true coefficients."""
    X, y, _, _ = WORLDS[setting.world](rng, setting.rows)
    result = heldout.evaluate("linear", X, y, cv=heldout.Holdout(), mute="all")
    terms = result.table("coefficients")[1:].dropna(subset="lower")
    for k, term in enumerate(terms.itertuples(), 1):
        held = term.lower <= SLOPES[setting.world] / k <= term.upper
        metric = "largest coefficient" if k == 1 else "other coefficients"
        yield {"setting": setting, "metric": metric, "heldout": float(held)}


def next_periods(setting, board, fresh):
    """Yield for each metric the share of single new periods whose score the range holds."""
    periods = [fresh.take(rows) for rows in fresh.by_period()[:20]]
    for measure in (each for each in board.measures if each.name not in SAY_THE_SAME):
        own = Scoreboard(board.study, measure, board.judging)
        ends = PastPeriods(own, own.best).next_period(own.selected, own.level)
        scores = np.array([measure.shown(measure.value(cases)) for cases in periods])
        held = np.mean((ends.lower <= scores) & (scores <= ends.upper))
        yield {"setting": setting, "metric": measure.name, "heldout": held}


def replicate(setting, number):
    """Yield a row for each metric of one sample."""
    rng = np.random.default_rng([zlib.crc32(str(setting).encode()), number])
    if setting.design == "coefficients":
        yield from coefficients(setting, rng)
        return
    result, model, X, (new_X, new_y, extras) = run(setting, rng, number)
    board = result._run._board
    measures = [each for each in board.measures if each.name not in SAY_THE_SAME]
    if setting.learner in ("tree", "neighbours"):  # with probabilities of 0, it is only clipping
        measures = [each for each in measures if each.name != "log_loss"]
    if setting.design in ("score", "test"):  # these compare all rows with all
        extras = extras | {"period": None}
    fresh = fresh_cases(model, board.study.target, new_X, new_y, extras)
    if setting.design == "next period":
        yield from next_periods(setting, board, fresh)
        return
    if setting.design == "subgroup":
        inside = pd.Categorical.from_codes(np.where(X[:, -1] > 0, 0, -1), ["inside"])
        scores = subgroup_scores(board, inside, measures)
        fresh = fresh.take(np.flatnonzero(new_X[:, -1] > 0))
    else:
        scores = [board.expected(measure) for measure in measures]
    has_folds = setting.design == "evaluate" and setting.scheme in ("auto", *ONE_REPEAT)

    for measure, score in zip(measures, scores, strict=True):
        truth = measure.shown(measure.value(fresh))
        if np.isnan(score.estimate) or np.isnan(truth):
            continue
        row = {"setting": setting, "metric": measure.name}
        if setting.chooser:
            naive = board.score(board.best, measure).estimate
            row["optimism"] = measure.sign * (score.estimate - truth)
            row["uncorrected"] = measure.sign * (naive - truth)
        ends = {"heldout": (score.lower, score.upper)}
        if has_folds and measure.name in ("accuracy", "roc_auc", "rmse", "r2"):
            ends |= rivals(board, measure)
        for method, (lower, upper) in ends.items():
            row |= {method: float(lower <= truth <= upper), f"{method} width": upper - lower}
        yield row


def cells(settings, replications, n_jobs=-1):
    """Return the coverage and the median width of each method in each cell."""

    def quietly(setting, numbers):
        with warnings.catch_warnings(action="ignore"):
            return [row for number in numbers for row in replicate(setting, number)]

    batches = np.array_split(np.arange(replications), max(1, replications // 50))
    tasks = (
        joblib.delayed(quietly)(each, batch.tolist()) for each in settings for batch in batches
    )
    frame = pd.DataFrame([row for rows in joblib.Parallel(n_jobs)(tasks) for row in rows])
    by_cell = frame.assign(setting=frame.setting.map(str)).groupby(
        ["setting", "metric"], sort=False
    )
    return by_cell.mean().assign(**by_cell.median().filter(like="width"))


def summary_row(title, coverage):
    figures = f"{coverage.mean():.3f}", f"{coverage.min():.2f}", f"{(coverage >= 0.92).mean():.0%}"
    return [title, len(coverage), *figures]


def report(title, settings, found):
    def among(test):
        return found.heldout[[str(each) for each in settings if test(each)]]

    has_costs = found.index.get_level_values("metric") == "cost"
    parts = {
        "all": found.heldout,
        "one repeat": among(lambda each: each.scheme in ONE_REPEAT and not each.chooser),
        "few groups": among(lambda each: "sites" in each.world or each.world == "groups of 20"),
        "panels": among(lambda each: "panel" in each.world),
        "costs": found.heldout[has_costs],
        "score and test": among(lambda each: each.design in ("score", "test")),
        "copies of rows": among(lambda each: "copies" in each.world),
        "a time limit": among(lambda each: each.design == "time limit"),
        "the next single period": among(lambda each: each.design == "next period"),
        "coefficients": among(lambda each: each.design == "coefficients"),
        "the best of 30": among(lambda each: each.chooser),
    }
    header = ["number", "mean coverage", "worst", "at 0.92 or more"]
    table([title, *header], (summary_row(*part) for part in parts.items() if len(part[1])))

    both = found.dropna(subset="corrected t")
    widths = {m: (both[f"{m} width"] / both["corrected t width"]).median() for m in METHODS}
    rows = ([*summary_row(method, both[method]), f"{widths[method]:.2f}"] for method in METHODS)
    table(["method", *header, "width"], rows)

    short = found[found.heldout < 0.92].iterrows()
    rows = ([*cell, f"{row.heldout:.2f}"] for cell, row in short)
    table(["below 0.92", "metric", "coverage"], rows)
    if "optimism" in found:
        shown = found.index.isin(["accuracy", "roc_auc", "f1", "r2"], level="metric")
        chosen = found[shown].dropna(subset="optimism").iterrows()
        rows = (
            [*cell, f"{row.heldout:.2f}", f"{row.optimism:+.3f}", f"{row.uncorrected:+.3f}"]
            for cell, row in chosen
        )
        table(["the best of 30", "metric", "coverage", "optimism", "uncorrected"], rows)


def main(replications=200):
    if reference_data.find() is None:
        print(f"The cells on public data are skipped: {reference_data.UNSET}.")
    for title, listed in (("cells confirmed on", CONFIRMED), ("cells developed on", DEVELOPED)):
        settings = [each for each in listed if each.world not in REAL or reference_data.find()]
        report(title, settings, cells(settings, replications))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
