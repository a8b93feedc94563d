"""Finding the header among a CSV's first rows, and a column among the header's names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from fastmr.formats.csv.number_style import looks_numeric
from fastmr.tuples import NamedTuple

MAX_TITLE_ROWS = 30


class Row(NamedTuple):
    """A record with something in it."""

    cells: list[str]
    end: int  # Where the next record starts in the text.
    after_gap: bool  # Whether an empty row comes just before it.


class Names(tuple[str, ...]):
    """A header's names, indexed so that looking up each of very many stays quick."""

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return _positions(self)

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        return _positions(map(_fold, self))

    def positions(self, name: str) -> list[int]:
        """The columns called `name`: exactly or, failing that, but for case, spaces and `_`.

        >>> Names(["Order ID", "item"]).positions("order_id")
        [0]
        """
        return self._exact.get(name) or self._folded.get(_fold(name), [])


def _positions(names: Iterable[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        found.setdefault(name, []).append(position)
    return found


def _fold(name: str) -> str:
    if not name.isascii():
        import unicodedata

        name = unicodedata.normalize("NFC", name)
    return "".join(name.casefold().replace("_", " ").split())


def holds_names(row: Row, names: Sequence[str]) -> bool:
    return all(map(Names(row.cells).positions, names))


def find_header(rows: Sequence[Row], names: Sequence[str]) -> int:
    """The number of title rows above the header. In doubt there are none: no row is dropped."""
    candidates = range(min(len(rows), MAX_TITLE_ROWS + 1))
    named = None
    for i in candidates if names else ():
        if holds_names(rows[i], names) and all(_is_title(rows, above, i) for above in range(i)):
            if agreement(rows, i) > 0.5:
                return i
            named = i if named is None else named
    if named is not None:
        return named
    for i in candidates:
        if _is_comment(rows[i]) and i + 1 < len(rows) and _stands_out(rows, i + 1):
            continue
        if agreement(rows, i) > 0.5 and not _is_sparse(rows, i):
            return i if _stands_out(rows, i) else 0
    return 0


def agreement(rows: Sequence[Row], header: int) -> float:
    """The share of the next rows that are as wide as the header, but for trailing separators."""
    cells = rows[header].cells
    below = [row.cells for row in rows[header + 1 : header + 21]]
    agreeing = sum(len(row) == len(cells) or _extent(row) == _extent(cells) for row in below)
    return agreeing / len(below) if below else 1


def _is_title(rows: Sequence[Row], above: int, header: int) -> bool:
    """Whether a row can be passed over for a later one that holds the wanted names."""
    title, cells = rows[above].cells, rows[header].cells
    if title[0].strip() and 2 * _filled(title) <= _filled(cells):
        return True
    # A data row can hold a wanted name as a value, but seldom has no number as well.
    is_set_apart = any(row.after_gap for row in rows[above + 1 : header + 1])
    differs = len(title) != len(cells) or _filled(title) < _filled(cells)
    return (differs or is_set_apart or _is_comment(rows[above])) and not _has_number(cells)


def _is_comment(row: Row) -> bool:
    """A lone # heads a column of row numbers."""
    return row.cells[0].startswith("#") and row.cells[0] != "#"


def _is_sparse(rows: Sequence[Row], i: int) -> bool:
    """Whether a row is a title that a spreadsheet padded with separators."""
    cells = rows[i].cells
    is_narrow = _extent(cells) <= 2 and _extent(cells) < _extent(rows[-1].cells)
    return is_narrow and bool(cells[0].strip())


def _stands_out(rows: Sequence[Row], i: int) -> bool:
    """Whether a row is surely a header, with no names to go by: words, set apart from the rest."""
    numbers_below = all(_has_number(row.cells) for row in rows[i + 1 : i + 4])
    is_set_apart = rows[i].after_gap or (numbers_below and i + 1 < len(rows))
    return is_set_apart and not _has_number(rows[i].cells)


def _has_number(cells: list[str]) -> bool:
    return any(map(looks_numeric, cells))


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    extent = len(cells)
    while extent and not cells[extent - 1].strip():
        extent -= 1
    return extent
