"""Filters in the form that pandas and pyarrow use, such as `[("amount", ">", 20)]`."""

from __future__ import annotations

import datetime
import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from fastmr import _core, _tables
from fastmr._core import Column, Kind
from fastmr.errors import JobError, clipped
from fastmr.formats.source import ColumnRef, Use
from fastmr.records.shape import REAL_KINDS, TEXT_KINDS, Field
from fastmr.steps.columns.dates import MOMENT_KINDS, Period

# Whether each accepts a value that is below, equal to and above its constant.
_OPERATORS = {
    "=": (False, True, False),
    "==": (False, True, False),
    "!=": (True, False, True),
    "<": (True, False, False),
    "<=": (True, True, False),
    ">": (False, False, True),
    ">=": (False, True, True),
    "in": (False, True, False),
    "not in": (True, False, True),
}
_NANOS_PER_TICK = dict(zip(MOMENT_KINDS, (86400 * 10**9, 1000, 1000, 1, 1), strict=True))
_EPOCH = datetime.datetime(1970, 1, 1)
_INT64 = range(-(1 << 63), 1 << 63)


class Condition(NamedTuple):
    column: ColumnRef | Period
    operator: str
    constants: tuple[Any, ...]

    @property
    def use(self) -> Use:
        """How a column of text must be read to be compared with the constants."""
        if any(
            isinstance(c, (int, float, Decimal)) and not isinstance(c, bool) for c in self.constants
        ):
            return "number"
        if any(isinstance(constant, datetime.date) for constant in self.constants):
            return "date"
        texts = [constant for constant in self.constants if isinstance(constant, str)]
        if "" in texts:
            return "text"
        if self.operator[0] in "<>" and not any(re.match(r"\d{4}-\d\d", text) for text in texts):
            return "ordered"
        # Bare digits may be a code, such as 007. But $50 must match $50.00.
        if any(not text.isdigit() and any(map(str.isdigit, text)) for text in texts):
            return "matched"
        return "present" if None in self.constants or not texts else "cell"


def read_where(where: Any) -> list[list[Condition]]:
    """Clauses, of which a row must meet one, and in it every condition."""
    if not isinstance(where, (list, tuple)):
        raise _misshapen(where)
    if _is_condition(where):
        return [[_condition(where)]]
    clauses = [where] if all(map(_is_condition, where)) else where
    for clause in clauses:
        if not isinstance(clause, (list, tuple)) or not all(map(_is_condition, clause)):
            raise _misshapen(clause)
    return [[_condition(given) for given in clause] for clause in clauses]


def _misshapen(given: object) -> JobError:
    return JobError(
        f"where holds {given!r:.60}, which is not a condition",
        'write it as [("amount", ">", 20), ("item", "in", ["tea", "coffee"])]',
    )


def _is_condition(given: object) -> bool:
    return (
        isinstance(given, (list, tuple))
        and len(given) == 3
        and isinstance(given[0], (str, int, Period))
        and isinstance(given[1], str)
    )


def _condition(given: Sequence[Any]) -> Condition:
    column, operator, value = given
    if operator not in _OPERATORS:
        listed = ", ".join(_OPERATORS)
        raise JobError(f'where has no operator "{clipped(operator)}"', f"use one of {listed}")
    is_many = isinstance(value, Collection) and not isinstance(value, (str, bytes))
    if is_many != operator.endswith("in"):
        needed = "one value" if is_many else "a list of values"
        raise JobError(f'in where, "{operator}" needs {needed}, not {value!r:.60}')
    constants = tuple(map(_plain, value if is_many else [value]))
    if None in constants and _OPERATORS[operator][0] != _OPERATORS[operator][2]:
        raise JobError(f'in where, nothing is "{operator}" None', 'use "==" or "!=" with None')
    return Condition(column, operator, constants)


def _plain(value: Any) -> Any:
    if type(value).__module__ != "numpy":
        return value
    return str(value) if value.dtype.kind == "M" else value.item()


def _among_categories(condition: Condition, field: Field) -> Condition:
    """A comparison in the order of a column's categories, as a list of those that pass it."""
    from fastmr.records.categories import rank_of

    categories, rank = field.categories or (), rank_of(condition.constants[0], field)
    below, equal, above = _OPERATORS[condition.operator]
    passing = (
        categories[:rank] * below + (categories[rank],) * equal + categories[rank + 1 :] * above
    )
    return condition._replace(operator="in", constants=passing)


