"""Reads text as numbers: with either decimal mark, thousands marks, a unit or a currency.

Codes, such as 007 or 250.00, are told from the numbers that they look like.
"""

from string import digits

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.reading.dates import as_durations
from heldout.data.reading.reading import DecimalMark, Notation, notation_of_unit, unit_of
from heldout.data.reading.text_column import MAX_CODES, TextColumn, any_match, may_hold
from heldout.errors import quote, quoted

_LEADING_ZERO = r"^0\d+(\.\d+)?$"
_DIAGNOSIS_CODE = r"^\d{3}(\.\d\d?)?$"
_CODE_SAMPLE_CELLS = 2_000

_SAMPLE_CELLS = 200
_THOUSANDS_MARKS = {DecimalMark.POINT: "[, ']", DecimalMark.COMMA: "[. ']"}
_CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|RUB|UAH|TRY|"
    "BRL|MXN|ARS|CLP|COP|PEN|ZAR|NGN|KES|EGP|MAD|AED|SAR|QAR|ILS|PKR|BDT|LKR|HKD|SGD|TWD|KRW|THB|"
    "MYR|IDR|PHP|VND|KWD|BHD|OMR|JOD|IQD|IRR|TND|DZD|GHS|TZS|UGX|ETB|XOF|XAF|KZT|BYN|RSD|HRK|NPR|"
    "UYU|DOP|GTQ|JMD|CNH"
)
_CURRENCY = (
    rf"U\$S|(?:[A-Z]{{1,3}} ?)?\p{{Sc}}(?: ?(?:{_CURRENCY_CODES}|US|CA))?|{_CURRENCY_CODES}"
    r"|(?:Rs|Rp|RM|[Kk]r|S?Fr|K[Ss]h|S/|руб|грн|лв)\.?|zł|Kč|Ft|lei|円|元|원"
)
_NUMBER_WITH_UNIT = (
    r"^(?P<sign>[-+]?)(?P<before>[$€£¥₹]?) ?(?P<number>[-+]?[\d.,' ]*\d) ?"
    r"(?P<after>[%$€£¥°\pL][\pL/²³23]{0,7})?$"
)
_TEXT_AROUND_NUMBER = rf"^[-+(]?(?:{_CURRENCY})[-+( ]*|^[^\d.,]{{1,2}}|[^\d]{{1,9}}$"

_SCALES = {"k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_MONEY = (
    rf"^(?P<open>[-+(]? ?)(?P<before>{_CURRENCY}|R|) *(?P<sign>[-+(]? ?)"
    r"(?P<number>[\d.,' ]*\d|-)(?:[.,]--?)? ?(?P<scale>(?i:k|m[mn]?|bn?)?)"
    rf"(?P<close>\)?) ?(?P<after>{_CURRENCY}|)(?P<end>[-)]?)$"
)
_LIKE_MONEY = (
    rf"(?:{_CURRENCY})[-+( ]*\d|\d[-,.) ]*(?:{_CURRENCY})|^R \d|^R\d+[, ]\d{{3}}\b"
    r"|^\(\d.*\)$|\d[.,]\d\d-$"
)
_SPELLED_ALIKE = {"−": "-", "–": "-", "’": "'"}


def as_numbers(column: TextColumn) -> np.ndarray | None:
    mark = DecimalMark.POINT if column.mark is DecimalMark.UNCLEAR else column.mark
    numbers = parse_plain_numbers(column.cells, mark)
    if numbers is None:
        if (durations := as_durations(column)) is not None:
            return durations
        numbers = _as_formatted_numbers(column, mark)
    if numbers is None:
        return None
    whole = not (np.floor(numbers) < numbers).any()
    are_codes = _are_whole_codes if whole else _are_dotted_codes
    if not column.declared and are_codes(column, numbers):
        column.log.columns[column.name] = Notation.CODES.value
        return None
    if column.mark is DecimalMark.UNCLEAR:
        position = pc.index(pc.match_substring_regex(column.cells, "[.,]"), True).as_py()
        raise column.problem(
            f"In column {quote(column.name)}, the mark in {quote(column.cells[position].as_py())} "
            f"(row {column.rows[position]}) could be for decimals or for thousands.",
            'Pass --decimal "," or --decimal "." (decimal=).',
        )
    if column.mark is DecimalMark.COMMA:
        column.log.columns.setdefault(column.name, Notation.DECIMAL_COMMA.value)
    if whole and (np.abs(numbers) < 2**63).all():
        return _as_integers(column, numbers)
    return numbers


