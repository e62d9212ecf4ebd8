"""Columns that name a row, a patient or customer with several rows, or a batch of rows.

A batch says where, when or by whom a row was collected, which should not predict its target.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import contingency, mode

from heldout.analyses.checks.columns import (
    INDIVIDUALS,
    ColumnSample,
    quantile_bins,
    share_between_groups,
)
from heldout.analyses.checks.evidence import (
    Evidence,
    matters,
    refuting,
    score_text,
    shown_score,
)
from heldout.analyses.checks.findings import Finding, Severity
from heldout.analyses.checks.survey import MIN_ROWS, Survey
from heldout.data.cells import named_columns
from heldout.data.dataset import Dataset
from heldout.digits import significant
from heldout.errors import quote, shell_word
from heldout.inference.comparison import room
from heldout.inference.scoreboard import Scoreboard
from heldout.tasks.target import folded

MIN_ENTITIES = 8
MAX_COLUMNS_REPORTED = 2
ALIKE_FROM = 0.6
"""The share of a feature's variance that lies between entities, if their own rows are alike."""
WARNING_FROM, ERROR_FROM = 0.5, 1.0
"""How much larger the errors by group must be, where only the targets of a value are alike."""
TARGET_ALIKE_FROM = 0.3
SMOOTH_FROM = 0.9
"""Where nearby numbers explain so much, what equal ones add is only a finer measurement."""
FEATURES_TO_COMPARE = 12

PREDICTIVE_FROM = 0.3
"""A share of the target's variance."""

EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
PERSONS = {
    *("patient", "subject", "participant", "person", "individual", "respondent", "donor"),
    *("customer", "client", "user", "employee", "student", "pupil", "borrower", "mrn"),
}
"""As a whole name, these mean a person. "family" or "account" may as well mean a kind."""
KINDS_OF_NAME = {"", "first", "last", "full", "given", "sur", "maiden", "nick", *INDIVIDUALS}
CONTACTS = {"phone", "telephone", "tel", "mobile", "ssn", "iban", "passport", "address"}
FEWEST_PERSONS = 8
FEWEST_NAMES = 30
"""With fewer values, "name" or "phone" is taken for that of a product or a kind."""
SMALLEST_PHONE_NUMBER = 1e6

RUNS = {"batch", "lot", "run", "plate", "chip", "lane", "session", "wave", "cohort", "study", "day"}
PLACES = {"site", "centre", "center", "hospital", "clinic", "lab", "laboratory", "facility"}
PEOPLE = {"operator", "technician", "rater", "interviewer"}
INSTRUMENTS = {"machine", "scanner", "instrument", "device", "source"}
BATCH_WORDS = RUNS | PLACES | PEOPLE | INSTRUMENTS

# Values of Cramér's V, between a batch and the target.
BATCH_FROM = 0.55
BATCH_ERROR_FROM = 0.9
NOTE_FROM, LEAK_FROM = 0.7, 0.98
"""For a feature that nothing else marks as a batch. A closer match is reported as a leak."""
MOST_BATCHES, MOST_GUESSES = 60, 2


def check_repeated_entity(evidence: Evidence) -> Iterator[Finding]:
    for column in entity_columns(evidence.survey):
        if finding := _entity_finding(column, evidence):
            yield finding


def _entity_finding(column: ColumnSample, evidence: Evidence) -> Finding | None:
    survey, board = evidence.survey, evidence.board
    finding = Finding(
        "repeated-entity",
        "warning" if column.names_individuals else "note",
        f"Column {quote(column.name)} has {len(column.counts):,} values with about "
        f"{significant(column.counts.mean(), 2)} rows each, which shuffled splits put on both "
        "sides.",
        f"If the model is for new ones, pass --group {shell_word(column.name)} (groups=). If not, "
        "pass --mute repeated-entity.",
        (column.name,),
    )
    are_entities = is_of_entities(column, survey)
    if board is None or evidence.chosen is None:
        return finding if are_entities or column.looks_like_key else None
    by_group = evidence.refitted(_with_groups_declared(column, evidence.data))
    if np.isnan(by_group.statistic(board.best).estimate):
        return finding if are_entities else None
    scores = (
        f"By row, {board.best} scores {score_text(board, board.best)}; by group, "
        f"{score_text(by_group, board.best)}."
    )
    finding = replace(finding, message=f"{finding.message} {scores}")
    if not _is_clearly_worse(by_group, board):
        return finding if are_entities else None
    # Any useful category, such as a town, scores somewhat worse by group. That alone is no fault.
    refit = refuting(board, by_group, board.best, f"On new values of {quote(column.name)}")
    scores_apart = board.selected.estimate, shown_score(by_group, board.best)
    if refit and (are_entities or matters(board, *scores_apart, ERROR_FROM)):
        return replace(finding, severity="error", refit=refit)
    if are_entities or column.looks_like_key or matters(board, *scores_apart, WARNING_FROM):
        return replace(finding, severity="warning")
    return finding


