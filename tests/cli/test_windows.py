"""What differs on Windows, as far as it can be tried elsewhere."""

import subprocess
import sys

import click
import pytest

from heldout.cli import main
from heldout.errors import shell_word, shell_words


@pytest.mark.parametrize(
    "word", ["loans.csv", r"C:\data\a.csv", "my run", "C:\\my data\\", "it's so"]
)
def test_a_word_is_quoted_as_windows_expects(word, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert shell_word(word) == subprocess.list2cmdline([word])
    assert shell_words(f"heldout {shell_word(word)} --json") == [
        "heldout",
        shell_word(word),
        "--json",
    ]


def test_a_sign_that_the_shell_would_act_on_is_quoted(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert shell_word("roc_auc>=0.8") == '"roc_auc>=0.8"'


def test_click_is_told_not_to_expand_patterns(monkeypatch):
    monkeypatch.setattr(click.Group, "main", lambda *_, **keywords: keywords)
    assert main.main([])["windows_expand_args"] is False