def _as_formatted_numbers(column: TextColumn, mark: DecimalMark) -> np.ndarray | None:
    """Parse numbers that have thousands marks or a unit, or other spellings of missing."""
    present = column.counts > 0
    numbers = parse_numbers(column.distinct, mark)
    if not (np.isnan(numbers) & present).any():
        return column.by_row(numbers, np.nan) if column.declared or present.any() else None

    trained_unit = unit_of(column.options.training.written.get(column.name))
    amounts, units = _parse_money(column.distinct, mark, trained_unit)
    n_amounts = np.count_nonzero(~np.isnan(amounts))
    is_money = n_amounts > max(np.count_nonzero(~np.isnan(numbers)), present.sum() / 2)
    if is_money and not units and column.matches(r"[.,]|^\d+$").any():
        numbers = amounts  # negative as accountants write it, with no currency
        if not np.isnan(amounts[present]).any():
            return column.by_row(numbers, np.nan)
    elif not is_money:
        amounts, units = _parse_with_units(column.distinct, mark)
        n_amounts = np.count_nonzero(~np.isnan(amounts))
    all_parsed = not np.isnan(amounts[present]).any()
    has_several_units = len(units) > 1 and all(units) and (is_money or len(units) <= 3)
    n_bare = np.count_nonzero(np.abs(numbers) > 0)
    is_quantity = n_amounts > min(MAX_CODES, max(1, column.counts.sum() / 2))
    if (column.declared or is_money or is_quantity) and len(units) == 1 and units[0]:
        numbers = amounts
        if all_parsed:
            comma = column.mark is DecimalMark.COMMA
            column.log.columns[column.name] = notation_of_unit(units[0], decimal_comma=comma)
            column.log.notes.append(
                f"Read {quote(column.name)} as numbers, without the unit {quote(units[0])}."
            )
            return column.by_row(numbers, np.nan)
    elif all_parsed and n_amounts > MAX_CODES and has_several_units:
        fact = f"Column {quote(column.name)} mixes the units {quoted(units)}."
        raise column.fault(fact, "Use one")
    elif all_parsed and len(units) == 2 and 0 < n_bare < n_amounts / 10 and "" in units:
        row, text = column.first_cell(np.abs(numbers) > 0)
        fact = f"Column {quote(column.name)} is in {max(units)}, but row {row} holds {quote(text)}."
        raise column.fault(fact, "Give it its unit")
    has_codes = not column.declared and column.matches(_LEADING_ZERO).any()
    if not has_codes:
        column.check_unparsed("number", ~np.isnan(numbers))
    return None


def _as_integers(column: TextColumn, numbers: np.ndarray) -> np.ndarray:
    """Convert whole numbers; from their text, if a float cannot hold all their digits."""
    too_long = np.abs(numbers).max(initial=0) >= 2**53
    if too_long and not pc.ascii_is_decimal(column.cells).false_count:
        return np.asarray(pc.cast(column.cells, pa.int64()))
    return numbers.astype(np.int64)


def _are_whole_codes(column: TextColumn, numbers: np.ndarray) -> bool:
    """Whether these whole numbers would lose leading zeros, or digits at the end."""
    only_digits = pc.ascii_is_decimal(column.cells)
    leading_zero = pc.and_(
        pc.starts_with(column.cells, "0"), pc.greater(pc.binary_length(column.cells), 1)
    )
    if pc.and_(leading_zero, only_digits).true_count:
        return True
    if only_digits.false_count:
        return False
    limit = 2**53 if column.cells.null_count else 2**63  # a missing cell needs a float column
    return bool(np.nanmax(numbers, initial=0) >= limit)