def is_of_entities(column: ColumnSample, survey: Survey) -> bool:
    """Whether the rows that share a value are of one thing, by being alike or by its name."""
    return column.names_individuals or _rows_are_alike(column, survey, 1)


def entity_columns(survey: Survey) -> list[ColumnSample]:
    """Return the columns that seem to name things with several rows each, the likeliest first."""
    if survey.data.roles.declared_groups is not None or survey.data.roles.time is not None:
        return []
    columns = [column for column in survey.columns if _names_entities(column, survey)]

    def likeliness(column: ColumnSample) -> tuple[bool, ...]:
        return column.names_individuals, is_of_entities(column, survey), column.is_named_like_key

    columns.sort(key=likeliness, reverse=True)
    return columns[:MAX_COLUMNS_REPORTED]


def as_groups(column: ColumnSample) -> np.ndarray:
    """Return a group number for each row. A row whose cell is missing is a group of its own."""
    groups = column.codes.copy()
    missing = groups < 0
    groups[missing] = len(column.counts) + np.arange(missing.sum())
    return groups


def _with_groups_declared(column: ColumnSample, data: Dataset) -> Dataset:
    """Return the data as if this column were declared as the group.

    A group is not a feature. But a user's pipeline may ask for the column by name, so it is made
    constant instead of being dropped. Numbers that may be a measurement stay as they are, or
    their loss would pass for the effect of the groups.
    """
    X = data.X
    is_key = column.is_named_like_key or column.names_individuals
    may_measure = column.kind == "number" and not is_key
    if column.is_feature and not may_measure:
        position = list(named_columns(X)).index(column.name)
        X = X.copy()
        cells = X.iloc if isinstance(X, pd.DataFrame) else X
        cells[:, position] = column.cells.dropna().iloc[0]
    return replace(data, X=X, roles=replace(data.roles, groups=as_groups(column), of_copies=False))


def _is_clearly_worse(by_group: Scoreboard, by_row: Scoreboard) -> bool:
    """Whether the score by row lies beyond the interval by group, and by enough to matter."""
    model, measure = by_row.best, by_row.measure
    row_score, group_score = by_row.score(model, measure), by_group.score(model, measure)
    best_case = group_score.upper if measure.greater_is_better else group_score.lower
    if not measure.sign * (row_score.estimate - best_case) > 0:
        return False
    change = by_group.statistic(model).estimate - by_row.statistic(model).estimate
    is_negligible = abs(change / room(by_row)) < 0.05
    return not is_negligible


def _names_entities(column: ColumnSample, survey: Survey) -> bool:
    if not column.is_discrete or not len(column.cells) or column in survey.identifiers:
        return False
    counts = column.counts
    n_entities = len(counts)
    if n_entities < MIN_ENTITIES or counts.mean() < 1.3 or counts.max() > counts.sum() / 3:
        return False
    if column.names_individuals or (n_entities >= 15 and column.looks_like_key):
        return True
    return n_entities >= 20 and (
        (n_entities >= 50 and column.kind == "category")
        or _rows_are_alike(column, survey, 3)
        or _share_beyond_order(survey.outcome[:, 0], column, survey) >= TARGET_ALIKE_FROM
    )


def _rows_are_alike(column: ColumnSample, survey: Survey, fewest_features: int) -> bool:
    """Whether rows with the same value in this column are alike in most other features.

    Rows of one entity are. Rows that only share a measurement are alike in a few.
    """
    others = [other for other in survey.features_without_identifiers if other is not column]
    numbers = [other for other in others if other.kind != "category"]
    compared = (numbers if len(numbers) >= fewest_features else others)[:FEATURES_TO_COMPARE]
    if len(compared) < fewest_features:
        return False
    shares = [_share_beyond_order(_as_numbers(other), column, survey) for other in compared]
    return bool(np.quantile(shares, 0.25) >= ALIKE_FROM)


