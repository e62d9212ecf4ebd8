"""The error that bad input raises, and the phrases that messages are built from."""

import re
import shlex
import sys
import warnings
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any

FILE_ROW = "row in the file"
"""The name of the index of a table that was read: it numbers rows as a spreadsheet does."""

_LONGEST_FLAG_VALUE = 1_000
_FLAGS_OF_PATHS = ("--config", "--join", "--ledger")
_FOLDERS = re.compile(r"""^(['"]?).*[/\\](?=[^/\\'"])""", re.DOTALL)
"""Up to the last separator that a name follows. The group is a quote that opens the word."""
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """The data or an option cannot be used. The message says why, and what to do."""


def warn(message: str) -> None:
    """Warn at the line of the user's program that called heldout."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("heldout."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def quote(value: object, limit: int = 60) -> str:
    """Return a user's value in double quotes, shortened to at most ``limit`` characters."""
    text = printable(str(value))
    return f'"{text}"' if len(text) <= limit else f'"{text[: limit - 3]}..."'


def shell_word(name: str) -> str:
    """Return a name as it is typed after a flag, in this system's shell."""
    if sys.platform != "win32":
        return shlex.quote(name)
    is_plain = re.fullmatch(r"[\w.:/\\+-]+", name)
    return name if is_plain else '"' + re.sub(r'(\\*)("|$)', r"\1\1\2\2", name) + '"'


def shell_words(command: str) -> list[str]:
    """Split a command that ``shell_word`` has spelled, and keep each word as it is spelled."""
    return re.findall(r"""(?:"[^"]*"|'[^']*'|[^\s"'])+""", command)


def without_folders(command: str) -> str:
    """Name each file without its folders, which would tell of the sender's machine."""
    words = shell_words(command)
    first_flag = next((k for k, word in enumerate(words) if word.startswith("--")), len(words))
    return " ".join(
        _FOLDERS.sub(r"\1", word) if k < first_flag or words[k - 1] in _FLAGS_OF_PATHS else word
        for k, word in enumerate(words)
    )


def flag_value(text: str) -> str | None:
    """Return a cell in full as it is typed after a flag, or None if it cannot be printed so."""
    if len(text) > _LONGEST_FLAG_VALUE or printable(text) != text:
        return None
    return shell_word(text) if re.search(r'["$`\\!]', text) else f'"{text}"'


def series(items: Iterable[str], last: str = "and", limit: int = 8) -> str:
    """Join items as ``a, b and c``. A list of more than ``limit`` ends in a count of the rest."""
    words = list(items)
    if len(words) > limit:
        words = [*words[: limit - 1], f"{len(words) - limit + 1:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def quoted(values: Iterable[object], last: str = "and", limit: int = 8) -> str:
    """Join values as ``"a", "b" and "c"``."""
    return series(map(quote, values), last, limit)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as ``1 row`` or ``1,200 rows``."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def closest(name: str, known: Iterable[str]) -> str | None:
    """Return the known name that is most like this one, if any is much like it."""
    by_lower_case = {other.casefold(): other for other in known}
    matches = get_close_matches(name.casefold(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """Return the error for a name that does not exist. It suggests the closest that does."""
    names = [str(other) for other in known]
    message = f"There is no {kind} {quote(name)}."
    if (suggestion := closest(str(name), names)) is not None:
        message += f" Did you mean {quote(suggestion)}?"
    elif names:
        message += f" Choose from {quoted(names, 'or', limit=20)}."
    return InputError(message)


def check_choice(name: str, value: object, choices: Collection[Any]) -> None:
    """Raise ``InputError`` unless the argument ``name`` is one of the choices."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        allowed = series(map(repr, choices), "or", limit=20)
        raise InputError(f"{name} must be {allowed}, not {value!r}.")


def check_whole(name: str, value: Any, least: int) -> None:
    """Raise ``InputError`` unless the argument ``name`` is an integer of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_share(name: str, value: object) -> None:
    """Raise ``InputError`` unless the argument ``name`` lies strictly between 0 and 1."""
    if not isinstance(value, float) or not 0 < value < 1:
        raise InputError(f"{name} must be a number between 0 and 1, not {value!r}.")


def describe(error: BaseException) -> str:
    """Return an exception as one line, which names its class unless that is ``InputError``."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    text = lines[0][:300] if lines else ""
    if isinstance(error, InputError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def printable(text: str) -> str:
    """Return text with its control characters as escapes, so that a terminal only shows them."""
    return _CONTROL_CHARACTER.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
