"""How to read the key columns of a join, so that equal values match whatever their types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from fastmr import _core
from fastmr._core import Column, Kind, Operator
from fastmr._rows import JoinKeys
from fastmr.errors import InputError, JobError, clipped
from fastmr.formats.source import Source, Want
from fastmr.records.shape import NUMBER_KINDS, Field, Place
from fastmr.tuples import NamedTuple

_Family = Literal["text", "numbers", "dates", "times with a zone", "booleans", "other values"]
_INSTANTS = (Kind.INSTANT, Kind.INSTANT_NS)


class KeyColumn(NamedTuple):
    """One key column of one side."""

    want: Want
    float_bits: int = 0  # The size of the floats that either side holds, if one does.
    parsed_as: Kind | None = None  # If it is text, and the other side has numbers or dates.
    field: Field | None = None


def key_columns(
    left: Source, right: Source, on: Sequence[tuple[str, str]], label: str
) -> tuple[list[KeyColumn], list[KeyColumn]]:
    """`on` has a name on each side for each column, and `label` is the right side's own name."""
    lefts = left.select([Want(name, "natural") for name, _ in on]).fields
    rights = right.select([Want(name, "natural") for _, name in on]).fields
    pairs = [_matched(*each, label) for each in zip(on, lefts, rights, strict=True)]
    return [own for own, _ in pairs], [own for _, own in pairs]


def _matched(
    names: tuple[str, str], left: Field, right: Field, label: str
) -> tuple[KeyColumn, KeyColumn]:
    families = _family(left), _family(right)
    if families == ("text", "text") or _are_alike_as_written(left, right):
        return _as_written(names[0], left), _as_written(names[1], right)
    typed = set(families) - {"text"}
    if len(typed) > 1 or "other values" in typed or set(families) == {"text", "booleans"}:
        raise JobError(
            f'"{clipped(names[0])}" holds {families[0]}, and "{clipped(names[1])}" of {label} '
            f"holds {families[1]}, so they cannot be matched",
            "join on columns of one type; --type COLUMN:TYPE (types=) sets that of a CSV column",
        )
    kinds = left.kind, right.kind
    bits = 32 if Kind.FLOAT32 in kinds else 64 if Kind.FLOAT64 in kinds else 0

    def column(name: str, own: Field, other: Field) -> KeyColumn:
        if _family(own) != "text":
            return KeyColumn(Want(name, "ordered"), bits)
        kind = Kind.NUMBER if typed == {"numbers"} else _meant_kind(other)
        # As a DATE, a time of day would be dropped, and so would match what it is not.
        kind = Kind.TIMESTAMP if kind == Kind.DATE else kind
        return KeyColumn(Want(name, "present"), bits, kind, own)

    return column(names[0], left, right), column(names[1], right, left)


def _as_written(name: str, field: Field) -> KeyColumn:
    """A column that holds nothing but words such as NA is taken for text, in which they match."""
    is_unsettled = field.meaning and field.meaning.type == "empty"
    return KeyColumn(Want(name, "cell" if is_unsettled else "present"))


def _meant_kind(field: Field) -> Kind:
    meaning = field.meaning
    if field.kind != Kind.TEXT or not meaning or meaning.is_mixed:
        return field.kind
    is_typed = meaning.type == "number" or (meaning.type == "date" and meaning.date_format)
    return Kind(meaning.order_kind()) if is_typed else field.kind


def _family(field: Field) -> _Family:
    kind = _meant_kind(field)
    if kind < Kind.OBJECT:
        return "text"
    if kind in NUMBER_KINDS:
        return "numbers"
    if Kind.DATE <= kind <= Kind.INSTANT_NS:
        return "times with a zone" if kind in _INSTANTS else "dates"
    return "booleans" if kind == Kind.BOOL else "other values"


def _are_alike_as_written(left: Field, right: Field) -> bool:
    """Whether two CSV columns are codes such as 007, or the user has said that they are text."""
    meanings = left.meaning, right.meaning
    if not all(meanings) or any(m.declared not in (None, Kind.TEXT) for m in meanings):
        return False
    return any(m.declared == Kind.TEXT for m in meanings) or all(
        m.has_leading_zeros for m in meanings
    )


def key_operators(columns: Sequence[KeyColumn]) -> list[Operator]:
    """They replace the first columns of each chunk with one key."""
    parsing = [_Parsing(columns)] if any(c.parsed_as is not None for c in columns) else []
    return [*parsing, JoinKeys(column.float_bits for column in columns)]


class _Parsing(Operator):
    def __init__(self, keys: Sequence[KeyColumn]) -> None:
        self._keys = keys

    def receive(self, columns: list[Column], rows: int, locate: Callable[[int], Place]) -> None:
        for i, (_, _, kind, field) in enumerate(self._keys):
            if kind is not None and field is not None:
                text = columns[i].viewed_as(Kind.TEXT)
                is_number = kind == Kind.NUMBER
                columns[i] = (
                    _numbers(text, field) if is_number else _moments(text, kind, field, locate)
                )
        self.following.send(columns, rows, locate)


def _numbers(text: Column, field: Field) -> Column:
    """Text that is no number cannot equal any of the other side's, and so has no match."""
    if field.meaning:
        numbers, others, _ = field.meaning.number_format().parse(text, Kind.NUMBER)
    else:
        numbers, others = _core.parse_numbers(text, Kind.NUMBER)
    valid = bytearray(numbers.validity or b"\1" * len(numbers))
    for row in others:
        valid[row] = False
    parsed: Column = numbers.with_validity(valid)
    return parsed


def _moments(text: Column, kind: Kind, field: Field, locate: Callable[[int], Place]) -> Column:
    """Text in another form may well be one of the other side's dates, and so is refused."""
    from fastmr._tables import parse_moments

    moments, others = parse_moments(text, kind)
    if others:
        where, line = locate(others[0])
        raise InputError(
            f'{where}: "{clipped(field.name)}" is joined to dates, but is not a date like '
            f'2024-03-31: "{clipped(text[others[0]])}"',
            "correct the value, or give a CSV's form of dates as --date-format (date_format=)",
            line,
        )
    return moments
