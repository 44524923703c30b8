"""Numbers as people write them.

Most cells can be read in only one way. The rest, such as 1,234 and 25.461, are *doubtful*: their
one mark is either the decimal mark or a thousands mark.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tenfold.core.arrays import Array

_CURRENCY = (
    r"(?:[A-Z]{0,2}\p{Sc}|kr\.?|zł|Kč|Ft|Rs\.?|Fr\."
    r"|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|INR|BRL|MXN|ZAR|RUB|KRW|SGD|HKD)"
)
_MINUS = "[-−–‒]"
_BEFORE = rf"(?:[+(%]|{_MINUS}|{_CURRENCY}|\s)*"
_AFTER = rf"(?:[)%]|{_MINUS}|{_CURRENCY}|\s)*"
_DIGITS = rf"[.,]?[0-9](?:[0-9.,'’_\s]*[0-9])?[.,]?(?:[eE](?:\+|{_MINUS})?[0-9]+)?"
SHAPE = rf"^{_BEFORE}({_DIGITS}){_AFTER}$"
_NEGATIVE = rf"^[^0-9]*(\(|{_MINUS})|{_MINUS}[^0-9]*$"
INFINITY = rf"^(?:\+|{_MINUS})?(?i:inf|infinity|∞)$"
# How a spreadsheet shows an amount of nothing.
NOTHING = rf"^{_CURRENCY}\s*{_MINUS}$|^{_MINUS}\s*{_CURRENCY}$"
# In 100,- and Fr. 20.– the dash stands for no cents, and is no sign.
_NO_CENTS = rf"([0-9][.,]){_MINUS}+([^0-9]*)$"
_BAD_SIGNS = rf"^[^0-9]*{_MINUS}.*{_MINUS}[^0-9]*$|^[^(]*\)|\([^)]*$"
DOUBTFUL = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
LEADING_ZERO = r"^0[0-9]+$"
# From here on, a float cannot hold every whole number.
EXACT_LIMIT = 2.0**53


def _grammar(decimal: str, thousands: str) -> str:
    groups = "|".join(rf"(?:{mark}[0-9]{{3}})+" for mark in (f"[{thousands}]", "['’_]", r"\s"))
    indian = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    whole = rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{groups}){indian})"
    return rf"^{whole}(?:[{decimal}][0-9]*)?(?:[eE].*)?$"


@dataclass(frozen=True)
class Readings:
    """Each text's value with a decimal dot and with a decimal comma; NaN where it has none."""

    dot: Array
    comma: Array
    has_dot: Array
    has_comma: Array

    @property
    def readable(self) -> Array:
        return ~(np.isnan(self.dot) & np.isnan(self.comma))

    @property
    def doubtful(self) -> Array:
        return ~np.isnan(self.dot) & ~np.isnan(self.comma) & (self.dot != self.comma)

    def decimal_shown(self, counts: Array) -> str | None:
        """The decimal mark of most of the cells that can only be read one way, if there are any."""
        marked = self.has_dot | self.has_comma
        dots = counts[marked & np.isnan(self.comma) & ~np.isnan(self.dot)].sum()
        commas = counts[marked & np.isnan(self.dot) & ~np.isnan(self.comma)].sum()
        return None if dots == commas == 0 else "." if dots >= commas else ","

    def values(self, decimal: str) -> Array:
        first, second = (self.dot, self.comma) if decimal == "." else (self.comma, self.dot)
        return np.where(np.isnan(first), second, first)


def read_numbers(texts: pl.Series, blank: Array) -> Readings:
    """Both readings of the stripped `texts`. A percentage is divided by 100."""
    text, digits = pl.col("text"), pl.col("digits")
    texts = texts.set(pl.Series(blank), None).str.replace(_NO_CENTS, "${1}0${2}")
    frame = pl.DataFrame({"text": texts}).with_columns(
        digits=pl.when(~text.str.contains(_BAD_SIGNS)).then(text.str.extract(SHAPE)),
        sign=pl.when(text.str.contains(_NEGATIVE)).then(-1.0).otherwise(1.0),
        infinity=pl.when(text.str.contains(INFINITY)).then(np.inf),
        is_percent=text.str.contains("%", literal=True),
    )

    def reading(decimal: str, thousands: str) -> pl.Expr:
        plain = (
            digits.str.replace_all(rf"[{thousands}'’_\s]", "")
            .str.replace(",", ".")
            .str.replace(_MINUS, "-")
        )
        # Through the exponent, 12.3% becomes exactly what 0.123 does.
        value = (
            pl.when("is_percent")
            .then(plain + "e-2")
            .otherwise(plain)
            .cast(pl.Float64, strict=False)
        )
        fits = digits.str.contains(_grammar(decimal, thousands))
        return pl.when(fits).then(value).otherwise("infinity") * pl.col("sign")

    parsed = frame.select(
        dot=reading(".", ","),
        comma=reading(",", "."),
        has_dot=digits.str.contains(".", literal=True).fill_null(False),
        has_comma=digits.str.contains(",", literal=True).fill_null(False),
    )
    return Readings(*(column.to_numpy() for column in parsed))
