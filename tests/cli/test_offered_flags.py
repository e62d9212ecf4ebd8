"""A flag that a refusal offers works as it is printed."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

N_VALUES = {"--type": 2}


def column(*odd, usual=lambda k: 20 + k, name="age"):
    cells = [*map(usual, range(15)), *odd, *map(usual, range(15, 30))]
    return pd.DataFrame({name: cells, "y": "a"}).to_csv(index=False)


def offered(message):
    """Return each choice of flags in a message, cut into words as a shell does."""
    advice = re.split(r"[Pp]ass (?=--)|with (?=--)", message.strip(), maxsplit=1)[1]
    words = shlex.split(advice.removesuffix("."))
    choices = [[]]
    while words:
        word = words.pop(0)
        if word.startswith("--"):
            choices[-1] += [word, *(words.pop(0) for _ in range(N_VALUES.get(word, 1)))]
        elif choices[-1]:
            choices.append([])
    return [choice for choice in choices if choice]


REFUSED = {
    "a word among numbers": (column("ca. 40"), 2),
    "a cell too wide for a spreadsheet": (column("#" * 255), 2),
    "several words": (column("few", "many", "-x"), 2),
    "a quote": (column("5' 10\""), 2),
    "what a shell expands": (column("$HOME `x` \\ !"), 2),
    "a cell like a flag": (column("--help"), 2),
    "an accent that is tidied": (column("e\u0301te\u0301"), 2),
    "a cell of two lines": (column("see\nnote"), 1),
    "a very long cell": (column("x" * 5000), 1),
    "an awkward name": (column("few", name="it's\t$5"), 2),
    "a day that does not exist": (column("2024-02-30", usual=lambda k: f"2024-01-{k + 1:02}"), 2),
    "a word among times": (column("late", usual="10:{:02}".format), 2),
    "a word among money": (column("free", usual="US${}.50".format), 2),
    "two units": (column(*[f"{k} lb" for k in range(9)], usual="{} kg".format), 1),
    "day or month": ("d,y\n01/02/2024,a\n03/04/2024,b\n", 2),
    "decimals or thousands": ("x;y\n1.234;a\n5.678;b\n", 2),
    "no header": ("5.1,3.5,a\n4.9,3.0,b\n4.7,3.2,a\n4.6,3.1,b\n", 2),
    "no header, and only words": ("red,y,n\nred,n,n\nblue,y,y\nblue,n,y\n", 2),
    "too few names": ("x,y\n5.1,3,a\n4.9,2,b\n4.7,1,a\n", 1),
    "a last row cut short": ("x,y,z\n1,2,a\n3,4,b\n5,6", 1),
    "a first row too long": ("x,y,z\n1,5,2,b\n1,2,a\n3,4,a\n", 1),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_each_flag_that_a_refusal_offers_reads_the_file(cli, fault):
    text, n_choices = REFUSED[fault]
    Path("t.csv").write_text(text, encoding="utf-8")
    choices = offered(cli("inspect", "t.csv", code=2).stderr.split("Error:")[1])
    assert len(choices) == n_choices
    for flags in choices:
        assert json.loads(cli("inspect", "t.csv", "--json", *flags).stdout)["rows"] >= 2


def test_the_flag_that_drops_a_column_of_lists(cli):
    pd.DataFrame({"my tags": [[1], [2, 3]], "x": [1, 2], "y": [3, 4]}).to_parquet("t.parquet")
    [flags] = offered(cli("inspect", "t.parquet", code=2).stderr)
    cli("inspect", "t.parquet", *flags)


def test_a_spelling_that_was_declared_a_value_can_be_made_missing(cli):
    Path("t.csv").write_text(column("NA"))
    command = "inspect", "t.csv", "--not-missing", "NA"
    for flags in offered(cli(*command, code=2).stderr):
        cli(*command, *flags)


@pytest.mark.parametrize("sep", ["§", ":", "$", "~"])
def test_the_delimiter_that_the_note_on_one_column_offers(cli, sep):
    Path("t.csv").write_text(column().replace(",", sep), encoding="utf-8")
    [flags] = offered(cli("inspect", "t.csv").stderr)
    columns = json.loads(cli("inspect", "t.csv", "--json", *flags).stdout)["columns"]
    assert [each["name"] for each in columns] == ["age", "y"]


def test_no_flag_is_offered_that_would_not_help(cli):
    Path("t.csv").write_text(column())
    Path("other.csv").write_text("20,1.5\n21,2.5\n25,0.5\n29,7.5\n")
    assert "--" not in cli("inspect", "t.csv", "--join", "other.csv", "--on", "age", code=2).stderr
    Path("t.csv").write_text(column(*"abcdefghijklmnop"))
    assert "--" not in cli("inspect", "t.csv", "--type", "age", "number", code=2).stderr
