"""Column names: as a file has them, and as a user types them."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from heldout.errors import InputError, quote, quoted, series, unknown
from heldout.tables.reading import ReadLog

_INVISIBLE = str.maketrans({"\0": "", "\ufeff": "", "\u200b": "", "\xa0": " ", "\u202f": " "})


def tidy(text: str) -> str:
    """One spelling for what looks the same, and without the mark that keeps a formula as text."""
    text = unicodedata.normalize("NFC", text).translate(_INVISIBLE).replace("\r\n", "\n").strip()
    return text[1:] if re.match(r"'+[=+@-].", text, re.DOTALL) else text


def column_names(cells: Sequence[str], log: ReadLog) -> list[str]:
    """Distinct, and as pandas would give them."""
    given = [" ".join(tidy(cell).splitlines()) or f"Unnamed: {j}" for j, cell in enumerate(cells)]
    taken, names, renamed = set(given), dict[str, None](), []
    for name in given:
        if name in names:
            name = next(
                f"{name}.{k}" for k in range(1, len(given) + 1) if f"{name}.{k}" not in taken
            )
            taken.add(name)
            renamed.append(name)
        names[name] = None
    if renamed:
        firsts = dict.fromkeys(quote(name.rpartition(".")[0]) for name in renamed)
        log.notes.append(
            f"More than one column is named {series(firsts)}; read the later ones as "
            f"{quoted(renamed)}."
        )
    return list(names)


def matching(name: str, names: Collection[str]) -> str | None:
    """The name itself, or the only one that differs from it just in case and spaces."""
    if name in names:
        return name
    alike = [each for each in names if _folded(each) == _folded(name)]
    if len(alike) > 1:
        raise InputError(f"{quote(name)} could mean {quoted(alike, 'or')}. Spell it exactly.")
    return alike[0] if alike else None


def find_column(name: str, names: Collection[str]) -> str:
    if (found := matching(name, names)) is None:
        raise unknown("column", name, names)
    return found


def spelled_as(wanted: Iterable[str], names: list[str]) -> list[str]:
    """``names``, with those that stand for a wanted one spelled like it."""
    wanted = dict.fromkeys(wanted)
    spare: dict[str, list[str]] = {}
    for name in names:
        if name not in wanted:
            spare.setdefault(_folded(name), []).append(name)
    present = set(names)
    found = {
        matching(name, spare.get(_folded(name), ())): name for name in wanted if name not in present
    }
    return [found.get(name, name) for name in names]


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", tidy(name)).casefold()
