"""Adding the columns of a further table, by a key."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from heldout.errors import InputError, count, quote, quoted
from heldout.tables.names import find_column, matching
from heldout.tables.reading import Table


def join(table: Table, other: Table, on: Sequence[str], file: str) -> Table:
    """Every row of ``table`` stays, once. An empty key matches nothing."""
    own = [find_column(key, table.frame.columns) for key in on]
    theirs = [matching(key, other.frame.columns) for key in on]
    if None in theirs:
        raise InputError(
            f"{quote(file, 200)} has no column {quote(on[theirs.index(None)])} to join on."
        )
    left, right = _keys(table.frame[own]), _keys(other.frame[theirs])
    if (repeated := right[right.duplicated()]).size:
        first, second = right.index[right == repeated.iloc[0]][:2]
        raise InputError(
            f"In {quote(file, 200)}, rows {first} and {second} both have the key "
            f"{quote(repeated.iloc[0])}, so joining "
            "would multiply rows. Keep one row a key there, or add a further --on."
        )
    match = pd.Index(right).get_indexer(left.reindex(table.frame.index))
    if len(match) and (match < 0).all():
        raise InputError(
            f"No row has a match in {quote(file, 200)}: the keys are like {quoted(left[:2])} "
            f"here, and like {quoted(right[:2])} there."
        )
    added = other.frame.drop(columns=theirs).loc[right.index].reset_index(drop=True).reindex(match)
    names = {name: f"{name} ({file})" if name in table.frame else name for name in added}
    notes = [*table.log.notes, *(f"{file}: {note}" for note in other.log.notes)]
    if (lonely := table.frame.index[match < 0]).size:
        notes.append(
            f"{count(len(lonely), 'row')} found no match in {quote(file, 200)} (the first is "
            f"row {lonely[0]}); its columns are empty there."
        )
    if unused := len(other.frame) - len(set(match) - {-1}):
        notes.append(f"{count(unused, 'row')} of {quote(file, 200)} matched no row.")
    if renamed := [new for name, new in names.items() if new != name]:
        notes.append(f"Both files have some names; the joined columns are {quoted(renamed)}.")
    problems = {
        names[name]: f"{file}: {why}" for name, why in other.log.problems.items() if name in names
    }
    return Table(
        pd.concat([table.frame, added.rename(columns=names).set_axis(table.frame.index)], axis=1),
        replace(table.log, notes=notes, problems=table.log.problems | problems),
        table.verbatim,
    )


def _keys(columns: pd.DataFrame) -> pd.Series:
    """As text, so that 7 matches in a column of whole numbers, of fractions and of codes."""
    texts = [
        cells.astype(str)
        .str.removesuffix(".0" if cells.dtype.kind == "f" else "")
        .str.removesuffix(" 00:00:00")
        for _, cells in columns.dropna().items()
    ]
    return texts[0].str.cat(texts[1:], sep=" | ") if texts[1:] else texts[0]
