"""The help of each verb, and the length of what a run prints."""

import shlex

import click
import pytest
from samples import customers

import heldout as h
from heldout.cli import main
from heldout.cli.command import FIRST, OTHERS, TOPICS


@pytest.mark.parametrize("verb", main.commands.values(), ids=main.commands)
def test_a_verb_has_an_example_that_it_takes_and_words_for_every_flag(verb, cli):
    shown = cli(verb.name, "--help").stdout
    assert verb.examples
    for example in verb.examples:
        assert example in shown
        verb.make_context(verb.name, shlex.split(example)[2:])
    for flag in (each for each in verb.params if isinstance(each, click.Option)):
        assert flag.help
        assert shown.count(f"\n  {flag.opts[0]} ") + shown.count(f"\n  {flag.opts[0]}\n") == 1
    assert shown.partition(f"{OTHERS}:")[2].count("\n  -") <= 6


def test_evaluate_starts_with_a_few_flags_and_has_a_topic_for_all_others(cli):
    first, *others, last = cli("evaluate", "--help").stdout.split("\n\n")[3:]
    assert first.startswith(FIRST)
    assert all(part.count("\n  --") <= 8 for part in [first, *others[:4]])
    assert all(part.partition(":")[0] in TOPICS for part in others)
    assert "--" not in last.replace("--help", "")


def test_a_run_prints_one_screen_and_says_where_the_rest_is(cli):
    customers(400).to_csv("rows.csv", index=False)
    command = ["evaluate", "rows.csv", "--target", "churn", "--cv", "2", "--out", "run"]
    short, full = cli(*command).stdout, cli(*command, "--full").stdout
    assert len(short.splitlines()) <= 45
    assert "in the report. --full prints" in short
    assert ["Confusion matrix" in each for each in (short, full)] == [False, True]
    assert full.strip() == str(h.load("run"))
