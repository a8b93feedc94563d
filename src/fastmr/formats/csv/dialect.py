"""How a CSV is laid out, settled once from the start of each file."""

from __future__ import annotations

import codecs
import io
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from fastmr._core import Buffer, RowWatch, Scan
from fastmr.errors import InputError, clipped
from fastmr.formats.csv.header import Row, agreement, find_header, holds_names, positions_named
from fastmr.formats.csv.number_style import NumberStyle, looks_numeric, settle_style
from fastmr.storage.files import InputFile, open_stream

MAX_COLUMNS = 100_000

_DELIMITERS = ",;\t|"
HEAD_BYTES = (32 << 10, 1 << 20, 16 << 20)  # More is read only if rows are very long.
ENOUGH_ROWS = 8
_SAMPLE_ROWS = 64
_STYLE_ROWS = 1000  # Where a decimal comma or grouped digits could turn up.
_NAMES_LISTED = 40

_ENCODING_HINT = "save it as UTF-8, or pass its encoding as --encoding (encoding=), such as {}"
_NOT_CSV = {
    codecs.BOM_UTF32_LE: ("UTF-32 text, not UTF-8", _ENCODING_HINT.format("utf-32")),
    codecs.BOM_UTF16_LE: ("UTF-16 text, not UTF-8", _ENCODING_HINT.format("utf-16")),
    codecs.BOM_UTF16_BE: ("UTF-16 text, not UTF-8", _ENCODING_HINT.format("utf-16")),
    b"\x1f\x8b": ("gzip data", "unpack it, or end its name in .gz"),
    b"\x28\xb5\x2f\xfd": ("zstd data", "unpack it, or end its name in .zst"),
    b"PK\x03\x04": ("a workbook or a zip archive, not a CSV", "save or unpack it as a CSV"),
    b"PAR1\x15": ("a Parquet file, not a CSV", "end its name in .parquet"),
}


class CsvOptions(NamedTuple):
    """What the user says about a CSV. None means that the file settles it."""

    delimiter: str | None = None
    quote: str | None = '"'  # None or "": quotes are ordinary characters.
    header: bool = True
    names: Sequence[str] | None = None
    skip_rows: int | None = None  # Lines above the header.
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    trim: bool | None = None  # Whether to drop spaces around fields.


class Layout(NamedTuple):
    """All that is needed to read one file's data rows."""

    delimiter: int
    quote: int  # -1 for none.
    names: tuple[str, ...]  # With no header, "0", "1" and so on.
    width: int  # The fields of each data row: `names`, and any after a trailing separator.
    data_start: int  # In the decompressed, transcoded bytes.
    header_records: int  # The header and any title rows.
    decimal: int
    thousands: int  # 0 for none. A space stands for the no-break spaces too.
    sample: list[list[str]]  # The first data rows that have `width` fields.
    trims: bool = False
    doubts_point: bool = False  # Nothing has shown whether a later 1.234 would be a fraction.
    file: str = ""
    above_data: bytes = b""

    @property
    def scanner(self) -> partial[Scan]:
        marks = {"delimiter": self.delimiter, "quote": self.quote}
        watch = RowWatch((), (), **marks)
        return partial(Scan, **marks, width=self.width, trims=self.trims, watch=watch)

    def position(self, column: str | int) -> int:
        """Where a column is, counted from 0."""
        if isinstance(column, str):
            found = positions_named(self.names, column)
            label = f'named "{clipped(column)}"'
        else:
            found = [column] if 0 <= column < len(self.names) else []
            label = f"at position {column} (the first is 0)"
        if len(found) == 1:
            return found[0]
        listed = ", ".join(f'"{clipped(name)}"' for name in self.names[:_NAMES_LISTED])
        hint = f"the columns are {listed}{', ...' if len(self.names) > _NAMES_LISTED else ''}"
        if found:
            hint += (
                "; rename them with --header --names A,B,... or, in Python, "
                f"give its position: {' or '.join(map(str, found))}"
            )
            raise InputError(f"{self.file}: more than one column is {label}", hint)
        parts = [part.strip() for part in column.split(",")] if isinstance(column, str) else []
        if len(parts) > 1 and all(positions_named(self.names, part) for part in parts):
            hint += "; name one at a time: repeat the flag (--by a --by b), or in Python use a list"
        elif len(self.names) == 1 or "" in self.names or any(map(looks_numeric, self.names)):
            hint += "; if those are not its names, pass --delimiter, --skip-rows or --no-header"
        elif parts and all(map(str.isdigit, parts)):
            hint += "; give one of those names or, if that row is data, pass --no-header"
            hint += " (header=False) to name the columns 0, 1, 2, ..."
        raise InputError(f"{self.file}: no column is {label}", hint)