def _are_dotted_codes(column: TextColumn, numbers: np.ndarray) -> bool:
    """Whether these fractions are codes: 007.1 would lose zeros, or 250.0 and 250.00 merge."""
    if column.mark is DecimalMark.COMMA:
        return False
    padded = column.cells.filter(pc.and_(pc.starts_with(column.cells, "0"), numbers >= 1))
    if len(padded) and any_match(padded, _LEADING_ZERO):
        example = f"such as {quote(padded[0].as_py())}"
    elif alike := _equal_as_numbers(column, numbers):
        example = f"since it has both {quoted(alike)}"
        if pc.match_substring_regex(column.cells, _DIAGNOSIS_CODE).false_count:
            column.log.notes.append(
                f"Read {quote(column.name)} as numbers, so {quoted(alike)} are the same."
            )
            return False
    else:
        return False
    advice = f"pass {column.type_flag('number')}"
    if column.options.of_frame:
        advice = "convert it with pandas.to_numeric"
    column.log.notes.append(
        f"Read {quote(column.name)} as codes, {example}. If it is a quantity, {advice}."
    )
    return True


def _equal_as_numbers(column: TextColumn, numbers: np.ndarray) -> list[str]:
    """Return two spellings of one fraction, if the first rows have few values and hold such."""
    sample = numbers[:_CODE_SAMPLE_CELLS]
    if len(pd.unique(sample)) > max(MAX_CODES, len(sample) / 2):
        return []
    spelling_of: dict[float, str] = {}
    for text in column.cells[:_CODE_SAMPLE_CELLS].drop_null().unique().to_pylist():
        whole, _, fraction = text.partition(".")
        is_plain = whole.isdecimal() and fraction.isdecimal()
        if is_plain and spelling_of.setdefault(float(text), text) != text:
            return [spelling_of[float(text)], text]
    return []


def _number_pattern(mark: DecimalMark) -> str:
    in_thousands = rf"[1-9]\d{{0,2}}({_THOUSANDS_MARKS[mark]}\d{{3}})+"
    in_lakhs = r"[1-9]\d?(,\d\d)+,\d{3}"
    whole = rf"\d+|{in_thousands}|{in_lakhs}"
    finite = rf"(({whole})([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
    return rf"(?i)^[-+]?({finite}|inf(inity)?)$"


_NUMBER = {mark: _number_pattern(mark) for mark in _THOUSANDS_MARKS}


def mark_of_column(cells: pa.Array) -> DecimalMark | None:
    """Return the decimal mark under which more cells are numbers, or None if no number has one."""
    with_point, with_comma = _parsable_with_each_mark(cells[:_SAMPLE_CELLS])
    if with_point.true_count == with_comma.true_count and len(cells) > _SAMPLE_CELLS:
        if not (may_hold(cells, ".,") and may_hold(cells, digits)):
            return None
        with_point, with_comma = _parsable_with_each_mark(cells)
    if with_comma.true_count > with_point.true_count:
        return DecimalMark.COMMA
    if not with_point.true_count:
        return None
    return DecimalMark.UNCLEAR if with_point.equals(with_comma) else DecimalMark.POINT


def _parsable_with_each_mark(cells: pa.Array) -> tuple[pa.BooleanArray, pa.BooleanArray]:
    """Of the cells that have a point or a comma, return which are numbers under each mark."""
    marked = cells.filter(pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ",")))
    if not len(marked):  # compiling the patterns would take longer than all the rest
        return pa.array([], pa.bool_()), pa.array([], pa.bool_())
    bare = pc.replace_substring_regex(pc.utf8_normalize(marked, "NFKC"), _TEXT_AROUND_NUMBER, "")
    return (
        pc.match_substring_regex(bare, _NUMBER[DecimalMark.POINT]),
        pc.match_substring_regex(bare, _NUMBER[DecimalMark.COMMA]),
    )


