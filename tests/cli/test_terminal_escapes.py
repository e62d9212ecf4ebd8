"""Control characters in the data are shown as text, and never reach a terminal."""

import json
import re

import click.testing
import pandas as pd
import pytest

import heldout as h

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
X = pd.DataFrame({"k\x1b[1m": ["a\x1b]0;title\x07", "b\x9b2J\u202e"] * 20})
Y = pd.Series(["no\x1b[31m", "yes\x9b0m"] * 20, name="y")


def test_a_tree_shows_them_as_text():
    tree, rules = h.TreeClassifier().fit(X, Y), h.RuleClassifier().fit(X, Y)
    texts = [tree.export_text(), tree.explain(X[:1]), tree.export_dot(), rules.export_text()]
    for text in [*texts, *tree.rules().rule]:
        assert not CONTROL.search(text)
        assert "\\x1b" in text


def test_an_error_shows_them_as_text():
    with pytest.raises(h.InputError) as raised:
        h.evaluate("stump", X, "absent")
    assert not CONTROL.search(str(raised.value))


def test_commands_show_them_as_text_but_pipe_them_unchanged(cli, monkeypatch):
    X.assign(y=Y).to_csv("t.csv", index=False)
    ran = cli("tree", "t.csv", "--target", "y", "--cv", 2, "--jobs", 1, "--out", "run", "--json")
    assert not CONTROL.search(ran.output)
    assert json.loads(ran.stdout)["classes"] == list(Y[:2])
    predict = ["predict", "run", "t.csv", "--keep", X.columns[0]]
    assert Y[0] in cli(*predict).stdout
    monkeypatch.setattr(click.testing._NamedTextIOWrapper, "isatty", lambda _: True)
    shown = cli(*predict).stdout
    assert not CONTROL.search(shown)
    assert "no\\x1b[31m" in shown
