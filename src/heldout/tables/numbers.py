"""Numbers as people write them: with either decimal mark, thousands marks, and units."""

from collections.abc import Iterable
from string import digits

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.tables.octets import may_hold

OTHER = {".": ",", ",": "."}
SAMPLE = 200
WITH_UNIT = (
    r"^(?P<sign>[-+]?)(?P<before>[$€£¥₹]?) ?(?P<number>[-+]?[\d.,' ]*\d) "
    r"?(?P<after>[%$€£¥°\pL][\pL/²³23]{0,7})?$"
)


def _pattern(decimal: str) -> str:
    gap = f"[{OTHER[decimal]} ']"
    whole = rf"\d+|[1-9]\d{{0,2}}({gap}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"
    return rf"(?i)^[-+]?((({whole})([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf(inity)?)$"


PATTERNS = {decimal: _pattern(decimal) for decimal in OTHER}


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark that more of the cells need; ``?`` if the cells that have one could be read both
    ways, as 1,234 can; None if no number has one."""
    for part in (cells[:SAMPLE], cells) if len(cells) > SAMPLE else (cells,):
        if len(part) > SAMPLE and not (may_hold(part, ".,") and may_hold(part, digits)):
            return None
        marked = part.filter(pc.or_(*(pc.match_substring(part, mark) for mark in OTHER)))
        if len(marked):
            bare = pc.replace_substring_regex(
                pc.utf8_normalize(marked, "NFKC"), r"^[^\d.,]{1,2}|[^\d]{1,9}$", ""
            )
            point, comma = (
                pc.match_substring_regex(bare, PATTERNS[mark]).true_count for mark in OTHER
            )
            if point != comma:
                return "." if point > comma else ","
    if not len(marked) or not point:
        return None
    both = pc.and_(*(pc.match_substring_regex(bare, pattern) for pattern in PATTERNS.values()))
    return "?" if both.true_count == point else "."


def mark_of_file(marks: Iterable[str | None], otherwise: str | None) -> str | None:
    found = set(marks) & set(OTHER)
    return otherwise if not found else found.pop() if len(found) == 1 else None


def plain_numbers(cells: pa.Array, decimal: str) -> np.ndarray | None:
    """The quick way, for a column with no thousands marks and nothing else in it."""
    if decimal == ",":
        if may_hold(cells, ".") and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        pc.cast(cells[:SAMPLE], pa.float64())  # a failing cast is slow, so a few are tried first
        return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def as_numbers(values: pa.Array, decimal: str) -> np.ndarray:
    """NaN for what is no number."""
    values = pc.replace_substring(pc.utf8_normalize(values, "NFKC"), "−", "-")
    valid = pc.if_else(pc.match_substring_regex(values, PATTERNS[decimal]), values, None)
    bare = pc.replace_substring(
        pc.replace_substring_regex(valid, f"[{OTHER[decimal]} ']", ""), ",", "."
    )
    return pc.cast(bare, pa.float64()).to_numpy(zero_copy_only=False)


def with_units(values: pa.Array, decimal: str) -> tuple[np.ndarray, list[str]]:
    """The numbers in values such as ``$12`` or ``5 kg``, and the distinct units."""
    parts = pc.extract_regex(values, WITH_UNIT)
    sign, before, number, after = (pc.struct_field(parts, k) for k in range(4))
    numbers = as_numbers(
        pc.binary_join_element_wise(sign, number, pa.scalar("", sign.type)), decimal
    )
    units = pc.binary_join_element_wise(before, after, pa.scalar("", sign.type)).filter(
        ~np.isnan(numbers)
    )
    return numbers, units.unique().to_pylist()
