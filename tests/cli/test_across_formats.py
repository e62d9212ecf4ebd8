"""A model that is trained on a table in one format predicts the same from every other."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import heldout as h

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(seed, n, gaps=0.1):
    """Each column counts, and so do its gaps."""
    rng = np.random.default_rng(seed)
    days = rng.integers(0, 700, n)
    X = pd.DataFrame(
        {
            "rate": rng.integers(2, 60, n) / 100,
            "price": rng.uniform(100, 9000, n).round(2),
            "rooms": rng.integers(1, 9, n).astype(float),
            "town": rng.choice(["Köln", "New York", "Oslo"], n),
            "member": pd.array(rng.random(n) < 0.5, "boolean"),
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    y = 100 * X.rate + X.price / 100 + 5 * X.rooms + 9 * X.town.str.len() + days / 10
    missing = rng.random(X.shape) < gaps
    y += 30 * X.member.astype(int) + missing @ np.arange(10, 70, 10) + rng.normal(size=n)
    return X.mask(missing).assign(y=y.round(3))


def shown(cells, form):
    return cells.astype(object).map(form, na_action="ignore")


def as_typed_in_america(frame, path):
    frame.assign(
        rate=shown(frame.rate, "{:.0%}".format),
        price=shown(frame.price, "${:,.2f}".format),
        member=shown(frame.member, lambda is_member: "Yes" if is_member else "No"),
        day=frame.day.dt.strftime("%b %d, %Y"),
    ).to_csv(path, index=False, na_rep="N/A")


def as_saved_in_germany(frame, path):
    frame.assign(rate=shown(frame.rate, lambda rate: f"{100 * rate:.0f} %")).to_csv(
        path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y", encoding="cp1252"
    )


def as_workbook_with_percent(frame, path):
    frame.to_excel(path, index=False)
    book = openpyxl.load_workbook(path)
    for cell in book.active["A"][1:]:
        cell.number_format = "0%"
    book.save(path)


def for_statistics(frame):
    return frame.astype({"member": float}).assign(town=frame.town.fillna("").astype(object))


WRITERS = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "american.csv": as_typed_in_america,
    "german.csv": as_saved_in_germany,
    "t.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t", na_rep="NA"),
    "t.parquet": pd.DataFrame.to_parquet,
    "t.jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "plain.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "percent.xlsx": as_workbook_with_percent,
    "t.dta": lambda frame, path: for_statistics(frame).to_stata(
        path, write_index=False, version=118
    ),
    "t.sav": lambda frame, path: pyreadstat.write_sav(for_statistics(frame), path),
    "t.xpt": lambda frame, path: pyreadstat.write_xport(for_statistics(frame), path),
}
QUICK = ("american.csv", "percent.xlsx", "t.dta")


def saved(frame, name):
    WRITERS[name](frame, name)
    return name


@pytest.mark.slow
@pytest.mark.parametrize(
    "trained_on",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in WRITERS],
)
def test_the_format_of_a_file_changes_no_prediction(trained_on, cli):
    training = table(0, 200)
    quickly = "--models", "linear", "--cv", 2, "--jobs", 1, "--out", "run", "--mute", "all"
    cli("evaluate", saved(training, trained_on), "--target", "y", *quickly)
    if trained_on.endswith(("dta", "sav", "xpt")):  # which have no booleans
        training = training.astype({"member": float})
    of_frame, run = h.evaluate("linear", training, "y", cv=2, mute="all"), h.load("run")

    @settings(max_examples=3, suppress_health_check=[HealthCheck.too_slow])
    @given(seed=st.integers(1, 10**6), n=st.integers(20, 60), gaps=st.sampled_from([0.1, 0, 0.3]))
    def check(seed, n, gaps):
        new = table(seed, n, gaps)
        expected = of_frame.predict(new).predicted.tolist()
        for name in WRITERS:
            printed = cli("predict", "run", saved(new, name)).stdout
            found = pd.read_csv(io.StringIO(printed)).predicted.tolist()
            assert found == pytest.approx(expected, rel=1e-6), name
            read = h.read_table(name)
            assert run.model.predict(read).tolist() == pytest.approx(expected, rel=1e-6), name
            Path(name).unlink()

    check()


def test_one_row_in_percent_after_a_workbook(cli):
    rates = np.arange(1, 61)
    as_workbook_with_percent(
        pd.DataFrame({"rate": rates / 100, "y": rates + rates % 3 / 10}), "t.xlsx"
    )
    cli("evaluate", "t.xlsx", "--target", "y", "--models", "linear", "--cv", 3, "--out", "run")
    Path("new.csv").write_text("rate,y\n20%,20\n")
    assert float(cli("predict", "run", "new.csv").stdout.split()[-1]) == pytest.approx(20, abs=0.5)


def test_another_unit_is_refused_by_every_verb(cli):
    weights = np.arange(1, 61)
    for unit in ("kg", "lb"):
        frame = pd.DataFrame({"mass": [f"{each} {unit}" for each in weights], "y": weights + 0.5})
        frame.to_csv(f"{unit}.csv", index=False)
    cli("evaluate", "kg.csv", "--target", "y", "--models", "linear", "--cv", 3, "--out", "run")
    for verb in ("predict", "test", "monitor"):
        assert (
            "was in kg in training, and here is in lb" in cli(verb, "run", "lb.csv", code=2).stderr
        )
    with pytest.raises(h.InputError, match="here is in lb"):
        h.load("run").model.predict(frame)
