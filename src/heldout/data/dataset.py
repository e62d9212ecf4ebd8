"""Rows to learn from: features, target and roles, checked once and then passed around."""

import hashlib
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from scipy import sparse

from heldout.data.cells import named_columns
from heldout.data.column import with_rare_levels_pooled
from heldout.data.far_values import FarCells, check_target, without_far_values
from heldout.data.features import (
    Features,
    as_column,
    as_features,
    check_same_order,
    find_label,
    row_in_words,
    take_columns,
    take_rows,
)
from heldout.data.input_spec import InputSpec, learn_schema, text_columns
from heldout.data.reading.options import ReadLog, ReadOptions, as_spellings
from heldout.data.reading.reading import numbers_among, reading_of
from heldout.data.reading.text_column import are_codes
from heldout.data.roles import Roles, read_roles
from heldout.data.text import TermCounts
from heldout.data.text_cells import Typing, typed_column, typed_features, typed_target
from heldout.errors import InputError, count, quote, quoted, shell_word, unknown
from heldout.tasks.catalogue import implied_task, kind_of_target, read_target
from heldout.tasks.magnitudes import with_mean_of_one
from heldout.tasks.target import (
    Costs,
    Declared,
    Target,
    finite_numbers,
    folded,
    refuse_rows,
    similar_sets,
)
from heldout.tasks.task import Task

MIN_ROWS = 4

OF_THE_TARGET = ("y", "event", "exposure")
MOST_ROWS_IN_ALL = 20_000_000
"""That a table of frequencies may stand for."""
ALPHABET = 10
"""More letters than this, in both cases, are meant to be told apart."""
ANSWERS = {"yes", "no", "true", "false", "y", "n"}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, target and roles of some rows."""

    X: Features
    target: Target
    roles: Roles = field(default_factory=Roles)
    schema: InputSpec | None = None
    """What has encoded ``X`` as a matrix of floats. None until it has been encoded."""
    texts: Mapping[str, TermCounts] = field(default_factory=dict)
    """Of encoded rows, the terms of each text column."""
    typing: Typing = field(default_factory=Typing)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def task(self) -> Task:
        return self.target.task

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.roles.weights is None else self.roles.weights

    @cached_property
    def text_columns(self) -> list[str]:
        """The names of the features that hold sentences."""
        return text_columns(self.X) if self.schema is None else self.schema.text_names

    def encoded(self) -> "Dataset":
        """The same rows as a matrix of floats. They are encoded once, however often this is called.

        Encoding only numbers categories and counts words, so it leaks nothing across a split.
        """
        return self if self.schema is not None else self._encoded

    def typed(self) -> "Dataset":
        """The same rows, with their columns of text typed as those of a file are."""
        X, typing = typed_features(self.X, reading_of(self.X))
        return replace(self, X=X, typing=typing)

    def without_far_values(self) -> tuple["Dataset", FarCells]:
        """The same rows with gaps for the cells that lie far beyond the others, and those cells."""
        real = numbers_among(self.typing.reading.not_missing)
        X, extents, far = without_far_values(self.X, real)
        given = self.X if far and self.typing.given is None else self.typing.given
        return replace(self, X=X, typing=replace(self.typing, given=given, extents=extents)), far

    def as_given(self) -> "Dataset":
        """The same rows with their text untyped, as a user's own estimator takes them."""
        if self.typing.given is None:
            return self
        return replace(self, X=self.typing.as_given(self.X), typing=Typing())

    def with_columns(self, columns: tuple[Any, ...] | None) -> "Dataset":
        """The same rows with only the columns of a feature set, or with all for None."""
        if columns is None:
            return self
        if columns not in self._feature_sets:
            typing = self.typing
            if isinstance(self.X, np.ndarray) and typing.given is not None:  # it has no labels
                typing = replace(typing, given=take_columns(typing.given, columns))
            X = take_columns(self.X, columns)
            self._feature_sets[columns] = replace(self, X=X, typing=typing)
        return self._feature_sets[columns]

    def columns_of(self, schema: InputSpec, rows: np.ndarray | slice) -> Features:
        """Some encoded rows, with just the columns of a schema that is this one or a part of it."""
        assert self.schema is not None
        if schema is self.schema or not schema.named:
            return self.X[rows]
        return self.X[rows][:, self.schema.positions(schema.names)]

    def texts_of(self, rows: np.ndarray) -> dict[str, TermCounts]:
        return {name: counts.take(rows) for name, counts in self.texts.items()}

    def take(self, rows: np.ndarray) -> "Dataset":
        """A copy of the rows at these positions."""
        X, target, roles = take_rows(self.X, rows), self.target.take(rows), self.roles.take(rows)
        return Dataset(X, target, roles, self.schema, self.texts_of(rows), self.typing.take(rows))

    def take_copies(self, rows: np.ndarray) -> "Dataset":
        """Rows that may repeat. Copies form a group, so that no inner split parts them."""
        taken = self.take(rows)
        if self.roles.order is not None or np.bincount(rows).max() == 1:
            return taken
        if self.roles.groups is not None:
            return replace(taken, roles=replace(taken.roles, drawn_from=rows))
        return replace(taken, roles=replace(taken.roles, groups=rows))

    def plain(self) -> "Dataset":
        """The rows with plain numbers or classes for a target, as any estimator takes them."""
        task, weights = self.task, self.roles.weights
        if task.is_plain:
            return self
        roles = replace(self.roles, weights=task.weights_of_plain(weights))
        return replace(self, target=task.plain(weights), roles=roles)

    def renumbered(self) -> "Dataset":
        """The rows as if there were no others: only their own classes and groups have numbers.

        A model is then the same whether it is fitted on a split, or on a table of just those rows.
        """
        roles = self.roles
        if roles.groups is not None:
            roles = replace(roles, groups=pd.factorize(roles.groups)[0])
        return replace(self, target=self.target.of_present_classes(), roles=roles)

    @cached_property
    def _encoded(self) -> "Dataset":
        schema = learn_schema(self.X).described(self.typing.reading, self.typing.extents)
        if self.typing.pools_rare_levels and schema.listed:
            pool = partial(with_rare_levels_pooled, groups=self.roles.groups)
            pooled = map(pool, schema.listed, named_columns(self.X).values())
            schema = replace(schema, listed=tuple(pooled))
        # A term of a single row could be in no vocabulary, and most terms are such.
        texts = schema.count_terms(self.X, min_cells=2)
        return replace(self, X=schema.encode(self.X), schema=schema, texts=texts, typing=Typing())

    @cached_property
    def _feature_sets(self) -> dict[tuple[Any, ...], "Dataset"]:
        return {}