class Test:
    """A condition, and the field that it is tested on."""

    def __init__(self, condition: Condition, field: Field) -> None:
        if field.categories is not None and condition.operator[0] in "<>":
            condition = _among_categories(condition, field)
        self._accepts = _OPERATORS[condition.operator]
        self._names_missing = None in condition.constants
        self._field = field
        given = [constant for constant in condition.constants if constant is not None]
        self.parsed_as: Kind | None = None  # Of text that is compared with dates.
        try:
            if field.meaning:
                given = [field.meaning.constant(c, field.kind, condition.operator) for c in given]
            if field.kind in TEXT_KINDS and given and isinstance(given[0], datetime.date):
                aware = getattr(given[0], "tzinfo", None) is not None
                self.parsed_as = Kind.INSTANT if aware else Kind.TIMESTAMP
                self._field = Field(field.name, self.parsed_as)
            self._values = [_as_held(constant, self._field) for constant in given]
            self._constants = None if field.kind == Kind.OBJECT else self._column()
        except (TypeError, ValueError, ArithmeticError):
            shown = given[0] if len(given) == 1 else given
            hint = (
                "write a number as in 1234.5 and a date as in 2024-03-31, whatever the file's "
                f"style; or pass --type '{clipped(field.name)}:text' (types=) to compare text"
            )
            raise JobError(
                f'where cannot compare column "{clipped(field.name)}", which is '
                f"{field.arrow or field.kind.name}, with {shown!r:.60}",
                hint if field.meaning else None,
            ) from None

    def _column(self) -> Column:
        kind = self._field.kind
        values = sorted(self._values, key=lambda value: (value != value, value))
        if str(self._field.arrow) == "float" and kind in REAL_KINDS:  # Widened from 32 bits.
            return Column.of(Kind.FLOAT32, values).viewed_as(kind)
        if kind in TEXT_KINDS or kind in (Kind.BINARY, *REAL_KINDS):
            return Column.of(kind, values)
        if kind != Kind.NUMBER and all(type(value) is int and value in _INT64 for value in values):
            return Column.of(Kind.INT64, values).viewed_as(kind)
        return Column.of(Kind.NUMBER, values)

    def comparison(self, position: int) -> _tables.Comparison:
        """A missing value passes only a test for None."""
        constants = self._constants if self._values else Column.of(Kind.INT64, ())
        blanks = self._names_missing, self._field.blank_is_missing
        return _tables.Comparison(position, constants, self._accepts, *blanks, self._flags)

    def _flags(self, column: Column) -> _core.Buffer | bytes:
        """For a column of Python objects, or of integers that are compared with fractions."""
        if self._constants is None or column.kind == Kind.OBJECT:
            return bytes(map(self._passes, column.to_list()))
        if column.kind != self._constants.kind:
            column = _core.cast(column.viewed_as(Kind.INT64), Kind.NUMBER)
        return _tables.compare(column, self._constants, *self._accepts)

    def _passes(self, value: Any) -> bool:
        below, equal, above = self._accepts
        if value is None or value in self._values:
            return value is not None and equal
        try:
            return below if below == above or value < self._values[0] else above
        except TypeError as error:
            raise JobError(f'where cannot test "{clipped(self._field.name)}": {error}') from None


def _as_held(constant: Any, field: Field) -> Any:
    """The constant as the column holds its values: bytes, a double or an exact number."""
    kind = field.kind
    if kind == Kind.OBJECT:
        return constant
    if kind <= Kind.BINARY:
        return (
            constant.encode(errors="surrogateescape")
            if isinstance(constant, str)
            else bytes(memoryview(constant))
        )
    if kind in MOMENT_KINDS:
        ticks, rest = divmod(nanoseconds(constant, field), _NANOS_PER_TICK[kind])
        return ticks + Decimal("0.5") if rest else ticks
    if kind == Kind.BOOL and isinstance(constant, str):
        return ["false", "true"].index(constant.lower())
    if kind in REAL_KINDS:
        return float(constant)
    if isinstance(constant, int):
        return int(constant)
    number = Decimal(str(constant))  # So that 0.1 means a tenth.
    if not number.is_finite():
        return float(number)
    return (
        int(number) if number == number.to_integral_value() and number.adjusted() < 40 else number
    )


def nanoseconds(constant: Any, field: Field) -> int:
    """Since 1970. A time with no zone is on the column's clock."""
    moment = datetime.datetime.fromisoformat(constant) if isinstance(constant, str) else constant
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    epoch = _EPOCH
    if field.kind in (Kind.INSTANT, Kind.INSTANT_NS):
        epoch = epoch.replace(tzinfo=datetime.UTC)
        moment = moment.replace(tzinfo=moment.tzinfo or field.zone or datetime.UTC)
    micros: int = (moment - epoch) // datetime.timedelta(microseconds=1)
    if isinstance(constant, str) and (finer := re.search(r"[.,]\d{6}(\d{1,3})", constant)):
        return 1000 * micros + int(finer[1].ljust(3, "0"))  # A datetime drops these digits.
    return 1000 * micros + getattr(moment, "nanosecond", 0)
