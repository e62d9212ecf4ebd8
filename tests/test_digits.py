import pytest

from heldout.digits import significant


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (112.4, 2, "110"),
        (99.7, 2, "100"),
        (9.66, 2, "9.7"),
        (-163_250.0, 4, "-163,200"),
        (2e6, 6, "2,000,000"),
        (0.00125, 6, "0.00125"),
        (1e-9, 4, "1e-09"),
        (1e100, 4, "1e+100"),
    ],
)
def test_only_a_huge_or_tiny_number_has_an_exponent(value, digits, text):
    assert significant(value, digits) == text