def _as_numbers(column: ColumnSample) -> np.ndarray:
    """Return its values; of a category, whether a row has the commonest one."""
    if column.kind != "category":
        return column.values
    return (column.values == mode(column.values, nan_policy="omit").mode).astype(float)


def _share_beyond_order(values: np.ndarray, column: ColumnSample, survey: Survey) -> float:
    """Return the share of their variance that lies between the column's values.

    For a column of numbers, it is the share of what nearby numbers leave unexplained.
    """
    share = share_between_groups(values, column.codes[survey.rows])
    if column.kind != "number" or share < TARGET_ALIKE_FROM:
        return share
    bands = quantile_bins(np.nan_to_num(column.values), max(2, len(column.counts) // 4))
    of_bands = share_between_groups(values, bands)
    return 0.0 if of_bands > SMOOTH_FROM else (share - of_bands) / (1 - of_bands)


def check_identifier_column(evidence: Evidence) -> Iterator[Finding]:
    survey = evidence.survey
    for column in survey.identifiers:
        message = (
            f"Column {quote(column.name)} looks like an identifier: it has "
            f"{len(column.counts):,} values in {column.counts.sum():,} rows."
        )
        severity: Severity = "warning"
        r2 = survey.held_out_r2(column) if len(survey.rows) >= MIN_ROWS else 0
        if r2 >= PREDICTIVE_FROM:
            message += (
                f" Yet it predicts {r2:.0%} of the variation in the target, as it will not for "
                "new rows."
            )
            if column.is_named_like_key:
                severity = "error"
        advice = f"Leave it out: --drop {shell_word(column.name)}."
        yield Finding("identifier-column", severity, message, advice, (column.name,))


def identifiers_among(survey: Survey) -> list[str]:
    """Return the names of the features that name rows, or people who may have several rows."""
    in_time = survey.data.roles.time is not None
    return [
        column.name
        for column in survey.features
        if _names_rows(column) or _is_personal(column) or _is_key_of_persons(column, in_time)
    ]


def _names_rows(column: ColumnSample) -> bool:
    """Whole numbers that all differ may be years or prices, so they also need a telling name."""
    if not column.is_identifier:
        return False
    if column.kind == "category" or _ends_in_id(column):
        return True
    is_price_index = column.last_word == "index" and len(column.words) > 1
    all_differ = len(column.counts) >= 0.95 * column.counts.sum()
    return all_differ and column.is_named_like_key and not is_price_index


def _is_personal(column: ColumnSample) -> bool:
    """Whether it holds email addresses, people's names, or numbers such as a telephone's."""
    if column.kind == "number":
        is_long = np.nanmedian(np.append(column.values, 0)) >= SMALLEST_PHONE_NUMBER
        return column.subject in CONTACTS and column.is_discrete and bool(is_long)
    if column.kind not in ("category", "text") or not len(column.counts):
        return False
    first = column.cells.dropna().iloc[:200]
    if np.mean([bool(EMAIL.fullmatch(str(cell).strip())) for cell in first]) > 0.5:
        return True
    whole_name = "".join(column.words)
    is_a_name = whole_name.endswith("name") and whole_name.removesuffix("name") in KINDS_OF_NAME
    return (is_a_name or column.subject in CONTACTS) and len(column.counts) >= FEWEST_NAMES


def _is_key_of_persons(column: ColumnSample, in_time: bool) -> bool:
    """True for ``patient`` and ``account_no``, and false for ``orders_per_customer``."""
    if not column.names_individuals or not column.is_discrete:
        return False
    if len(column.counts) < FEWEST_PERSONS:
        return False
    if column.subject is None:
        return not in_time  # beside a time, a plain "id" is mostly that of a shop or a sensor
    is_a_person = len(column.words) == 1 and column.words[0] in PERSONS
    return is_a_person or column.is_named_like_key or _ends_in_id(column) or column.words[0] == "id"


def _ends_in_id(column: ColumnSample) -> bool:
    is_key = column.is_named_like_key or column.names_individuals
    return is_key and column.last_word.endswith("id")


def check_batch_effect(evidence: Evidence) -> Iterator[Finding]:
    sure = batch_columns(evidence)
    for column, strength in sure.items():
        yield _batch_finding(
            column, strength, "error" if strength >= BATCH_ERROR_FROM else "warning", "so"
        )
    survey = evidence.survey
    others = (each for each in survey.columns if each not in sure and _may_be_batches(each, survey))
    possible = [
        (column, strength)
        for column, strength in _strengths(evidence, others).items()
        if not column.is_feature or NOTE_FROM <= strength < LEAK_FROM
    ]
    for column, strength in sorted(possible, key=lambda pair: -pair[1])[:MOST_GUESSES]:
        is_likely = not column.is_feature and column.kind == "category"
        condition = "so if that says where, when or by whom a row was collected,"
        yield _batch_finding(column, strength, "warning" if is_likely else "note", condition)


def batch_columns(evidence: Evidence) -> dict[ColumnSample, float]:
    """Return the dates, and the columns named like batches, that go closely with the target."""
    survey = evidence.survey
    likely = (
        column
        for column in survey.columns
        if _names_batches(column) or (column.kind == "date" and not survey.target_is_number)
    )
    return _strengths(evidence, likely)


def _strengths(evidence: Evidence, columns: Iterable[ColumnSample]) -> dict[ColumnSample, float]:
    """Return Cramér's V of each of the columns that goes closely with the target.

    The key of a series is known in advance, and its later rows are what the model is for.
    """
    survey = evidence.survey
    if len(survey.rows) < MIN_ROWS:
        return {}
    keys = evidence.series.keys if evidence.series else []
    strengths = {column: _strength(column, survey) for column in columns if column not in keys}
    return {column: strength for column, strength in strengths.items() if strength >= BATCH_FROM}


def _batch_finding(column: ColumnSample, strength: float, severity: Severity, so: str) -> Finding:
    return Finding(
        "batch-effect",
        severity,
        f"The target is associated with {quote(column.name)} (Cramér's V {strength:.2f}, where 1 "
        f"is a perfect match), {so} a model can score by telling the batches apart, even without "
        "that column.",
        f"Test on whole batches: --group {shell_word(column.name)} (groups=). If each batch "
        "has one kind of target, collect mixed batches. If these are not batches, pass "
        "--mute batch-effect.",
        (column.name,),
    )


def _may_be_batches(column: ColumnSample, survey: Survey) -> bool:
    """Whether it has a few codes, which are not just the classes under other spellings."""
    known = column.known
    if not column.is_discrete or len(np.unique(known)) > min(MOST_BATCHES, len(known) / 4):
        return False
    names = [folded(name) for name in survey.data.target.class_names if not name.isdigit()]
    levels = [folded(level) for level in column.levels]
    return not (names and all(any(name in level for level in levels) for name in names))


def _names_batches(column: ColumnSample) -> bool:
    """Whether its name is that of a batch, or all its values are such as ``site A``."""
    first_words = {re.split(r"[\W\d_]", level.lower())[0] for level in column.levels[:50]}
    values_say_so = len(first_words) == 1 and first_words <= BATCH_WORDS
    return column.is_discrete and (column.subject in BATCH_WORDS or values_say_so)


def _strength(column: ColumnSample, survey: Survey) -> float:
    """Return Cramér's V of batch and target, or 0 if the column cannot be read as batches."""
    known = ~np.isnan(column.values)
    if known.mean() <= 0.9:
        return 0.0
    batch = np.floor(column.values[known])
    if len(np.unique(batch)) > len(batch) / 4:
        if column.kind == "category":
            return 0.0
        batch = quantile_bins(batch, 10)
    y = survey.y[known]
    return _cramers_v(batch, quantile_bins(y, 4) if survey.target_is_number else y)


def _cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """Return Cramér's V with Bergsma's (2013) correction, or 0 if chance could explain it."""
    table = contingency.crosstab(first, second).count
    if min(table.shape) < 2:
        return 0.0
    chi_square, _, degrees, _ = contingency.chi2_contingency(table, correction=False)
    if special.chdtrc(degrees, chi_square) > 1e-4:
        return 0.0
    n_rows = len(first)
    phi_square = chi_square / n_rows - degrees / (n_rows - 1)
    smaller_side = min(side - (side - 1) ** 2 / (n_rows - 1) for side in table.shape)
    return float(np.sqrt(min(1, phi_square / (smaller_side - 1))))
