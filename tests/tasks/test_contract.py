"""What every task must do. A new one needs a line in ``samples.of_task``."""

import numpy as np
import pandas as pd
import pytest
from numba import njit
from samples import TASK_SAMPLES, of_new_rows, of_task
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
    """Raw outputs that a model could give: its intercepts, and noise."""
    objective = task.objective(WEIGHTS)
    start = objective.loss.start(objective.outcomes, WEIGHTS)
    width = 1 if objective.loss.shares_slopes else len(start)
    return start + np.random.default_rng(1).normal(size=(ROWS, width))


@pytest.fixture(scope="module")
def result(sample):
    X, y, declared = of_task(sample)
    return h.evaluate(["linear", "tree", "blend"], X, y, cv=3, **declared)


def test_every_task_has_a_sample():
    """A forecast needs series, and has tests of its own."""
    assert {of_task(sample)[2]["task"] for sample in TASK_SAMPLES} == set(TASKS) - {"forecast"}


def test_the_loss_has_the_derivatives_that_it_says(task, raw):
    loss, outcomes = task.loss, task.objective(WEIGHTS).outcomes
    Z = np.column_stack([np.ones(ROWS), np.random.default_rng(2).normal(size=ROWS)])

    def moved(parameters):
        if loss.shares_slopes:
            return raw + (Z @ parameters[:2])[:, None] + np.append(0, parameters[2:])
        return raw + Z @ parameters.reshape(-1, 2).T

    def scores(parameters):
        return loss.scores(Z, moved(parameters), outcomes, WEIGHTS).sum(axis=0)

    information = loss.information(Z, raw, outcomes, WEIGHTS)
    zero = np.zeros(len(information))
    slopes = approx_fprime(
        zero, lambda at: loss.total_and_gradient(moved(at), outcomes, WEIGHTS)[0]
    )
    np.testing.assert_allclose(scores(zero), slopes, rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(information, approx_fprime(zero, scores), rtol=1e-4, atol=1e-3)


def test_the_loss_starts_where_its_gradient_all_but_vanishes(task):
    outcomes = task.objective(WEIGHTS).outcomes
    start = np.tile(task.loss.start(outcomes, WEIGHTS), (ROWS, 1))
    _, gradient = task.loss.total_and_gradient(start, outcomes, WEIGHTS)
    assert np.abs(gradient.sum(axis=0)).max() < 1  # one row


@njit
def run_compiled(loss, raw, outcomes, weights, gradients, curvatures):
    """Only compiled code can call them."""
    compiled_losses.find_derivatives(loss, raw, outcomes, weights, gradients, curvatures)
    return compiled_losses.summed_loss(loss, raw, outcomes, weights)


def test_the_compiled_loss_is_the_same(task):
    objective = task.boosted_objective(WEIGHTS)
    loss, outcomes = objective.loss, np.ascontiguousarray(objective.outcomes, dtype=float)
    raw = np.random.default_rng(1).normal(size=(ROWS, len(loss.start(outcomes, WEIGHTS))))
    value, gradient = loss.total_and_gradient(raw, outcomes, WEIGHTS)
    gradients, curvatures = np.empty((ROWS, 1 + raw.shape[1])), np.empty(raw.shape)
    total = run_compiled(loss.compiled, raw, outcomes, WEIGHTS, gradients, curvatures)
    np.testing.assert_allclose(gradients[:, 1:], -gradient)
    # For counts, the steps are set by the mean of the expected and the observed.
    observed = gradient[:, 0] / 2 if loss.compiled == compiled_losses.POISSON else 0
    expected = loss.curvature(raw, outcomes, WEIGHTS) - observed
    np.testing.assert_allclose(curvatures.mean(axis=1), expected)
    assert total == pytest.approx(value)


def test_in_every_metric_a_weight_counts_as_so_many_rows(task, raw):
    weighted = Cases(task.target, task.loss.link.predicted(raw), WEIGHTS)
    rows = np.repeat(np.arange(ROWS), WEIGHTS.astype(int))
    copied = Cases(task.target.take(rows), weighted.predicted.take(rows), np.ones(len(rows)))
    for measure in task.listed_metrics:
        assert measure.value(weighted) == pytest.approx(measure.value(copied)), measure.name


def test_every_metric_prefers_the_truth_to_noise_and_stays_in_its_bounds(task, raw):
    truth = task.link_of_means.predicted(task.indicators(task.plain().values).astype(float))
    for measure in task.listed_metrics:
        right, noise = (
            measure.value(Cases(task.target, predicted, WEIGHTS))
            for predicted in (truth, task.loss.link.predicted(raw))
        )
        lowest, highest = measure.bounds(task.target)
        assert measure.sign * right > measure.sign * noise, measure.name
        assert lowest <= min(right, noise) and max(right, noise) <= highest, measure.name


def test_a_mix_is_a_weighted_mean(task, raw):
    first, second = task.loss.link.predicted(raw), task.loss.link.predicted(raw[::-1])
    parts = [getattr(each, task.mixed_part) for each in (first, second)]
    mixed = getattr(task.mix([first, second], [0.25, 0.75]), task.mixed_part)
    np.testing.assert_allclose(mixed, 0.25 * parts[0] + 0.75 * parts[1])


def test_a_run_has_every_metric_with_an_interval_and_beats_its_baseline(task, result):
    scores = result.scores().query("model == @result.best")
    assert set(scores.metric) == {measure.name for measure in task.listed_metrics}
    assert scores.estimate.between(scores.lower, scores.upper).all()
    assert (scores.lower < scores.upper).all()
    assert result.compare().set_index("model").verdict["baseline"] == "worse"


def test_a_saved_run_says_and_predicts_the_same(sample, task, result, tmp_path):
    X, _, declared = of_task(sample, seed=1)
    options = of_new_rows(declared, "exposure") | {"level": task.conformal and 0.9, "reasons": 2}
    loaded = h.load(result.save(tmp_path))
    assert str(loaded) == str(result)
    pd.testing.assert_frame_equal(loaded.predict(X, **options), result.predict(X, **options))
    pd.testing.assert_frame_equal(loaded.predictions("tree"), result.predictions("tree"))
    pd.testing.assert_frame_equal(loaded.scores(by="fold"), result.scores(by="fold"))
    assert loaded.compare(result).difference.item() == pytest.approx(0, abs=1e-12)
    assert result.best in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_new_rows_of_the_same_kind_keep_the_promise(sample, result):
    X, y, declared = of_task(sample, 2_000, seed=1)
    promised, metric = result.selected, result.to_dict()["metric"]
    tested = result.test(X, y, **of_new_rows(declared, "event", "exposure"))
    scores = tested.scores().set_index(["model", "metric"]).estimate
    assert promised.lower < scores[result.best, metric] < promised.upper
    assert not result.monitor(X, **of_new_rows(declared, "exposure")).findings


def test_the_model_and_the_contributions_give_what_predict_does(sample, task, result):
    X, _, declared = of_task(sample, 20, seed=1)
    options = of_new_rows(declared, "exposure")
    frame = result.predict(X, **options)
    assert result.model.predict(X, **options) == pytest.approx(frame[task.prediction].to_numpy())
    explained = frame[task.prediction]
    if task.target.n_classes:
        labels = [task.target.pos_label] * len(X) if task.target.pos_label else frame.predicted
        explained = [frame[f"proba_{label}"][row] for row, label in enumerate(labels)]
    np.testing.assert_allclose(result.explain(X, **options).sum(axis=1), explained)


DESIGNS = {
    "groups, weights and subgroups": {
        "groups": np.arange(ROWS) // 4,
        "sample_weight": WEIGHTS,
        "by": np.arange(ROWS) % 2,
        "cv": 3,
    },
    "time": {"time": np.arange(ROWS)},
    ".632+": {"cv": h.Bootstrap(5, ".632+")},
    "optimism": {"cv": h.Bootstrap(5, "optimism")},
    "leave-one-out": {"cv": h.LeaveOneOut(), "groups": np.arange(ROWS) // 20},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_every_design_gives_a_score_near_the_truth_and_a_report(sample, design):
    X, y, declared = of_task(sample)
    result = h.evaluate(["linear", "stump"], X, y, **declared, **DESIGNS[design], mute="all")
    X, y, declared = of_task(sample, 2_000, seed=1)
    tested = result.test(X, y, **of_new_rows(declared, "event", "exposure"), mute="all")
    assert result.selected.lower < tested.selected.estimate < result.selected.upper
    assert result.best in result.to_markdown()


@pytest.mark.slow
def test_a_diagnosis_has_parts_that_add_up(sample):
    X, y, declared = of_task(sample)
    diagnosis = h.diagnose(
        "tree", X, y, rounds=10, permutations=19, importance=True, cv=3, **declared
    )
    parts = diagnosis.bias_variance()
    np.testing.assert_allclose(parts.loss, parts.variance + parts.bias_and_noise)
    assert diagnosis.p_value == pytest.approx(1 / 20)
    assert diagnosis.importance().column[0] in ("a", "b")
    assert "Bias and variance" in diagnosis.to_html()