class _Table(NamedTuple):
    """The start of a file, as one delimiter cuts it."""

    delimiter: str
    rows: list[Row]
    titles: int


def read_layout(
    file: InputFile,
    options: CsvOptions,
    wanted: Sequence[str | int] = (),
    numeric: Sequence[str | int] = (),
) -> Layout | None:
    """Settle a file's layout, or return None if it has no records.

    The names in `wanted` help to find the header, and the cells of the `numeric` columns settle
    the number style. A column of either that the file lacks is an InputError.
    """
    _check(options)
    columns = [*wanted, *numeric]
    names_in_file = options.header and options.names is None
    names = [column for column in columns if isinstance(column, str) and names_in_file]
    for size in HEAD_BYTES:
        text, is_whole = _read_head(file, options.encoding, size)
        start, declared = _skip_preamble(text, options.skip_rows or 0)
        delimiters = options.delimiter or declared or [d for d in _DELIMITERS if d in text] or ","
        table = _best_table(text, start, is_whole, delimiters, options, names, file.name)
        if is_whole or len(table.rows) >= (ENOUGH_ROWS if size == HEAD_BYTES[0] else 1):
            break
    if not table.rows:
        if is_whole and not text[start:].strip(f"{table.delimiter}{options.quote or ''} \t\r\n"):
            return None
        raise InputError(
            f"{file.name}: the first row is too long, or has a quote that is never closed",
            "close the quote, or pass --quote '' (quote=None) if quotes are ordinary characters",
            text[start : start + 300],
        )
    if options.trim is None and table.delimiter != " " and _is_padded(table):
        padded = options._replace(delimiter=table.delimiter, trim=True)
        return read_layout(file, padded, wanted, numeric)
    layout = _layout(table, text, start, options, file.name)
    for column in wanted:
        layout.position(column)
    positions = [layout.position(column) for column in numeric]
    if options.header:
        _check_header(table.rows[table.titles].cells, numeric, positions, names, file.name)
    cells = [row[position] for position in positions for row in layout.sample]
    if positions and len(table.rows) == _SAMPLE_ROWS and (table.delimiter != "," or '"' in text):
        head = Buffer.copy_of(text.encode("utf-8", "surrogateescape"))
        scan = layout.scanner(head, layout.data_start, len(head), is_whole)
        more = (
            scan.field(position).slice(0, min(scan.rows, _STYLE_ROWS)) for position in positions
        )
        cells = [cell for column in more for cell in column.to_list()]
    style = settle_style(cells, options.decimal, options.thousands, table.delimiter, file.name)
    is_open = table.delimiter == ";" and options.decimal is None and options.thousands is None
    return layout._replace(
        decimal=ord(style.decimal),
        thousands=ord(style.thousands or "\0"),
        doubts_point=is_open
        and style.decimal == "."
        and not any("." in cell for cell in cells)
        and style.thousands != ",",
    )


def column_kind(layout: Layout, position: int) -> Literal["number", "mixed", "text"]:
    """Whether all, some or none of a column's sampled cells are numbers. 007 is not one."""
    style = NumberStyle(chr(layout.decimal), chr(layout.thousands).strip("\0"))
    cells = [cell for row in layout.sample if (cell := row[position].strip(" \t"))]
    numbers = sum(style.reads(cell) and not _has_leading_zero(cell) for cell in cells)
    return "number" if numbers == len(cells) else "mixed" if numbers else "text"


