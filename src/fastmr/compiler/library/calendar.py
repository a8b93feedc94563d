"""Days of the Gregorian calendar in native code. Day 1 is 1 January of the year 1."""

from __future__ import annotations

from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg

_DAYS_IN_400_YEARS = 146_097
_MARCH_TO_JANUARY = 306  # Years are counted from March here, so that a leap day comes last.


def over(x: Reg, divisor: int) -> Reg:
    return x.apply("udiv", divisor)


def rest(x: Reg, divisor: int) -> Reg:
    return x.apply("urem", divisor)


def ordinal_of(b: Builder, year: Reg, month: Reg, day: Reg) -> Reg:
    """The month may be 13."""
    is_early = month < 3
    years, months = year - is_early.to("i64"), month + b.select(is_early, 9, -3)
    leap_days = over(years, 4) - over(years, 100) + over(years, 400)
    return years * 365 + leap_days + over(months * 153 + 2, 5) + day - _MARCH_TO_JANUARY


def is_date(b: Builder, year: Reg, month: Reg, day: Reg) -> Reg:
    is_in_month = ordinal_of(b, year, month, day) < ordinal_of(b, year, month + 1, b.reg(1))
    return (year - 1).below(9999) & (month - 1).below(12) & (day - 1).below(31) & is_in_month


def date_of(b: Builder, ordinal: Reg) -> tuple[Reg, Reg, Reg]:
    """The year, the month and the day."""
    quarter_days = (ordinal + (_MARCH_TO_JANUARY - 1)) * 4 + 3
    in_century = rest(quarter_days, _DAYS_IN_400_YEARS) | 3
    years = over(quarter_days, _DAYS_IN_400_YEARS) * 100 + over(in_century, 1461)
    fifth_days = over(rest(in_century, 1461), 4) * 5 + 2
    months = over(fifth_days, 153)
    is_early = months >= 10
    month = months + b.select(is_early, -9, 3)
    return years + is_early.to("i64"), month, over(rest(fifth_days, 153), 5) + 1
