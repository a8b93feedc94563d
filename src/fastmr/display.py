"""A result's rows as an aligned table or as HTML. Nothing in them can act on either."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from fastmr._core import Kind
from fastmr.errors import clipped, printable
from fastmr.records.columns import named_columns, printed_columns
from fastmr.records.shape import NUMBER_KINDS, Records

PREVIEW_ROWS = 10

_PREVIEW_WIDTH = 40
_MEASURED_ROWS = 1000  # Later rows that are wider push their neighbours along.


class Grid(NamedTuple):
    names: Sequence[str]
    numeric: Sequence[bool]
    rows: Iterable[Sequence[str]]

    @classmethod
    def of(cls, batches: Sequence[Records]) -> Grid:
        names, printed = printed_columns(batches)
        first = named_columns(batches[0]) if batches else {}
        numeric = [name in first and first[name][1].kind in NUMBER_KINDS for name in names]
        rows = (
            [printable(cell or "") for cell in row]
            for columns in printed
            for row in zip(*(c.viewed_as(Kind.TEXT).to_list() for c in columns), strict=True)
        )
        return cls(list(map(printable, names)), numeric, rows)

    @classmethod
    def preview(cls, batches: Sequence[Records]) -> Grid:
        heads, room = list[Records](), PREVIEW_ROWS
        for shape, keys, values, size, _ in batches[:PREVIEW_ROWS]:
            if heads and not room:
                break
            size = min(size, room)
            sides = ([column.slice(0, size) for column in side] for side in (keys, values))
            heads.append(Records(shape, *sides, size))  # type: ignore[call-arg, arg-type]
            room -= size
        grid = cls.of(heads)
        return grid._replace(rows=[[clipped(c, _PREVIEW_WIDTH) for c in row] for row in grid.rows])

    def lines(self) -> Iterator[str]:
        rows = iter(self.rows)
        measured = [self.names, *islice(rows, _MEASURED_ROWS)]
        widths = [max(map(_width, column)) for column in zip(*measured, strict=True)]
        for row in chain(measured, rows) if self.names else ():
            gaps = (" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
            cells = zip(row, gaps, self.numeric, strict=True)
            yield "  ".join(gap + c if right else c + gap for c, gap, right in cells).rstrip()

    def html(self, caption: str) -> str:
        from html import escape

        def row(tag: str, cells: Sequence[str]) -> str:
            sides = ("right" if numeric else "left" for numeric in self.numeric)
            return "<tr>{}</tr>".format(
                "".join(
                    f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
                    for cell, side in zip(cells, sides, strict=True)
                )
            )

        body = "".join(row("td", cells) for cells in self.rows)
        head = row("th", self.names)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{escape(caption)}</p>"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)
