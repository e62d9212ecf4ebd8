import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import customers

import heldout as h

QUICK = ["--models", "stump", "--cv", "2", "--jobs", "1"]
FRAME = customers().assign(id=[f"{k:04}" for k in range(160)])


def columns_of(ran):
    return {column["name"]: column for column in json.loads(ran.stdout)["columns"]}


def test_inspect_shows_how_standard_input_was_read(cli):
    text = "Export\n" + FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    ran = cli("inspect", "-", stdin=text.encode("utf-16"))
    for words in (
        "160 rows and 7 columns",
        "utf-16",
        "semicolon",
        "Header row 2",
        "(decimal comma)",
        "(day first)",
        "identifier-column",
    ):
        assert words in " ".join(ran.stdout.split())
    assert max(map(len, ran.stdout.splitlines())) <= 80
    columns = columns_of(cli("inspect", "-", "--json", "--type", "ID", "number", stdin=text))
    assert (columns["id"]["range"], columns["age"]["missing"]) == ([0, 159], FRAME.age.isna().sum())


def test_a_stray_word_stops_only_those_who_use_its_column(cli):
    FRAME.astype({"age": object}).replace({"age": {FRAME.age[0]: "ca. 40"}}).to_csv(
        "c.csv", index=False
    )
    ran = cli("inspect", "c.csv", code=2)
    assert "unclear" in ran.stdout
    assert 'row 2 holds "ca. 40"' in ran.stderr
    assert cli("evaluate", "c.csv", "--target", "churn", code=2).stderr == ran.stderr
    cli("evaluate", "c.csv", "--target", " Churn", "--drop", "AGE", *QUICK)


def test_new_rows_are_read_as_in_training(cli):
    size = np.array(["1", "2", "3+", "-999"])[np.arange(160) % 4]
    pd.DataFrame(
        {
            "Home size": size,
            "x": np.arange(160) % 7,
            "y": np.where(np.isin(size, ["2", "-999"]), "=a()", "-1"),
        }
    ).to_csv("c.csv", index=False)
    cli("tree", "c.csv", "--target", "y", "--missing", "-999", *QUICK[2:], "--out", "run")
    Path("new.csv").write_text("note;X;home_size\n@me;1;1\nca. 3;2;2\n5;3;-999\n")
    said = cli("predict", "run", "new.csv", "--keep", "note").stdout
    assert said.splitlines() == [
        "note,predicted,proba_-1,proba_=a()",
        "'@me,-1,1.0,0.0",
        "ca. 3,'=a(),0.0,1.0",
        "5,'=a(),0.0,1.0",
    ]
    assert 'lack "x"' in cli("predict", "run", "-", stdin="Home size\n1\n", code=2).stderr
    assert (
        'row 2 holds "few"'
        in cli("predict", "run", "-", stdin="Home size,x\n1,few\n", code=2).stderr
    )
    assert "not lost" in cli("predict", "run", "new.csv", "--out", "new.csv", code=2).stderr


def test_join_equals_a_left_merge_and_reports_what_has_no_match(cli):
    FRAME.drop(columns="age").to_csv("c.csv", index=False)
    ages = FRAME[["id", "age"]][:4:-1]
    ages.rename(columns={"id": "ID"}).to_excel("ages.xlsx", index=False)
    ran = cli(
        "evaluate",
        "c.csv",
        "--target",
        "churn",
        "--join",
        "ages.xlsx",
        "--on",
        "id",
        "--drop",
        "id",
        *QUICK,
        "--json",
    )
    merged = FRAME.drop(columns="age").merge(ages, how="left").drop(columns="id")
    assert (
        json.loads(ran.stdout)["scores"]
        == h.evaluate("stump", merged, "churn", cv=2).to_dict()["scores"]
    )
    assert "5 rows found no match" in ran.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,z\n0001,1\n0001,2\n", "rows 2 and 3"),
        ("id,z\n1,1\n2,2\n", "No row has a match"),
        ("key,z\n1,1\n", 'no column "id"'),
    ],
)
def test_a_join_that_cannot_be_right_is_refused(cli, text, message):
    FRAME.to_csv("c.csv", index=False)
    assert (
        message in cli("inspect", "c.csv", "--join", "-", "--on", "id", stdin=text, code=2).stderr
    )


def test_findings_count_rows_as_a_spreadsheet_does_and_copies_can_be_dropped(cli):
    frame = customers()
    Path("c.csv").write_text("Title\n\n" + pd.concat([frame[:40], frame]).to_csv(index=False))
    words = ["evaluate", "c.csv", "--target", "churn", *QUICK, "--json"]
    assert "as rows 4 and 44 do" in cli("inspect", "c.csv", "--json").stdout
    dropped = json.loads(cli(*words, "--drop-duplicates", "--out", "run").stdout)
    [copies] = dropped["notes"]
    assert dropped["rows"] == 160
    assert copies == "Left out 40 rows with the same values as an earlier one."
    said, read = (
        h.load("run").predictions(),
        pd.read_csv(io.StringIO(Path("c.csv").read_text()), skiprows=2),
    )
    assert said.actual.tolist() == read.churn[said.row].tolist()