@dataclass(frozen=True, eq=False)
class Source:
    """Where the rows of a dataset came from, for reports that point back at the input."""

    index: pd.Index
    kept: np.ndarray
    """The position in the input of each row."""
    columns: dict[str, str | None]
    """The column behind each declared role, or None where an array was given."""
    group_labels: np.ndarray | None = None
    """The user's name for each group code."""
    notes: tuple[str, ...] = ()
    far: FarCells = field(default_factory=dict)
    """The cells that were taken as gaps, since they lie far beyond the others."""

    @property
    def has_frequencies(self) -> bool:
        """Whether rows were said to stand for several cases, so that equal ones are no copies."""
        return "frequency" in self.columns

    def row_in_words(self, row: int) -> str:
        return row_in_words(self.index, row, self.kept)


def read_dataset(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    event: Any = None,
    horizon: float | None = None,
    exposure: Any = None,
    order: Sequence[Any] | None = None,
    task: str = "auto",
    pos_label: Any = None,
    costs: Costs | None = None,
    classes: Sequence[Any] | np.ndarray | None = None,
    copies: np.ndarray | None = None,
    keep_labels: bool = False,
    not_missing: Any = (),
    as_trained: ReadOptions | None = None,
) -> tuple[Dataset, Source]:
    """The data as the verbs take it.

    Columns that ``y`` or a role names stop being features. Rows with no target or no weight are
    left out and counted, as are those at the positions ``copies``. Each of the others comes as
    often as its frequency says. Weights are rescaled to a mean of 1.

    Text is typed as a file's is; that of ``y`` unless ``keep_labels``. Far values become gaps,
    unless ``not_missing`` has them. New rows come with ``as_trained``, and their features are left
    for the model to read.
    """
    X = as_features(X)
    of_task = {"event": event, "horizon": horizon, "exposure": exposure, "order": order}
    task = implied_task(task, of_task)
    if order is not None:
        classes = _listed_order(order)
        not_missing = (*as_spellings(not_missing), *(x for x in classes if isinstance(x, str)))
    given = {"y": y, "groups": groups, "time": time, "sample_weight": sample_weight}
    given |= {"frequency": frequency, "event": event, "exposure": exposure}
    given = {role: value for role, value in given.items() if value is not None or role == "y"}
    index = _row_index(X, y)
    columns = {role: role_column(X, value, role, index) for role, value in given.items()}
    labels = {role: find_label(X, value) for role, value in given.items()}
    names = {role: label for role, label in labels.items() if label is not None}
    if "y" in names and list(names.values()).count(names["y"]) > 1:
        raise InputError(f"Column {quote(y)} is the target, so it cannot have another role too.")
    behind = {role: _column_behind(value, X) for role, value in given.items()}
    reading = reading_of(X, y)
    reading = structs.replace(reading, not_missing=reading.not_missing + as_spellings(not_missing))
    if names:
        X = X.drop(columns=list(names.values()))

    X, typing = typed_features(X, reading) if as_trained is None else (X, Typing(reading=reading))
    options = as_trained or ReadOptions(not_missing=reading.not_missing, training=typing.reading)
    columns, log = typed_roles(columns, None if keep_labels else task, options)
    with_roles = typing.reading.with_notations(log.columns)
    typing = replace(typing, reading=with_roles, pools_rare_levels=True)

    if as_trained is None and classes is None:
        if str(columns["y"].name) in (*reading.took_na, *log.took_na):
            _check_na_is_no_class(columns["y"])
        columns["y"], spelled = _with_one_spelling(columns["y"])
        log.notes += spelled

    kept, left_out = _usable_rows(columns, copies)
    if not np.array_equal(kept, np.arange(len(index))):
        X, typing, index = take_rows(X, kept), typing.take(kept), index[kept]
        columns = {role: column.take(kept) for role, column in columns.items()}
    cells, events, exposures = (columns.pop(role, None) for role in OF_THE_TARGET)
    assert cells is not None
    declared = Declared(pos_label, costs, classes, events, horizon, exposures)
    target = read_target(cells, declared, task=task, may_be_amounts=not keep_labels)
    columns.pop("frequency", None)
    check_target(target, index, numbers_among([*options.not_missing, *reading.not_missing]))
    roles = read_roles(len(kept), **columns)
    if roles.weights is not None:
        roles = replace(roles, weights=with_mean_of_one(roles.weights))
    group_labels = None if groups is None else np.asarray(pd.factorize(columns["groups"])[1])
    notes = (*typing.notes, *typing.problems, *log.notes, *left_out)
    data = Dataset(X, target, roles, typing=typing)
    data, far = data.without_far_values() if as_trained is None else (data, {})
    return data, Source(index, kept, behind, group_labels, notes, far)