def parse_plain_numbers(cells: pa.Array, mark: DecimalMark) -> np.ndarray | None:
    """Parse a column the quick way. Returns None if it has thousands marks or any other text."""
    if mark is DecimalMark.COMMA:
        if may_hold(cells, ".") and pc.match_substring(cells, ".").true_count:
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        pc.cast(cells[:_SAMPLE_CELLS], pa.float64())  # a failing cast is slow, so try a few first
        return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_numbers(values: pa.Array, mark: DecimalMark) -> np.ndarray:
    """Parse numbers that may have thousands marks. Any other value gives NaN."""
    values = pc.replace_substring(pc.utf8_normalize(values, "NFKC"), "−", "-")
    valid = pc.if_else(pc.match_substring_regex(values, _NUMBER[mark]), values, None)
    ungrouped = pc.replace_substring_regex(valid, _THOUSANDS_MARKS[mark], "")
    plain = pc.replace_substring(ungrouped, ",", ".")
    return pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False)


def _parse_money(
    values: pa.Array, mark: DecimalMark, unit: str | None
) -> tuple[np.ndarray, list[str]]:
    """Return the amounts in values such as ``US$1,200`` or ``(5.00)``, and the currencies.

    ``unit`` is that of training. Where it is ``$K``, ``$5K`` is 5, and otherwise 5,000.
    """
    if not any_match(values[:1000], _LIKE_MONEY) and not any_match(values[-1000:], _LIKE_MONEY):
        return np.full(len(values), np.nan), []
    digits, signs, scales, currencies = _split_money(values)
    amounts = signs * parse_numbers(digits, mark)
    has_currency = np.asarray(pc.not_equal(currencies, "").fill_null(False))
    which = pc.index_in(pc.utf8_lower(scales), pa.array(_SCALES, scales.type)).fill_null(-1)
    factors = np.array([*_SCALES.values(), 1])[np.asarray(which)]
    amounts = np.where(has_currency | (factors == 1), amounts, np.nan)
    with_scales = pc.binary_join_element_wise(currencies, scales, pa.scalar("", values.type))
    units = with_scales.filter(has_currency & ~np.isnan(amounts)).unique().to_pylist()
    if units == [unit]:
        return amounts, units
    units = currencies.filter(has_currency & ~np.isnan(amounts)).unique().to_pylist()
    return amounts * factors, units


def _parse_with_units(values: pa.Array, mark: DecimalMark) -> tuple[np.ndarray, list[str]]:
    """Return the numbers in values such as ``$12`` or ``5 kg``, and the distinct units.

    Zero needs no unit.
    """
    # The pattern takes milliseconds to compile, which most columns of categories can be spared.
    if not any_match(values, r"\d"):
        return np.full(len(values), np.nan), []
    parts = pc.extract_regex(values, _NUMBER_WITH_UNIT)
    numbers = parse_numbers(_joined(parts, "sign", "number", trim=False), mark)
    units = _joined(parts, "before", "after")
    is_bare_zero = (numbers == 0) & np.asarray(pc.equal(units, "").fill_null(False))
    return numbers, units.filter(~np.isnan(numbers) & ~is_bare_zero).unique().to_pylist()


def _split_money(values: pa.Array) -> tuple[pa.Array, np.ndarray, pa.Array, pa.Array]:
    """Return each value's digits, sign, scale and currency; null or NaN if it is no amount.

    Brackets or a minus at the end make it negative, and a currency with only a dash is zero.
    """
    for character, plain in _SPELLED_ALIKE.items():
        values = pc.replace_substring(values, character, plain)
    parts = pc.extract_regex(values, _MONEY)
    marks = _joined(parts, "open", "sign", "close", "end")
    which = pc.index_in(marks, pa.array(["", "+", "-", "()"], values.type)).fill_null(-1)
    signs = np.array([1, 1, -1, -1, np.nan])[np.asarray(which)]
    currency = _joined(parts, "before", "after")
    is_dash = pc.and_(pc.equal(_joined(parts, "number"), "-"), pc.not_equal(currency, ""))
    digits = pc.if_else(is_dash, pa.scalar("0", values.type), _joined(parts, "number"))
    return digits, signs, _joined(parts, "scale"), currency


def _joined(parts: pa.StructArray, *groups: str, trim: bool = True) -> pa.Array:
    """Return these groups of each match as one text."""
    texts = [pc.struct_field(parts, group) for group in groups]
    if trim:
        texts = list(map(pc.utf8_trim_whitespace, texts))
    return pc.binary_join_element_wise(*texts, pa.scalar("", texts[0].type))
