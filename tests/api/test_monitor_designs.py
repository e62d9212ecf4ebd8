"""``monitor`` and ``test`` stay quiet where nothing has changed, in every design."""

import numpy as np
import pandas as pd
import pytest
from alarms import DESIGNS, SIZES, one_sample
from scipy.signal import lfilter

import heldout as h
from heldout.data.profile import Layout, Likeness
from heldout.data.roles import Roles


def fitted(X, y, **options):
    return h.evaluate("linear", X, y, **{"cv": 3, "mute": "all"} | options)


def shifted(result, rows):
    return result.monitor(rows).shifts().query("shifted").column.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_false_alarms_are_rare_and_a_large_shift_is_found(design):
    case = next(iter(SIZES.values()))
    counts = np.sum([one_sample(design, 1_000 + k, case) for k in range(6)], axis=0)
    of_monitor, without_roles, _, large_shifts, of_test, of_bare_test, _ = counts
    assert of_monitor + without_roles <= 1
    assert max(of_test, of_bare_test) <= 1
    assert large_shifts >= 3


@pytest.mark.parametrize("memory", [0, 0.6, 0.9])
def test_the_design_effect_of_a_series_is_that_of_the_formula(memory):
    values = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=20_000))
    roles = Roles(time=np.arange(20_000))
    effect = Likeness.of(values[:, None], roles).design_effect(Layout(20_000))
    assert effect == pytest.approx((1 + memory) / (1 - memory), rel=0.2)


def test_the_design_effect_of_groups_is_kishs():
    rng, groups = np.random.default_rng(0), np.repeat(range(2_000), 5)
    values = rng.normal(size=2_000)[groups] + rng.normal(size=10_000)  # a correlation of a half
    effect = Likeness.of(values[:, None], Roles(groups=groups)).design_effect(Layout(900, 21))
    assert effect == pytest.approx(1 + 20 / 2, rel=0.1)


def test_another_unit_is_found_in_a_series_that_trends():
    day = np.arange(400.0)
    table = pd.DataFrame({"day": day, "price": 50 + day / 40, "y": np.sin(day)})
    result, later = fitted(table[:360], "y", time="day"), table[360:]
    assert shifted(result, later) == []
    assert shifted(result, later.assign(price=100 * later.price)) == ["price"]


@pytest.mark.parametrize(
    "rounded", [lambda x: x.round(6), lambda x: x.round(2), lambda x: x.astype("float32")]
)
def test_rounding_either_file_is_no_shift(rounded):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"share": rng.permutation(np.arange(600) % 5 + 1) / 13})
    y = X.share + rng.normal(size=600)
    assert shifted(fitted(X, y), rounded(X[:300])) == []
    assert shifted(fitted(X.round(5), y), X[:300]) == []
    assert shifted(fitted(X, y), rounded(X[:300] + 2 / 13)) == ["share"]


def test_texts_of_other_words_have_shifted_also_once_saved(tmp_path):
    rng = np.random.default_rng(0)

    def texts(prefix):
        picks = rng.zipf(1.3, (300, 9)) % 5_000
        return pd.DataFrame({"note": [" ".join(f"{prefix}{k}" for k in row) for row in picks]})

    result = h.load(fitted(texts("a"), rng.normal(size=300)).save(tmp_path))
    assert shifted(result, texts("a")) == []
    row = result.monitor(texts("b")).shifts().iloc[0]
    assert (row.shifted, row["size"] > 0.9) == (True, True)
    assert "unknown words in 100%" in row.how


def test_new_codes_among_many_have_shifted():
    rng = np.random.default_rng(0)
    codes = pd.Series(rng.integers(600, size=7_000)).astype(str)
    old, new = ("A-" + codes[:6_000]).to_frame("code"), ("A-" + codes[6_000:]).to_frame("code")
    result = fitted(old, rng.normal(size=6_000))
    assert shifted(result, new) == []
    is_rare = ~new.code.isin(old.code.value_counts().index[:150])
    assert shifted(result, new.mask(is_rare, "B" + new.code, axis=0)) == ["code"]


def test_new_groups_may_bring_their_own_levels():
    rng, clinic = np.random.default_rng(0), np.repeat(range(90), 20)
    table = pd.DataFrame({"clinic": clinic, "ward": [f"w{k}" for k in clinic]})
    table = table.assign(x=rng.normal(size=1_800), y=rng.normal(size=1_800))
    assert shifted(fitted(table[:1_200], "y", groups="clinic"), table[1_200:]) == []


def test_rows_without_weights_are_held_to_the_promise_without_them():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3_000)
    table = pd.DataFrame({"x": x, "y": x + rng.normal(0, np.where(x > 0, 0.3, 2))})
    result = fitted(table[:2_000], "y", sample_weight=np.where(x[:2_000] > 0, 20, 1))
    tested = result.test(table[2_000:], "y")
    assert tested.selected.lower > 2 * result.selected.upper
    assert tested.to_dict()["promised"]["verdict"] != "worse"


@pytest.mark.parametrize(("spread", "step"), [(5, 1), (15, 5)])
def test_nor_is_rounding_a_measurement_coarsely_or_sorting_it(spread, step):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(50, spread, 4_000).round(3)})
    result, new = fitted(X[:2_000], rng.normal(size=2_000)), (X[2_000:] / step).round() * step
    assert shifted(result, new) == shifted(result, new.sort_values("size")) == []
    assert shifted(result, new + spread) == ["size"]


def test_copies_among_the_new_rows_raise_no_alarm():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3_000, 4))
    result = fitted(X[:2_000], X[:2_000, 0] + rng.normal(size=2_000))
    files = np.split(X[2_000:], 10)
    assert sum(bool(result.monitor(np.tile(rows, (5, 1))).findings) for rows in files) <= 1


def test_the_promise_of_a_weighted_bootstrap_is_the_same_once_saved(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 3)), rng.normal(size=400)
    cv, weights = h.Bootstrap(5, ".632+"), rng.uniform(1, 2, 300)
    result = h.evaluate("tree", X[:300], y[:300], cv=cv, sample_weight=weights)
    fresh, loaded = (
        each.test(X[300:], y[300:]).to_dict()["promised"]
        for each in (result, h.load(result.save(tmp_path)))
    )
    assert fresh == loaded