def typed_roles(
    columns: dict[str, pd.Series], task: str | None, options: ReadOptions
) -> tuple[dict[str, pd.Series], ReadLog]:
    """Type the text of the roles that are numbers or times, and of ``y`` if there is a task."""
    typed, log = dict(columns), ReadLog()
    for role, cells in columns.items():
        if role == "y" and task is not None:
            typed[role], found = typed_target(cells, task, options)
            if kind_of_target(task) != "number":
                found.notes += found.problems.values()
                found.problems.clear()
        elif role in ("time", "sample_weight", "frequency", "exposure"):
            named = cells.rename(role) if cells.name is None else cells
            kind = None if role == "time" else "number"
            parsed, found = typed_column(named, kind, options)
            typed[role] = parsed.rename(cells.name)
        else:
            continue
        for problem in found.problems.values():
            raise InputError(f"{problem} Correct it, or convert the column.")
        log.add(found)
    return typed, log


def role_column(X: Features, value: Any, role: str, index: pd.Index) -> pd.Series:
    """The column that ``value`` names, or the array that it is, on the rows ``index`` of ``X``."""
    if (label := find_label(X, value)) is not None:
        return X[label]
    if isinstance(value, str):
        if not isinstance(X, pd.DataFrame):
            raise InputError(f"{role}={value!r} names a column, but X has no column names.")
        raise unknown("column", value, X.columns)
    column = as_column(value, role, len(index))
    check_same_order(value, role, index)
    return column.set_axis(index)


def check_learnable(data: Dataset, *, is_assumed: bool, has_a_past: bool = False) -> None:
    """Refuse data from which no model could be both fitted and judged.

    ``is_assumed`` says that the task was not declared. Rows of series have a past to learn from.
    """
    if data.X.shape[1] == 0 and not has_a_past:
        raise InputError(f"There is no column left to predict {quote(data.target.name)} from.")
    if len(data) < MIN_ROWS:
        raise InputError(
            f"Fitting a model and testing it takes at least {MIN_ROWS} rows with a target, "
            f"but the data has {len(data)}."
        )
    data.task.check_learnable(is_assumed=is_assumed)


def fingerprint(data: Dataset) -> str:
    target, roles = data.target, vars(data.roles).values()
    of_target: list[Any] = [target.values, target.classes, target.positive, target.costs]
    if target.declared_task:
        of_target += [target.declared_task, target.exposure, target.event, target.horizon]
    if target.top is not None:
        of_target.append(target.top)
    if target.outlook is not None:
        of_target.append(target.outlook)
    real = numbers_among(data.typing.reading.not_missing)
    return digest(data.as_given().X, *of_target, *roles, *data.text_columns, *real)


