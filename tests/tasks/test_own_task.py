"""A task that no source file knows gets all that the built-in ones get."""

import numpy as np
import pytest
from scipy.special import expit, xlogy
from sklearn.metrics import log_loss

import heldout as h
from heldout.tasks.catalogue import TASKS
from heldout.tasks.metrics.means import MAE, RowMean
from heldout.tasks.numbers import Numbers


def cross_entropy(cases):
    share, predicted = cases.target.values, np.clip(cases.pred, 1e-3, 1 - 1e-3)
    return -xlogy(share, predicted) - xlogy(1 - share, 1 - predicted)


class Shares(Numbers):
    """Predicting a share, from 0 to 1."""

    name = "share"
    metrics = (RowMean("cross_entropy", cross_entropy, lambda _: (0.0, np.inf)), MAE)
    key_metrics = ("cross_entropy", "mae")

    @classmethod
    def read(cls, column, *options):
        if not column.between(0, 1).all():
            raise h.InputError("A share lies from 0 to 1.")
        return super().read(column, *options)

    def how_good(self, score):
        return f"is off by {100 * score('mae').estimate:.0f} points"


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(TASKS, Shares.name, Shares)


X = np.random.default_rng(0).normal(size=(300, 3))
Y = np.random.default_rng(1).binomial(20, expit(X[:, 0] - X[:, 1] / 2)) / 20


def test_it_gets_scores_intervals_a_saved_run_and_a_report(tmp_path):
    result = h.evaluate(["linear", "tree", "blend"], X, Y, task="share", cv=h.CrossValidation(3, 1))

    own = result.scores().set_index(["model", "metric"]).loc["linear", "cross_entropy"]
    held_out = result.predictions("linear")
    predicted = np.tile(held_out.predicted.clip(1e-3, 1 - 1e-3), 2)
    weights = np.concatenate([held_out.actual, 1 - held_out.actual])
    expected = log_loss(np.repeat([1, 0], len(held_out)), predicted, sample_weight=weights)
    assert own.estimate == pytest.approx(expected)
    assert own.lower < own.estimate < own.upper

    loaded = h.load(result.save(tmp_path))
    assert (loaded.to_dict()["task"], loaded.to_dict()["metric"]) == ("share", "cross_entropy")
    assert loaded.predict(X, level=0.9).equals(result.predict(X, level=0.9))
    assert " points" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_it_checks_its_own_target():
    with pytest.raises(h.InputError, match="A share lies from 0 to 1"):
        h.evaluate("linear", X, 2 * Y, task="share")
