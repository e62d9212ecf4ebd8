"""Saying that a table has one column, which mostly means that its delimiter was not found."""

from heldout.errors import flag_value, quote
from heldout.tables.grid import Grid
from heldout.tables.log import ReadLog
from heldout.tables.options import ReadOptions

SAMPLE_CELLS = 50
WORD_OF_DELIMITER = {" ": "space", "\t": "tab"}


def note_one_column(names: list[str], grid: Grid, options: ReadOptions, log: ReadLog) -> None:
    """Add a note if there is one column, unless it is all that a model needs."""
    if len(names) != 1 or (options.expected and options.expected.keys() <= set(names)):
        return
    note = f"There is only one column, {quote(names[0])}."
    if "Delimiter" in log.facts and not options.join_keys:
        lines = [
            *grid.columns[0][:SAMPLE_CELLS].to_pylist(),
            *([] if options.header == 0 else names),
        ]
        if delimiter := _likely_delimiter(lines):
            note += f" If it should be several, pass --delimiter {delimiter} (delimiter=)."
    log.notes.append(note)


def _likely_delimiter(lines: list[str]) -> str | None:
    """Return the commonest mark that every line has, as it is typed after the flag."""
    marks = [
        mark
        for mark in dict.fromkeys(lines[0] if lines else "")
        if not mark.isalnum() and mark != '"' and all(mark in line for line in lines)
    ]
    if not marks:
        return None
    mark = max(marks, key=lambda mark: min(line.count(mark) for line in lines))
    return WORD_OF_DELIMITER.get(mark) or flag_value(mark)
