"""Targets that can be read in two ways: what the values settle, and what the user is asked."""

import pandas as pd

from heldout.errors import InputError, quote, quoted, shell_word
from heldout.tables.text_column import are_codes
from heldout.tasks.target import folded, similar_sets

ALPHABET = 10
"""More letters than this, in both cases, are meant to be told apart."""
ANSWERS = {"yes", "no", "true", "false", "y", "n"}


def with_one_spelling(labels: pd.Series) -> tuple[pd.Series, list[str]]:
    """Return the labels with each class in its commonest spelling, and a note on that.

    In short labels such as ``Aa``, case may carry the meaning, so there the user is asked.
    """
    if pd.api.types.infer_dtype(labels) != "string":
        return labels, []
    commonest_first = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    sets = similar_sets(commonest_first.index)
    words = {folded(label) for label in commonest_first.index}
    if not sets or (len(words) > ALPHABET and max(map(len, words)) == 1):
        return labels, []
    if any(_is_meant(label, commonest_first[similar]) for similar in sets for label in similar):
        return labels, []
    are_words = max(map(len, words)) > 2 or words <= ANSWERS
    for similar in sets:
        differ_in_case = len({label.strip(" .") for label in similar}) > 1
        if differ_in_case and not (are_words and all(map(_has_usual_case, similar))):
            raise InputError(
                f"The target {quote(labels.name)} has {quoted(similar)}. If they mean the same, "
                f"spell them the same. If they differ, pass --type {shell_word(str(labels.name))} "
                "category, or make the column categorical."
            )
    usual = {label: similar[0] for similar in sets for label in similar[1:]}
    example = f"{quote(sets[0][1])} as {quote(sets[0][0])}"
    note = f"Took the spellings of a class of {quote(labels.name)} as one, such as {example}."
    return labels.replace(usual), [note]


def _is_meant(label: str, counts: pd.Series) -> bool:
    """Whether a capital within a label, as in ``hId``, is too common to be a slip."""
    return not _has_usual_case(label) and counts[label] >= counts.max() / 2


def _has_usual_case(label: str) -> bool:
    return all(
        word in (word.lower(), word.upper(), word.title(), word.capitalize())
        for word in label.split()
    )


def check_na_is_no_class(labels: pd.Series) -> None:
    """Ask what NA means where it stands among codes, or is about as common as a class."""
    classes, n_gaps = labels.dropna().unique().tolist(), int(labels.isna().sum())
    if not n_gaps or not classes or {folded(str(label)) for label in classes} <= ANSWERS:
        return
    if are_codes(map(str, classes)) or n_gaps > len(labels) / (len(classes) + 1) / 2:
        raise InputError(
            f"The target {quote(labels.name)} has NA beside {quoted(classes, limit=3)}. If NA is a "
            "class, pass --not-missing NA (not_missing=). If it is a gap, pass --missing NA "
            "(missing=), or in a frame empty those cells."
        )
