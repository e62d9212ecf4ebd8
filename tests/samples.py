"""Small made-up tables, and estimators whose answers a test dictates."""

import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import Ridge

from heldout.learners.catalogue import BUILT_IN
from heldout.tasks.target import Target


def customers(rows=160, seed=0):
    """Every kind of column, missing cells, and a target that depends on three of them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows).astype(float),
            "income": rng.lognormal(10, 0.5, rows).round(2),
            "plan": rng.choice(["basic", "plus", "pro"], rows),
            "member": rng.random(rows) < 0.4,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    signal = (frame.age - 50) / 10 + 1.5 * (frame.plan == "basic") - frame.member - 1
    frame["churn"] = np.where(signal + rng.logistic(size=rows) > 0, "left", "stayed")
    frame.loc[rng.random(rows) < 0.05, "age"] = np.nan
    frame.loc[rng.random(rows) < 0.05, "plan"] = None
    return frame


def linear(rows=120, columns=4, classes=0, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    y = X[:, 0] - X[:, -1] / 2 + noise * rng.normal(size=rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    return X, y


def score_of(result, metric, model=None):
    scores = result.scores().set_index(["model", "metric"])
    return scores.loc[(model or result.best, metric)]


def codes(result):
    return [finding.code for finding in result.findings]


class Echo(ClassifierMixin, BaseEstimator):
    """Gives one column of X as its probability of the second class."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        p = np.asarray(X, dtype=float)[:, self.column]
        return np.column_stack([1 - p, p])

    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.5).astype(int)


class EchoNumber(RegressorMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.asarray(X, dtype=float)[:, self.column]


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("out of cheese")

    def predict(self, X):
        raise AssertionError


class Spy(RegressorMixin, BaseEstimator):
    """Records the row numbers, which are in the first column, that it fits on and predicts."""

    def __init__(self, log=None, setting=0):
        self.log, self.setting = log, setting

    def __sklearn_clone__(self):
        return type(self)(self.log, self.setting)

    def fit(self, X, y, sample_weight=None):
        self.trained_on_ = np.asarray(X)[:, 0].astype(int)
        return self

    def predict(self, X):
        self.log.append((self.trained_on_, np.asarray(X)[:, 0].astype(int)))
        return np.full(len(X), float(len(self.log) - 1))


class Counted(RegressorMixin, BaseEstimator):
    """Ridge regression that adds a character to a file for each fit."""

    def __init__(self, log=None, alpha=1.0):
        self.log, self.alpha = log, alpha

    def fit(self, X, y, sample_weight=None):
        with Path(self.log).open("a") as log:
            log.write(".")
        self.model_ = Ridge(self.alpha).fit(X, y, sample_weight)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class Fatal(EchoNumber):
    """Kills its process in fit: always, or only while the file ``mark`` does not exist."""

    def __init__(self, mark=None, column=0):
        self.mark, self.column = mark, column

    def fit(self, X, y):
        if self.mark is None or not Path(self.mark).exists():
            if self.mark is not None:
                Path(self.mark).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)


PLAIN_SAMPLES = ("two classes", "three classes", "numbers")
OTHER_SAMPLES = ("counts", "grades", "times")
TASK_SAMPLES = (*PLAIN_SAMPLES, *OTHER_SAMPLES)


def signal_of(X):
    return X.a + np.sin(2 * X.b) + X.a * X.c / 2


def of_task(sample, rows=200, seed=0):
    """Rows with a curve and an interaction, and the keywords that declare their task."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    y = (signal_of(X) + rng.normal(size=rows) / 2).rename("y")
    if sample == "numbers":
        return X, y, {"task": "regression"}
    if sample == "counts":
        exposure = rng.uniform(0.5, 2, rows)
        counts = pd.Series(rng.poisson(2 * exposure * np.exp(y / 2)), name="y")
        return X, counts, {"task": "count", "exposure": exposure}
    if sample == "times":
        times, ends = 10 * rng.exponential(np.exp(-y)), rng.uniform(2, 30, rows)
        declared = {"task": "survival", "event": times <= ends, "horizon": 8}
        return X, pd.Series(np.minimum(times, ends).round(1), name="y"), declared
    cuts = [0] if sample == "two classes" else [-0.6, 0.6]
    labels = np.array(["low", "mid", "high"])[np.digitize(y, cuts)]
    if sample == "grades":
        return X, pd.Series(labels, name="y"), {"task": "ordered", "order": ["low", "mid", "high"]}
    return X, pd.Series(labels, name="y"), {"task": "classification"}


def of_new_rows(declared, *roles):
    """Of those keywords, the ones that new rows need again."""
    return {role: declared[role] for role in roles if role in declared}


def with_roles_in_columns(sample, seed=0):
    """As ``of_task``, with any exposure among the columns; or amounts that are judged by RMSLE."""
    X, y, declared = of_task("numbers" if sample == "amounts" else sample, seed=seed)
    if sample == "amounts":
        return X, np.exp(y), {"metric": "rmsle"}
    if "exposure" in declared:
        return X.assign(years=declared["exposure"]), y, declared | {"exposure": "years"}
    return X, y, declared


CLASSIFIERS = [
    name for name, entry in BUILT_IN.items() if entry.suits(Target(np.arange(2), np.arange(2)).task)
]
