"""Reading the conditions of --where."""

from __future__ import annotations

import argparse
import re
from typing import Any

from fastmr.errors import JobError, clipped
from fastmr.steps.columns.dates import Day

_CONDITION = r"\s*(.+?)\s*(==|!=|<=|>=|=|<|>|\snot\s+in\s|\sin\s)\s*(.*?)\s*"
_LISTED = r"""\s*("[^"]*"|'[^']*'|[^,]*?)\s*(?:,|$)"""
_NUMBER = r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_LOCAL_NUMBER = r"[-+]?\d[\d.]*(,\d[\d.]*)+"
_LOCAL_DATE = r"\d\d?([./-])\d\d?\1\d{4}\b.*"


def read_condition(text: str) -> tuple[str, str, Any]:
    found = re.fullmatch(_CONDITION, text, re.DOTALL)
    if not found or found[3].startswith(("<", ">", "=")):
        raise argparse.ArgumentTypeError(
            f'expected a column, one of = != < <= > >= in, and a value, not "{clipped(text)}"'
        )
    column, operator, value = _unquoted(found[1]), " ".join(found[2].split()), found[3]
    if not operator.endswith("in"):
        if re.search(r"(?i)\s(and|or)\s.*[<>=]", value) and _unquoted(value) == value:
            raise argparse.ArgumentTypeError("give each condition a --where of its own")
        _check_constant(operator, value)
        if re.fullmatch(_ISO_DATE, value):
            return column, operator, _Date(value)
        return column, operator, _constant(value)
    listed = value[1:-1] if value[:1] + value[-1:] in ("()", "[]") else value
    items = [item for item in re.findall(_LISTED, listed) if item]
    constants = list(map(_constant, items))
    is_text = any(isinstance(constant, str) for constant in constants)
    return column, operator, list(map(_unquoted, items)) if is_text else constants


class _Date(str):
    """An ISO date that was not in quotes."""


def with_dates(
    format: str | None, zone: str | None, column: str, operator: str, value: Any
) -> tuple[Any, str, Any]:
    """As text, a column of other dates would be out of order, and the wrong rows would be kept."""
    if not isinstance(value, _Date) or not (format or zone or operator[0] in "<>"):
        return column, operator, value
    from datetime import date

    try:
        days = Day(column, format, time_zone=zone) if format or zone else column
        return days, operator, date.fromisoformat(value)
    except ValueError as error:
        raise JobError(f"in --where, {value} is not a date: {error}") from None


def _check_constant(operator: str, text: str) -> None:
    """Refuse a number or a date that would be compared as text, and so keep the wrong rows."""
    if re.fullmatch(_LOCAL_NUMBER, text):
        advice = 'write a number as in 1234.5, whatever the file\'s style, and a list after "in"'
    elif operator[0] in "<>" and re.fullmatch(_LOCAL_DATE, text):
        advice = "write a date as in 2024-03-31, and give the file's form as --date-format"
    else:
        return
    shown = clipped(text)
    raise argparse.ArgumentTypeError(
        f"{shown} would be compared as text: {advice}. "
        f"If that is meant, quote it twice, as in \"COLUMN {operator} '{shown}'\", and pass "
        "--type COLUMN:text"
    )


def _constant(text: str) -> object:
    """A number if it is written as one; in quotes, or with a leading zero, it is text."""
    from decimal import Decimal

    return Decimal(text) if re.fullmatch(_NUMBER, text) else _unquoted(text) if text else None


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