def _has_leading_zero(number: str) -> bool:
    digits = number.lstrip("+-")
    return digits.startswith("0") and digits[1:2].isdigit()


def _check(options: CsvOptions) -> None:
    for option, mark in (("delimiter", options.delimiter), ("quote", options.quote or None)):
        if mark is not None and not (len(mark) == 1 and mark.isascii() and mark not in "\r\n\0"):
            raise InputError(f'the {option} must be one ASCII character, not "{clipped(mark)}"')
    if options.quote and options.quote in (options.delimiter or _DELIMITERS):
        raise InputError("the quote must not be a delimiter")
    if options.trim and options.delimiter == " ":
        raise InputError("spaces cannot be both trimmed and the delimiter")
    if (options.skip_rows or 0) < 0:
        raise InputError(f"skip_rows must not be negative, got {options.skip_rows}")


def _read_head(file: InputFile, encoding: str | None, size: int) -> tuple[str, bool]:
    """Up to `size` bytes of the file as text, and whether that is all of it."""
    room = bytearray(size)
    with open_stream(file, encoding) as stream:
        head = room[: stream.readinto(room)]  # A profiler may hold a view, so it cannot shrink.
    for signature, (kind, hint) in _NOT_CSV.items():
        if head.startswith(signature):
            raise InputError(f"{file.name}: is {kind}", hint)
    if head.count(0, 0, 16) > 3:
        raise InputError(f"{file.name}: is not UTF-8 text", _ENCODING_HINT.format("utf-16-le"))
    return head.decode("utf-8", "surrogateescape"), len(head) < size


def _skip_preamble(text: str, lines: int) -> tuple[int, str | None]:
    """Where the records start, and the delimiter that Excel's `sep=` line declares, if any."""
    start = int(text.startswith("\ufeff"))
    first = text[start : start + 100].replace("\r", "\n").partition("\n")[0].replace('"', "")
    is_declared = first[:4].lower() == "sep=" and first.isascii() and len(set(first[4:])) == 1
    if is_declared or lines:
        reader = io.StringIO(text, newline="")
        for _ in range(max(lines, 1)):
            if not reader.readline():
                break
        start = reader.tell()
    return start, first[4] if is_declared else None


def _rows(text: str, start: int, is_whole: bool, delimiter: str, options: CsvOptions) -> list[Row]:
    """The first records that are complete and not empty."""
    import csv

    # Unless a quote is open, the added line is a record of its own, and the last one is dropped.
    lines = io.StringIO(text + "\n." if is_whole else text, newline="")
    end = len(text) + 2 * is_whole
    lines.seek(start)
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quotechar=options.quote or None,
        quoting=csv.QUOTE_MINIMAL if options.quote else csv.QUOTE_NONE,
        skipinitialspace=bool(options.trim),
    )
    rows: list[Row] = []
    after_gap = False
    try:
        for cells in reader:
            if len(rows) == _SAMPLE_ROWS or (position := lines.tell()) == end:
                break
            is_empty = not "".join(cells).strip(" \t")
            if not is_empty:
                rows.append(Row(cells, position, after_gap))
            after_gap = is_empty
    except csv.Error:
        pass  # A field too long for the csv module ends the sample, not the file.
    return rows


