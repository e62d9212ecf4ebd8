"""Matches the names that a user types to those that a file has, however they are spelled."""

import re
import unicodedata
from collections.abc import Collection

from heldout.errors import InputError, quote, quoted, unknown

INVISIBLE = str.maketrans({"\0": "", "\ufeff": "", "\u200b": "", "\xa0": " ", "\u202f": " "})


def tidy(text: str) -> str:
    """Return one spelling for all texts that look the same.

    The apostrophe that keeps a spreadsheet from running a text as a formula is removed too.
    """
    text = unicodedata.normalize("NFC", text).translate(INVISIBLE).replace("\r\n", "\n").strip()
    return text[1:] if re.match(r"'+[=+@-].", text, re.DOTALL) else text


def matching(name: str, names: Collection[str]) -> str | None:
    """Return the name itself, or the only one that differs from it just in case and spaces."""
    if name in names:
        return name
    alike = [other for other in names if simplified(other) == simplified(name)]
    if len(alike) > 1:
        raise InputError(f"{quote(name)} could mean {quoted(alike, 'or')}. Spell it exactly.")
    return alike[0] if alike else None


def find_column(name: str, names: Collection[str]) -> str:
    """Return the column that a user means by this name, or raise ``InputError``."""
    if (found := matching(name, names)) is None:
        raise unknown("column", name, names)
    return found


def respell(names: list[str], like: Collection[str]) -> list[str]:
    """Return the names, with each that stands for one in ``like`` spelled as it is there."""
    unmatched: dict[str, list[str]] = {}
    for name in names:
        if name not in like:
            unmatched.setdefault(simplified(name), []).append(name)
    present = set(names)
    new_spelling = {}
    for wanted in like:
        if wanted not in present:
            name_in_file = matching(wanted, unmatched.get(simplified(wanted), ()))
            if name_in_file is not None:
                new_spelling[name_in_file] = wanted
    return [new_spelling.get(name, name) for name in names]


def simplified(name: str) -> str:
    """Return what a name has in common with its other spellings in case and spaces."""
    return re.sub(r"[\s_]+", "", tidy(name)).casefold()
