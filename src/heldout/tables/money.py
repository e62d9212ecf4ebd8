"""Amounts of money, as shops, banks and accountants write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|RUB|UAH|TRY|"
    "BRL|MXN|ARS|CLP|COP|PEN|ZAR|NGN|KES|EGP|MAD|AED|SAR|QAR|ILS|PKR|BDT|LKR|HKD|SGD|TWD|KRW|THB|"
    "MYR|IDR|PHP|VND|KWD|BHD|OMR|JOD|IQD|IRR|TND|DZD|GHS|TZS|UGX|ETB|XOF|XAF|KZT|BYN|RSD|HRK|NPR|"
    "UYU|DOP|GTQ|JMD|CNH"
)
CURRENCY = (
    rf"U\$S|(?:[A-Z]{{1,3}} ?)?\p{{Sc}}(?: ?(?:{CURRENCY_CODES}|US|CA))?|{CURRENCY_CODES}"
    r"|(?:Rs|Rp|RM|[Kk]r|S?Fr|K[Ss]h|S/|руб|грн|лв)\.?|zł|Kč|Ft|lei|円|元|원"
)
SCALES = {"k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
MONEY = (
    rf"^(?P<open>[-+(]? ?)(?P<before>{CURRENCY}|R|) *(?P<sign>[-+(]? ?)"
    r"(?P<number>[\d.,' ]*\d|-)(?:[.,]--?)? ?(?P<scale>(?i:k|m[mn]?|bn?)?)"
    rf"(?P<close>\)?) ?(?P<after>{CURRENCY}|)(?P<end>[-)]?)$"
)
LIKE_MONEY = (
    rf"(?:{CURRENCY})[-+( ]*\d|\d[-,.) ]*(?:{CURRENCY})|^R \d|^R\d+[, ]\d{{3}}\b"
    r"|^\(\d.*\)$|\d[.,]\d\d-$"
)
_SPELLED_ALIKE = {"−": "-", "–": "-", "’": "'"}


def may_be_money(values: pa.Array) -> bool:
    return pc.match_substring_regex(values, LIKE_MONEY).true_count > 0


def split_money(values: pa.Array) -> tuple[pa.Array, np.ndarray, pa.Array, pa.Array]:
    """Return each value's digits, sign, scale and currency; null or NaN if it is no amount.

    Brackets or a minus at the end make it negative, and a currency with only a dash is zero.
    """
    for character, plain in _SPELLED_ALIKE.items():
        values = pc.replace_substring(values, character, plain)
    parts = pc.extract_regex(values, MONEY)

    def joined(*groups: str) -> pa.Array:
        texts = (pc.utf8_trim_whitespace(pc.struct_field(parts, group)) for group in groups)
        return pc.binary_join_element_wise(*texts, pa.scalar("", values.type))

    marks = joined("open", "sign", "close", "end")
    which = pc.index_in(marks, pa.array(["", "+", "-", "()"], values.type)).fill_null(-1)
    signs = np.array([1, 1, -1, -1, np.nan])[np.asarray(which)]
    currency = joined("before", "after")
    is_dash = pc.and_(pc.equal(joined("number"), "-"), pc.not_equal(currency, ""))
    digits = pc.if_else(is_dash, pa.scalar("0", values.type), joined("number"))
    return digits, signs, joined("scale"), currency


def scale_factors(scales: pa.Array) -> np.ndarray:
    """Return 1,000 for the K of ``$5K``, and so on; 1 where there is no such letter."""
    which = pc.index_in(pc.utf8_lower(scales), pa.array(SCALES, scales.type)).fill_null(-1)
    return np.array([*SCALES.values(), 1])[np.asarray(which)]
