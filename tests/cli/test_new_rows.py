"""New files that are not written quite like the training file."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heldout as h

QUICKLY = ("--target", "y", "--models", "linear", "--cv", 3, "--jobs", 1, "--out", "run")
STEP = np.arange(90)


def predicted(cli, text, *flags, code=0):
    Path("new.csv").write_text(text)
    ran = cli("predict", "run", "new.csv", *flags, code=code)
    return ran if code else (pd.read_csv(io.StringIO(ran.stdout), dtype=str), ran.stderr)


def train(cli, columns, *flags, **dialect):
    pd.DataFrame(columns).to_csv("old.csv", index=False, **dialect)
    return cli("evaluate", "old.csv", *QUICKLY, *flags)


def test_codes_match_as_fractions_and_unknown_ones_are_named(cli):
    train(cli, {"x": STEP % 3, "y": 10 * (STEP % 3 == 2) + STEP / 1000}, "--type", "x", "category")
    said, notes = predicted(cli, "id,x\na,1.0\nb,2.0\nc,\n")
    assert said.predicted.astype(float)[:2].round().tolist() == [0, 10]
    assert not notes
    assert 'does not know: "7"' in predicted(cli, "id,x\na,7\nb,2\n")[1]
    assert '"x" is empty' in predicted(cli, "id,x\na,\nb,\n")[1]


@pytest.mark.parametrize(("unit", "other"), [(" kg", "100 lb"), ("%", "0.5")])
def test_another_unit_is_refused(cli, unit, other):
    train(cli, {"w": [f"{k}{unit}" for k in STEP], "y": 2.0 * STEP + 0.5})
    assert "in training" in predicted(cli, f"id,w\na,{other}\n", code=2).stderr
    for same in (f"50{unit}", "50"):
        assert float(predicted(cli, f"id,w\na,{same}\n")[0].predicted[0]) == pytest.approx(
            100.5, 0.01
        )


def test_the_order_of_dates_and_the_decimal_mark_are_those_of_training(cli):
    days = pd.date_range("2024-01-01", periods=90).strftime("%d/%m/%Y")
    train(cli, {"day": days, "x": STEP % 7 * 500.5, "y": STEP + 0.5}, sep=";", decimal=",")
    plain = predicted(cli, "day,x\n2024-03-02,1250\n")[0]
    assert predicted(cli, "day;x\n02/03/2024;1.250\n")[0].equals(plain)


@pytest.mark.parametrize(
    "cells",
    [
        [f"US${1000 * k + 370:,.2f}" for k in STEP],
        [f"{k // 6}:{k % 6}0" for k in STEP],
        pd.to_timedelta(STEP * 5, "h").astype(str),
        pd.date_range("2010-01-01", periods=90, freq="MS").strftime("%b-%y"),
    ],
    ids=["money", "times of day", "durations", "months"],
)
def test_a_line_is_learned_from_cells_that_are_not_plain_numbers(cli, cells):
    train(cli, {"x": cells, "y": STEP + 0.5})
    said, _ = predicted(cli, f'x\n"{cells[10]}"\n"{cells[80]}"\n')
    assert said.predicted.astype(float).tolist() == pytest.approx([10.5, 80.5], abs=0.5)


def test_dotted_codes_stay_apart_in_new_rows(cli):
    codes = np.array(["007.1", "250.0", "250.00"])[STEP % 3]
    train(cli, {"x": codes, "y": 10 * (STEP % 3) + STEP / 1000})
    said, _ = predicted(cli, "x\n250.00\n250.0\n")
    assert said.predicted.astype(float).round().tolist() == [20, 10]


def test_money_as_the_target_is_a_quantity(cli):
    train(cli, {"x": STEP, "y": [f"US${1000 * k + 370:,.2f}" for k in STEP]})
    assert float(predicted(cli, "x\n32\n")[0].predicted[0]) == pytest.approx(32_370, rel=0.01)


def test_copied_cells_keep_their_text(cli):
    keys = {"sku": ["12E3", "7", "8"], "phone": ["+4915", "+331", "+12"], "v": ["1.10", "1.1", "2"]}
    columns = {name: values * 30 for name, values in keys.items()}
    columns |= {"region": ["NA", "EU", "APAC"] * 30, "x": STEP, "y": STEP % 2}
    assert "--not-missing NA" in train(cli, columns).stderr
    source = pd.read_csv("old.csv", dtype=str, na_filter=False)
    flags = [word for name in [*keys, "region"] for word in ("--keep", name)]
    kept = pd.read_csv(
        io.StringIO(cli("predict", "run", "old.csv", *flags).stdout), dtype=str, na_filter=False
    )
    assert kept.iloc[:, :4].equals(source.iloc[:, :4])
    cli("split", "old.csv", "--target", "y")
    parts = (Path(f"old-{part}.csv").read_text().splitlines() for part in ("train", "test"))
    assert {line for part in parts for line in part} == {*Path("old.csv").read_text().splitlines()}


def test_the_baseline_never_answers_for_the_model(cli):
    train(cli, {"x": STEP, "y": (STEP >= 20).astype(int)}, "--metric", "precision")
    pd.DataFrame({"x": -STEP, "y": (STEP >= 9).astype(int)}).to_csv("new.csv", index=False)
    ran = cli("test", "run", "new.csv", "--require", "accuracy>=0.7", code=3)
    assert "The precision of linear is undefined" in ran.stdout


def test_error_is_required_as_strictly_as_accuracy(cli):
    rng = np.random.default_rng(0)
    pd.DataFrame({name: rng.integers(2, size=80) for name in "yabcde"}).to_csv("p.csv", index=False)
    models = [word for name in "abcde" for word in ("--pred", name)]
    bars = "--require", "accuracy>=0", "--require", "error<=1"
    notes = cli("score", "p.csv", "--target", "y", "--metric", "accuracy", *models, *bars).stderr
    ends = [float(line.split()[-1].rstrip(".")) for line in notes.splitlines() if "is met" in line]
    assert sum(ends) == pytest.approx(1, abs=1e-3)


def test_a_series_is_not_the_column_whose_name_it_kept():
    frame = pd.DataFrame({"p": 1 + STEP % 9, "y": np.sin(STEP)})
    run = h.evaluate("linear", frame, "y", sample_weight=1 / frame.p, cv=3)
    errors = run.model.predict(frame[["p"]]) - frame.y
    assert run.test(frame, "y").selected.estimate == pytest.approx(np.sqrt((errors**2).mean()))


def test_other_groups_are_no_shift():
    def visits(seed, patients):
        own = np.random.default_rng(seed).normal(size=(patients, 5)).repeat(10, axis=0)
        frame = pd.DataFrame(own, columns=list("abcdy"))
        return frame.assign(who=1000 * seed + np.arange(len(own)) // 10)

    def codes(rows):
        return [finding.code for finding in run.test(rows, "y").findings]

    run = h.evaluate("linear", visits(0, 80), "y", groups="who", cv=3)
    assert "test-shift" not in codes(visits(1, 20))
    assert "test-shift" in codes(visits(1, 20).assign(a=lambda frame: frame.a + 5))
