"""The error that bad input raises, and the phrases that messages are built from."""

import re
import shlex
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any

FILE_ROW = "row in the file"
"""The name of an index that numbers rows as a spreadsheet does, which the command gives its
data."""

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the way out."""


def quote(value: object, limit: int = 60) -> str:
    """A user's value in double quotes, cut where it would swamp the message."""
    text = str(value)
    return f'"{text}"' if len(text) <= limit else f'"{text[: limit - 3]}..."'


def shell_word(name: str) -> str:
    """A column's name as it is typed after a flag."""
    return shlex.quote(name)


def series(items: Iterable[str], last: str = "and", limit: int = 8) -> str:
    """``a, b and c``; a long list ends in a count of the rest."""
    words = list(items)
    if len(words) > limit:
        words = [*words[: limit - 1], f"{len(words) - limit + 1:,} more"]
    return "".join(words) if len(words) < 2 else f"{', '.join(words[:-1])} {last} {words[-1]}"


def quoted(values: Iterable[object], last: str = "and", limit: int = 8) -> str:
    return series(map(quote, values), last, limit)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """``1 row``, ``1,200 rows``."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that does not exist, offering the nearest that does."""
    names = [str(each) for each in known]
    folded = {each.casefold(): each for each in names}
    near = get_close_matches(str(name).casefold(), folded, n=1)
    if near:
        way_out = f"Did you mean {quote(folded[near[0]])}?"
    else:
        way_out = f"Choose from {quoted(names, 'or', limit=20)}." if names else ""
    return InputError(f"There is no {kind} {quote(name)}. {way_out}".strip())


def check_choice(name: str, value: object, choices: Collection[Any]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        allowed = series(map(repr, choices), "or", limit=20)
        raise InputError(f"{name} must be {allowed}, not {value!r}.")


def check_whole(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_share(name: str, value: object) -> None:
    if not isinstance(value, float) or not 0 < value < 1:
        raise InputError(f"{name} must be a number between 0 and 1, not {value!r}.")


def describe(error: BaseException) -> str:
    """Someone else's exception as one line."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    text = lines[0][:300] if lines else ""
    if isinstance(error, InputError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def printable(text: str) -> str:
    """Control characters written out as escapes, so that they cannot act."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
