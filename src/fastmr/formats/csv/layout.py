"""Where one file's rows and columns lie."""

from __future__ import annotations

from functools import lru_cache, partial

from fastmr._core import Buffer, Column, Kind, RowWatch, Scan
from fastmr.errors import InputError, clipped, columns_hint
from fastmr.formats.csv.header import Names
from fastmr.formats.csv.number_style import looks_numeric
from fastmr.formats.text.blocks import ANYWHERE
from fastmr.tuples import NamedTuple

BAD_QUOTE, COMMENT = -1, -2  # What a scan gives as the field count of such rows.
TOTAL_LABELS = ("total", "totals", "subtotal", "subtotals", "sub-total", "grand total", "sum")

_SAMPLE_ROWS = 1000


class Layout(NamedTuple):
    """All that is needed to cut one file's data rows into cells."""

    delimiter: int
    quote: int  # -1 for none, as are `escape` and `comment`.
    names: Names  # With no header, "0", "1" and so on.
    width: int  # The fields of each data row: `names`, and any after a trailing separator.
    above_data: bytes  # In the decompressed, transcoded bytes, as are all offsets.
    head: bytes  # The first data rows. The last may be cut short.
    is_whole: bool  # Whether `head` is all of them.
    file: str
    header: tuple[str, ...] = ()  # Its cells, which `names` may replace.
    header_records: int = 0  # The header and any title rows.
    lines_above: int = 0  # Title rows, and the lines that `skip_rows` passes over.
    comments_above: int = 0
    trims: bool = False
    escape: int = -1
    comment: int = -1
    data_end: int = ANYWHERE  # Where the footer starts.
    footer_lines: int = 0
    keeps_blanks: bool = False

    @property
    def data_start(self) -> int:
        return len(self.above_data)

    @property
    def scanner(self) -> partial[Scan]:
        return partial(
            Scan,
            delimiter=self.delimiter,
            quote=self.quote,
            width=self.width,
            trims=self.trims,
            escape=self.escape,
            comment=self.comment,
            watch=_watch(self.header, self.delimiter, self.quote),
            keeps_blanks=self.keeps_blanks,
        )

    def dialect(self) -> dict[str, str | int | None]:
        """As a user would describe it. What is unusual is there only if it applies."""
        unusual: dict[str, str | int | None] = {
            "escape": chr(self.escape) if self.escape >= 0 else None,
            "comment": chr(self.comment) if self.comment >= 0 else None,
            "trim": self.trims,
            "lines_above": self.lines_above,
            "lines_below": self.footer_lines,
        }
        return {
            "delimiter": chr(self.delimiter),
            "quote": chr(self.quote) if self.quote >= 0 else None,
            "header": bool(self.header),
            "columns": len(self.names),
            **{name: value for name, value in unusual.items() if value},
        }

    def sample(self) -> Sample:
        scan = self.scanner(Buffer.copy_of(self.head), 0, ANYWHERE, self.is_whole)
        return Sample(scan, _SAMPLE_ROWS, self.is_whole)

    def cells_of(self, row: bytes) -> list[str]:
        """Of a well-formed row, without the spaces around them."""
        scan = self.scanner(Buffer.copy_of(row.removeprefix(b"\xef\xbb\xbf")), 0, 0, True)
        return [scan.field(i)[0].strip() if scan.rows else "" for i in range(self.width)]

    def require_header(self, position: int) -> None:
        """For a column of numbers: refuse to drop as a header what seems to be the first row."""
        for cell in filter(looks_numeric, self.header[position : position + 1]):
            raise InputError(
                f'{self.file}: the first row seems to be data: it has "{clipped(cell)}" '
                "where a column's name should be",
                "pass --no-header (header=False), with --skip-rows 1 if that row is a header",
            )

    def has(self, column: str | int) -> bool:
        if isinstance(column, str):
            return bool(self.names.positions(column))
        return 0 <= column < len(self.names)

    def position(self, column: str | int, advice: str = "") -> int:
        """Where a column is, counted from 0. If it is not there, `advice` ends the hint."""
        if isinstance(column, str):
            found = self.names.positions(column)
            label = f'named "{clipped(column)}"'
        else:
            found = [column] if self.has(column) else []
            label = f"at position {column} (the first is 0)"
        if len(found) == 1:
            return found[0]
        hint = columns_hint(self.names)
        if found:
            hint += (
                "; rename them with --header --names A,B,... or, in Python, "
                f"give its position: {' or '.join(map(str, found))}"
            )
            raise InputError(f"{self.file}: more than one column is {label}", hint)
        parts = [part.strip() for part in column.split(",")] if isinstance(column, str) else []
        if len(parts) > 1 and all(map(self.names.positions, parts)):
            hint += "; name one at a time: repeat the flag (--by a --by b), or in Python use a list"
        elif len(self.names) == 1 or "" in self.names or any(map(looks_numeric, self.names)):
            hint += "; if those are not its names, pass --delimiter, --skip-rows or --no-header"
        elif parts and all(map(str.isdigit, parts)):
            hint += "; give one of those names or, if that row is data, pass --no-header"
            hint += " (header=False) to name the columns 0, 1, 2, ..."
        raise InputError(f"{self.file}: no column is {label}", hint + advice)


class Sample:
    """The well-formed rows of a scan, less any that may be headers or totals."""

    def __init__(self, scan: Scan, most: int, ends_data: bool = False) -> None:
        self._scan = scan
        self.is_whole = ends_data and scan.rows <= most
        self.is_regular = not scan.bad_rows
        self.size = min(scan.rows, most)
        self._kept = None
        if suspects := set(scan.suspects):
            self._kept = Column.of(Kind.INDEX, (r for r in range(self.size) if r not in suspects))
            self.size = len(self._kept)

    def column(self, position: int) -> Column:
        cells = self._scan.field(position)
        return cells.slice(0, self.size) if self._kept is None else cells.take(self._kept)


@lru_cache(maxsize=16)
def _watch(header: tuple[str, ...], delimiter: int, quote: int) -> RowWatch:
    """Under a header of numbers, such as 0,1, a row that equals it is data."""
    header = () if all(looks_numeric(name) for name in header if name) else header
    names = [name.encode("utf-8", "surrogateescape") for name in header]
    return RowWatch(names, map(str.encode, TOTAL_LABELS), delimiter, quote)
