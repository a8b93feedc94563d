"""How a CSV is laid out, settled once from the start of each file."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterable, Iterator, Sequence

from fastmr.errors import InputError
from fastmr.formats.csv.header import Names, Row, agreement, find_header, holds_names
from fastmr.formats.csv.layout import Layout
from fastmr.formats.csv.options import DELIMITERS, CsvOptions
from fastmr.formats.signatures import require_csv
from fastmr.storage.files import InputFile, open_stream
from fastmr.tuples import NamedTuple

MAX_COLUMNS = 100_000

HEAD_BYTES = (32 << 10, 1 << 20, 16 << 20)  # More is read only if rows are very long.

_ENOUGH_ROWS = 8
_SAMPLE_ROWS = 64

_ENCODING_HINT = "save it as UTF-8, or pass its encoding as --encoding (encoding=), such as {}"
_NOT_UTF8 = {
    codecs.BOM_UTF32_LE: ("UTF-32 text, not UTF-8", _ENCODING_HINT.format("utf-32")),
    codecs.BOM_UTF16_LE: ("UTF-16 text, not UTF-8", _ENCODING_HINT.format("utf-16")),
    codecs.BOM_UTF16_BE: ("UTF-16 text, not UTF-8", _ENCODING_HINT.format("utf-16")),
}


class _Table(NamedTuple):
    """The start of a file, as one delimiter cuts it."""

    delimiter: str
    rows: list[Row]
    titles: int


def read_layout(
    file: InputFile, options: CsvOptions, wanted: Iterable[str | int] = ()
) -> Layout | None:
    """Settle a file's layout, or return None if it has no records.

    The names in `wanted` help to find the header.
    """
    options.check()
    names_in_file = options.header and options.names is None
    names = [column for column in wanted if isinstance(column, str) and names_in_file]
    for size in HEAD_BYTES:
        head, is_whole = read_head(file, options.encoding, size)
        _require_text(head, file.name)
        text = head.decode("utf-8", "surrogateescape")
        start, declared = _skip_preamble(text, options.skip_rows or 0)
        delimiters = options.delimiter or declared or [d for d in DELIMITERS if d in text] or ","
        table = _best_table(text, start, is_whole, delimiters, options, names, file.name)
        if is_whole or len(table.rows) >= (_ENOUGH_ROWS if size == HEAD_BYTES[0] else 1):
            break
    if not table.rows and options.keeps_blanks and not options.header and text.isspace():
        table = table._replace(rows=[Row([""], len(text), False)])  # One column, all missing.
    if not table.rows:
        lines = (line for line in text[start:].splitlines() if line[:1] != options.comment)
        if is_whole and not "".join(lines).strip(f"{table.delimiter}{options.quote_mark} \t"):
            return None
        raise InputError(
            f"{file.name}: the first row is too long, or has a quote that is never closed",
            "close the quote, or pass --quote '' (quote=None) if quotes are ordinary characters",
            text[start : start + 300],
        )
    if options.trim is None and table.delimiter != " " and _is_padded(table):
        return read_layout(file, options._replace(delimiter=table.delimiter, trim=True), wanted)
    layout = _layout(table, text, start, options, file.name)
    layout = layout._replace(head=head[layout.data_start :], is_whole=is_whole)
    if options.skip_footer:
        from fastmr.formats.csv.footer import without_footer

        return without_footer(layout, file, options.encoding, options.skip_footer)
    return layout


def read_head(file: InputFile, encoding: str | None, size: int) -> tuple[bytes, bool]:
    """Up to `size` bytes of the file, and whether that is all of it."""
    room = bytearray(size if file.codec or encoding else min(size, file.size + 1))
    with open_stream(file, encoding) as stream:
        head = bytes(room[: stream.readinto(room)])  # A profiler may hold a view: no shrinking.
    return head, len(head) < size


def _require_text(head: bytes, file: str) -> None:
    for signature, (kind, hint) in _NOT_UTF8.items():
        if head.startswith(signature):
            raise InputError(f"{file}: is {kind}", hint)
    require_csv(file, head)
    if head.count(0, 0, 16) > 3:
        raise InputError(f"{file}: is not UTF-8 text", _ENCODING_HINT.format("utf-16-le"))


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
    row_start = start

    def uncommented() -> Iterator[str]:
        nonlocal row_start
        for line in lines:
            if line[0] == options.comment and lines.tell() - len(line) == row_start:
                row_start = lines.tell()
            else:
                yield line

    reader = csv.reader(
        uncommented(),
        delimiter=delimiter,
        quotechar=options.quote_mark or None,
        quoting=csv.QUOTE_MINIMAL if options.quote_mark else csv.QUOTE_NONE,
        escapechar=_escape(options) or None,
        skipinitialspace=bool(options.trim),
    )
    rows: list[Row] = []
    after_gap = False
    try:
        for cells in reader:
            if len(rows) == _SAMPLE_ROWS or lines.tell() == end:
                break
            row_start = lines.tell()
            is_empty = not "".join(cells).strip(" \t")
            if not is_empty or (options.keeps_blanks and len(cells) > 1):
                rows.append(Row(cells, row_start, after_gap))
            after_gap = is_empty
    except csv.Error:
        pass  # A field too long for the csv module ends the sample, not the file.
    return rows


def _escape(options: CsvOptions) -> str:
    """A quote always escapes a quote, so naming it adds nothing."""
    return options.escape if options.escape and options.escape != options.quote_mark else ""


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
    if options.names is None and options.header and _has_row_names(table, text):
        names.insert(0, "row_name")
    width = _width(names, rows)
    while len(names) > 1 and not names[-1]:
        if len(names) <= width and any(row[len(names) - 1 :][:1] not in ([], [""]) for row in rows):
            break
        names.pop()
    above_data = text[: first.end if options.header else start]
    above = [line for line in io.StringIO(above_data[start:], newline="") if line.strip()]
    comment = options.comment
    if comment is None and table.titles and above[0].startswith("#"):
        comment = "#"  # Any such line below is then in doubt, and stops the job.
    header = tuple(cell.strip() for cell in first.cells) if options.header else ()
    return Layout(
        delimiter=ord(table.delimiter),
        quote=_byte(options.quote_mark),
        names=Names(names),
        width=width,
        above_data=above_data.encode("utf-8", "surrogateescape"),
        head=b"",
        is_whole=False,
        file=file,
        header=header,
        header_records=header_records,
        lines_above=table.titles + (options.skip_rows or 0),
        comments_above=sum(line[0] == options.comment for line in above),
        trims=bool(options.trim),
        escape=_byte(_escape(options)),
        comment=_byte(comment),
        keeps_blanks=options.keeps_blanks,
    )


def _byte(mark: str | None) -> int:
    return ord(mark) if mark else -1


def _has_row_names(table: _Table, text: str) -> bool:
    """Whether each row starts with a quoted name that has no heading, as R's write.table has it."""
    header, *rows = table.rows[table.titles :]
    return (
        all(len(row.cells) == len(header.cells) + 1 for row in rows)
        and any(row.cells[-1].strip() for row in rows)
        and len({row.cells[0] for row in rows}) == len(rows)
        and text[: header.end].rstrip().endswith('"')
        and all(text.startswith('"', above.end) for above in [header, *rows[:-1]])
    )


def _width(names: list[str], rows: list[list[str]]) -> int:
    """The header's width, unless most rows differ from it only by trailing separators."""
    widths = [len(row) for row in rows]
    usual = max(set(widths), key=widths.count, default=len(names))
    if usual == len(names) or 2 * widths.count(usual) <= len(rows):
        return len(names)
    surplus = names[usual:] + [c for row in rows if len(row) == usual for c in row[len(names) :]]
    return len(names) if "".join(surplus).strip() else usual
