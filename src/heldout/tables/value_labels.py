"""Whether a column with value labels is read as its labels or as its numbers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from heldout.errors import quote, quoted, series, shell_word
from heldout.tables.grid import Grid
from heldout.tables.log import ReadLog
from heldout.tables.stored_columns import categories, code_as_text


def with_labels(names: list[str], grid: Grid, kinds: Mapping[str, str], log: ReadLog) -> Grid:
    """Put labels in the place of codes, as categories in the order of the codes.

    A numeric column stays numbers if another kind is declared for it or, failing that, if no more
    than half of its distinct values have labels, as when only the ends of a scale do.
    """
    columns = list(grid.columns)
    for position, label_of in grid.labels.items():
        name, cells = names[position], columns[position]
        codes = sorted(set(cells.unique().to_pylist()) - {None, ""})
        if name in kinds:
            use_labels = kinds[name] in ("category", "text")
        else:
            use_labels = _are_categories(name, codes, label_of, log)
        if use_labels:
            positions = pc.index_in(cells, pa.array(codes, cells.type))
            columns[position] = categories(positions, _levels(name, codes, label_of, log))
    return replace(grid, columns=columns)


def _are_categories(name: str, codes: list[Any], label_of: Mapping[Any, str], log: ReadLog) -> bool:
    """Return whether these codes stand for categories, with a note if only some have labels."""
    labelled = [code for code in codes if code in label_of]
    unlabelled = [code for code in codes if code not in label_of]
    if not labelled:
        return False
    if not unlabelled or isinstance(codes[0], str):
        return True
    flag = f"--type {shell_word(name)}"
    if len(labelled) > len(unlabelled):
        log.notes.append(
            f"Read {quote(name)} as its labels, though there is none for "
            f"{series(map(code_as_text, unlabelled), 'or', limit=4)}. For the numbers, pass "
            f"{flag} number (types=)."
        )
        return True
    meanings = [f"{code_as_text(code)} is {quote(label_of[code])}" for code in labelled]
    log.notes.append(
        f"Read {quote(name)} as numbers, since only some have labels: {series(meanings, limit=4)}. "
        f"For the labels, pass {flag} category (types=). If a code means no answer, pass it to "
        "--missing (missing=)."
    )
    return False


def _levels(name: str, codes: list[Any], label_of: Mapping[Any, str], log: ReadLog) -> list[str]:
    """Return a distinct level for each code.

    A label that several codes share gets the code added, even if only one of them occurs, so that
    every file with these labels gives the same levels.
    """
    level_of = {code: code_as_text(code) for code in codes} | dict(label_of)
    n_codes = Counter(level_of.values())
    shared = [code for code in codes if code in label_of and n_codes[label_of[code]] > 1]
    level_of |= {code: f"{label_of[code]} ({code_as_text(code)})" for code in shared}
    if shared:
        log.notes.append(
            f"In {quote(name)}, codes that share a label are kept apart, as "
            f"{quoted([level_of[code] for code in shared], limit=4)}."
        )
    return [level_of[code] for code in codes]