def digest(*values: Any) -> str:
    """A digest of frames, arrays and values whose ``repr`` says all about them."""
    hashed = hashlib.sha256()
    for value in values:
        for part in _parts(value):
            hashed.update(len(part).to_bytes(8, "little"))
            hashed.update(part)
    return hashed.hexdigest()


def _column_behind(role: Any, X: Features) -> str | None:
    """A series keeps its name through arithmetic: ``1 / frame.p`` is not the column ``p``."""
    if find_label(X, role) is not None:
        return str(role)
    name = getattr(role, "name", None)
    if name is None or not isinstance(X, pd.DataFrame):
        return None
    same = name in X.columns and isinstance(role, pd.Series) and X[name].equals(role)
    return str(name) if same or X.columns.empty else None


def _row_index(X: Features, y: Any) -> pd.Index:
    if isinstance(X, pd.DataFrame):
        return X.index
    has_labels = isinstance(y, pd.Series) and len(y) == X.shape[0]
    return y.index if has_labels else pd.RangeIndex(X.shape[0])


def _usable_rows(
    columns: dict[str, pd.Series], copies: np.ndarray | None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the position in the input of each row to use, and notes on those that are left out."""
    usable = columns["y"].notna().to_numpy()
    left_out = {"no target": int((~usable).sum())}
    if "event" in columns:
        is_unknown = usable & columns["event"].isna().to_numpy()
        left_out["an empty cell for the event"] = int(is_unknown.sum())
        usable = usable & ~is_unknown
    if "sample_weight" in columns:
        weightless = usable & columns["sample_weight"].eq(0).to_numpy(dtype=bool, na_value=False)
        left_out["a weight of zero"] = int(weightless.sum())
        usable = usable & ~weightless
    if copies is not None:
        left_out["the same values as an earlier one"] = len(copies)
        usable = usable & ~np.isin(np.arange(len(usable)), copies)
    if not usable.any():
        reasons = " or ".join(reason for reason, rows in left_out.items() if rows)
        raise InputError(f"Every row has {reasons}." if reasons else "The data has no rows.")
    notes = (f"Left out {count(rows, 'row')} with {why}." for why, rows in left_out.items() if rows)
    kept = np.flatnonzero(usable)
    if "frequency" in columns:
        kept = kept[repeated_rows(columns["frequency"].take(kept))]
    return kept, tuple(notes)


def repeated_rows(frequencies: pd.Series) -> np.ndarray:
    """Return the position of each row, as often as its frequency says."""
    name = frequencies.name
    subject = "frequency" if name is None else f"The frequency {quote(name)}"
    counts = finite_numbers(frequencies, subject)
    as_weights = "To let rows count more or less, pass it as --weight (sample_weight=)."
    rule = f"{subject} must hold whole numbers from 0 on"
    refuse_rows((counts < 0) | (counts % 1 != 0), frequencies, rule, as_weights)
    if not 0 < counts.sum() <= MOST_ROWS_IN_ALL:
        raise InputError(
            f"{subject} adds up to {counts.sum():,.0f} rows, and it must be 1 to "
            f"{MOST_ROWS_IN_ALL:,}."
        )
    return np.repeat(np.arange(len(counts)), counts.astype(np.intp))


def _listed_order(order: Any) -> list[Any]:
    if not pd.api.types.is_list_like(order, allow_sets=False):
        raise InputError(f"order must be a list of the classes, the lowest first, not {order!r}.")
    return list(order)


def _with_one_spelling(labels: pd.Series) -> tuple[pd.Series, list[str]]:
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


def _check_na_is_no_class(labels: pd.Series) -> None:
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


def _parts(value: Any) -> Iterator[bytes]:
    if isinstance(value, pd.DataFrame):
        for name, cells in value.items():
            order = cells.cat.categories.tolist() if cells.dtype == "category" else None
            yield repr((name, cells.dtype.kind, order)).encode()
            if zone := getattr(cells.dtype, "tz", None):  # the hashes are of the times in UTC
                yield str(zone).encode()
            yield _hashes(cells).tobytes()
    elif isinstance(value, pd.Categorical):
        yield from _parts(pd.DataFrame({0: value}))
    elif sparse.issparse(value):
        for array in (np.array(value.shape), value.data, value.indices, value.indptr):
            yield from _parts(array)
    elif isinstance(value, np.ndarray):
        yield repr((value.shape, value.dtype.str)).encode()
        yield (pd.util.hash_array(value.ravel()) if value.dtype == object else value).tobytes()
    else:
        yield repr(value).encode()


def _hashes(cells: pd.Series) -> np.ndarray:
    try:
        return pd.util.hash_pandas_object(cells, index=False).to_numpy()
    except TypeError:  # lists or records, which a user's own pipeline may read
        return _hashes(cells.map(pickle.dumps))
