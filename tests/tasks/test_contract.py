"""What every task must do. A new one needs a line in ``samples.of_task``."""

import numpy as np
import pandas as pd
import pytest
from numba import njit
from samples import TASK_SAMPLES, of_task
from scipy.optimize import approx_fprime

import heldout as h
from heldout.data.dataset import read_dataset
from heldout.tasks import compiled_losses
from heldout.tasks.catalogue import TASKS
from heldout.tasks.metrics.measure import Cases

ROWS = 200
WEIGHTS = np.random.default_rng(0).integers(1, 4, ROWS).astype(float)


@pytest.fixture(params=TASK_SAMPLES, scope="module")
def sample(request):
    return request.param


@pytest.fixture(scope="module")
def task(sample):
    X, y, declared = of_task(sample)
    return read_dataset(X, y, **declared)[0].task


@pytest.fixture(scope="module")
def raw(task):
    return np.random.default_rng(1).normal(size=task.outcomes.shape)


@pytest.fixture(scope="module")
def result(sample):
    X, y, declared = of_task(sample)
    return h.evaluate(["linear", "tree", "blend"], X, y, cv=3, **declared)


def test_every_task_has_a_sample():
    assert {of_task(sample)[2]["task"] for sample in TASK_SAMPLES} == set(TASKS)


def test_the_loss_has_the_derivatives_that_it_says(task, raw):
    loss, outcomes = task.loss, task.outcomes[:1]
    mean = loss.value_and_mean(raw[:1], outcomes)[1]
    slope = approx_fprime(raw[0], lambda at: loss.value(at[None], outcomes)[0])
    bend = approx_fprime(raw[0], lambda at: loss.value_and_mean(at[None], outcomes)[1][0])
    np.testing.assert_allclose((mean - outcomes)[0], slope, atol=1e-6)
    np.testing.assert_allclose(loss.curvature(mean)[0], np.diag(np.atleast_2d(bend)), atol=1e-6)


def test_the_loss_starts_where_its_gradient_all_but_vanishes(task):
    start = np.tile(task.loss.start(task.outcomes, WEIGHTS), (ROWS, 1))
    mean = task.loss.value_and_mean(start, task.outcomes)[1]
    assert np.abs(WEIGHTS @ (mean - task.outcomes)).max() < 1  # one row


@njit
def run_compiled(loss, raw, outcomes, weights, gradients, curvatures):
    """Only compiled code can call them."""
    compiled_losses.find_derivatives(loss, raw, outcomes, weights, gradients, curvatures)
    return compiled_losses.summed_loss(loss, raw, outcomes, weights)


def test_the_compiled_loss_is_the_same(task, raw):
    loss, outcomes = task.loss, np.ascontiguousarray(task.outcomes, dtype=float)
    value, mean = loss.value_and_mean(raw, outcomes)
    gradients, curvatures = np.empty((ROWS, 1 + raw.shape[1])), np.empty(raw.shape)
    total = run_compiled(loss.compiled, raw, outcomes, WEIGHTS, gradients, curvatures)
    np.testing.assert_allclose(gradients[:, 1:], WEIGHTS[:, None] * (outcomes - mean))
    np.testing.assert_allclose(curvatures, WEIGHTS[:, None] * loss.curvature(mean))
    assert total == pytest.approx(WEIGHTS @ value)


def test_in_every_metric_a_weight_counts_as_so_many_rows(task, raw):
    weighted = Cases(task.target, task.loss.link.predicted(raw), WEIGHTS)
    rows = np.repeat(np.arange(ROWS), WEIGHTS.astype(int))
    copied = Cases(task.target.take(rows), weighted.predicted.take(rows), np.ones(len(rows)))
    for measure in applicable(task.target):
        assert measure.value(weighted) == pytest.approx(measure.value(copied)), measure.name


def test_every_metric_prefers_the_truth_to_noise_and_stays_in_its_bounds(task, raw):
    truth = task.link_of_means.predicted(task.indicators(task.target.values).astype(float))
    for measure in applicable(task.target):
        right, noise = (
            measure.value(Cases(task.target, predicted, WEIGHTS))
            for predicted in (truth, task.loss.link.predicted(raw))
        )
        lowest, highest = measure.bounds(task.target)
        assert measure.sign * right > measure.sign * noise, measure.name
        assert lowest <= min(right, noise) and max(right, noise) <= highest, measure.name


def test_a_mix_is_a_weighted_mean(task, raw):
    first, second = task.loss.link.predicted(raw), task.loss.link.predicted(-raw)
    parts = [getattr(each, task.mixed_part) for each in (first, second)]
    mixed = getattr(task.mix([first, second], [0.25, 0.75]), task.mixed_part)
    np.testing.assert_allclose(mixed, 0.25 * parts[0] + 0.75 * parts[1])


def test_a_run_has_every_metric_with_an_interval_and_beats_its_baseline(task, result):
    scores = result.scores().query("model == @result.best")
    assert set(scores.metric) == {measure.name for measure in applicable(task.target)}
    assert scores.estimate.between(scores.lower, scores.upper).all()
    assert (scores.lower < scores.upper).all()
    assert result.compare().set_index("model").verdict["baseline"] == "worse"


def test_a_saved_run_says_and_predicts_the_same(sample, result, tmp_path):
    X, _, _ = of_task(sample, seed=1)
    loaded = h.load(result.save(tmp_path))
    assert str(loaded) == str(result)
    pd.testing.assert_frame_equal(loaded.predict(X, level=0.9), result.predict(X, level=0.9))
    assert result.best in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_new_rows_of_the_same_kind_keep_the_promise(sample, result):
    X, y, _ = of_task(sample, 2_000, seed=1)
    promised, metric = result.selected, result.to_dict()["metric"]
    tested = result.test(X, y).scores().set_index(["model", "metric"]).estimate
    assert promised.lower < tested[result.best, metric] < promised.upper
    assert not result.monitor(X).findings