def _best_table(
    text: str,
    start: int,
    is_whole: bool,
    delimiters: Sequence[str],
    options: CsvOptions,
    names: list[str],
    file: str,
) -> _Table:
    """Cut by the delimiter that shows the wanted names, or else gives rows of one width."""
    tables = []
    for delimiter in delimiters:
        rows = _rows(text, start, is_whole, delimiter, options)
        seeks_header = options.header and options.skip_rows is None
        tables.append(_Table(delimiter, rows, find_header(rows, names) if seeks_header else 0))
    if len(tables) == 1 and (tables[0].delimiter == "," or isinstance(delimiters, str)):
        return tables[0]

    def merit(table: _Table) -> tuple[bool, bool, float, bool]:
        if not table.rows:
            return False, False, -1, False
        header = table.rows[table.titles]
        is_cut = len(header.cells) > 1
        fit = agreement(table.rows, table.titles)
        return holds_names(header, names), is_cut, fit, is_cut and table.delimiter == "\t"

    best, *rest = sorted(tables, key=merit, reverse=True)
    has_names, is_cut, *_ = merit(best)
    if has_names and is_cut and rest and merit(rest[0]) == merit(best):
        raise InputError(
            f"{file}: its fields may be separated by {best.delimiter!r} or {rest[0].delimiter!r}",
            "pass the right one as --delimiter (delimiter=)",
        )
    if not is_cut and best.delimiter != "," and "," not in text:
        return _best_table(text, start, is_whole, ",", options, names, file)  # One column.
    return best


def _is_padded(table: _Table) -> bool:
    """Whether a space follows the separators as a habit, in the header and the data alike."""
    # Only a row's first separator is sure to be outside quotes that open after a space.
    seconds = ("".join(row.cells[1:2]) for row in table.rows[table.titles :])
    return next(seconds).startswith(" ") and all(cell[:1] in ("", " ") for cell in seconds)


def _layout(table: _Table, text: str, start: int, options: CsvOptions, file: str) -> Layout:
    first = table.rows[table.titles]
    header_records = table.titles + 1 if options.header else 0
    rows = [row.cells for row in table.rows[header_records:]]
    if options.names is not None:
        names = list(options.names)
    elif options.header:
        names = [name.strip() for name in first.cells]
    else:
        names = list(map(str, range(len(first.cells))))
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{file}: has {len(names):,} columns, over the limit of {MAX_COLUMNS:,}")
    if any("\udc80" <= c <= "\udcff" for name in names if not name.isascii() for c in name):
        raise InputError(
            f"{file}: the header is not UTF-8 text",
            _ENCODING_HINT.format("cp1252"),
            table.delimiter.join(names),
        )
    width = _width(names, rows)
    while len(names) > 1 and not names[-1]:
        if len(names) <= width and any(row[len(names) - 1 :][:1] not in ([], [""]) for row in rows):
            break
        names.pop()
    above_data = text[: first.end if options.header else start].encode("utf-8", "surrogateescape")
    return Layout(
        delimiter=ord(table.delimiter),
        quote=ord(options.quote) if options.quote else -1,
        names=tuple(names),
        width=width,
        data_start=len(above_data),
        header_records=header_records,
        decimal=ord("."),
        thousands=0,
        sample=[row for row in rows if len(row) == width],
        trims=bool(options.trim),
        file=file,
        above_data=above_data,
    )


def _width(names: list[str], rows: list[list[str]]) -> int:
    """The header's width, unless most rows differ from it only by trailing separators."""
    widths = [len(row) for row in rows]
    usual = max(set(widths), key=widths.count, default=len(names))
    if usual == len(names) or 2 * widths.count(usual) <= len(rows):
        return len(names)
    surplus = names[usual:] + [c for row in rows if len(row) == usual for c in row[len(names) :]]
    return len(names) if "".join(surplus).strip() else usual


def _check_header(
    cells: list[str],
    numeric: Sequence[str | int],
    positions: list[int],
    names: list[str],
    file: str,
) -> None:
    """Refuse to drop as a header what seems to be the first row of data."""
    for column, position in zip(numeric, positions, strict=True):
        if column not in names and any(map(looks_numeric, cells[position : position + 1])):
            raise InputError(
                f'{file}: the first row seems to be data: it has "{clipped(cells[position])}" '
                "where a column's name should be",
                "pass --no-header (header=False), with --skip-rows 1 if that row is a header",
            )
