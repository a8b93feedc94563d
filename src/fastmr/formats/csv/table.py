"""The columns that a job wants of a CSV input, and reading them from the blocks of one file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from fastmr import _core
from fastmr._core import Column, Kind, Scan
from fastmr.errors import InputError
from fastmr.formats.csv.cells import BadCell, CellReader, field_for
from fastmr.formats.csv.dialect import HEAD_BYTES, read_head, read_layout
from fastmr.formats.csv.layout import COMMENT, Layout
from fastmr.formats.csv.meaning import Meaning
from fastmr.formats.csv.odd_rows import (
    REPEATED_HEADER,
    BadCells,
    labelled_columns,
    may_be_footer,
    odd_rows,
)
from fastmr.formats.csv.options import CsvOptions
from fastmr.formats.csv.survey import (
    MISSING_COLUMN_HINT,
    FileSurvey,
    Survey,
    agreed,
    refuse_late_comma,
)
from fastmr.formats.passed_over import Reason, counter_for
from fastmr.formats.source import Rows, Tally, Want
from fastmr.formats.text.blocks import ANYWHERE, Block, TextFile
from fastmr.records.shape import NUMBER_KINDS, Field, Place
from fastmr.storage.files import InputFile
from fastmr.tuples import NamedTuple

_SELDOM_QUOTED = b"\t|"


class Selection:
    """The wanted columns, each with the meaning that it has in the input as a whole."""

    def __init__(self, survey: Survey, wants: Sequence[Want], skips_bad_rows: bool) -> None:
        self.options = survey.options
        self.skips_bad_rows = skips_bad_rows
        self._wants = wants
        named = [w.column for w in wants if w.column is not None and not w.optional]
        self._named = frozenset([*named, *survey.types])
        first = survey.first_layout(self._named)
        for column in named:
            survey.require(column, self._named, in_all=not self.options.allow_missing_columns)
        for column in survey.types:
            survey.require(column, self._named, in_all=False)
        self._marks = survey.marks(self._named)
        self.fields = tuple(self._field(want, survey, first) for want in wants)
        self._first = first and first._replace(head=first.head[:64])  # It goes with each task.
        self._labelled = labelled_columns(first, self.options) if first else []
        self.usual = None if self._labelled else self._usual()

    def _field(self, want: Want, survey: Survey, first: Layout | None) -> Field:
        if want.column is None:
            return Field("offset", Kind.INT64)
        as_written = want.kind is None and want.use in ("text", "cell")
        name, meaning = str(want.column), None
        if first and not (want.optional and as_written and not survey.types):
            meaning = survey.meaning(want.column, self._named, as_written)
            name = want.column if isinstance(want.column, str) else meaning.name
        field = field_for(want, name, meaning)
        is_partial = want.optional and name in survey.in_some_files
        return field._replace(nullable=True) if is_partial else field

    def _usual(self) -> FileTable | None:
        """For small files with the first one's header, in which no cell turns out to be unusual."""
        layout = self._first
        if not layout or not _is_plain(layout, self.options):
            return None
        may_hide_commas = layout.delimiter != ord(",") or self._marks.has_comma
        cells = []
        for want, field in zip(self._wants, self.fields, strict=True):
            if want.column is None or not (want.optional or layout.has(want.column)):
                return None
            meaning = field.meaning and field.meaning._replace(
                style=field.meaning.style._replace(decimal=".", thousands=""),
                doubtful="",
                doubts_point=may_hide_commas,
                is_surely_text=field.meaning.declared is not None,
            )
            cells.append(CellReader(want, field, self._position(want, layout), meaning))
        return FileTable(layout, cells, self.options, self.skips_bad_rows)

    def table_of(self, file: InputFile) -> FileTable | None:
        """None if the file has no records."""
        survey = self._as_in_first_file(file)
        layout = survey.layout if survey else read_layout(file, self.options, self._named)
        if layout is None:
            return None
        survey = survey or FileSurvey(file, layout, self.options)
        cells = []
        for want, field in zip(self._wants, self.fields, strict=True):
            position, meaning = self._position(want, layout), field.meaning
            if meaning and position is not None:
                meaning = self._meaning_in(survey, position, want, field)
            cells.append(CellReader(want, field, position, meaning))
        labelled = [i for i, name in enumerate(layout.names) if name in self._labelled]
        return FileTable(layout, cells, self.options, self.skips_bad_rows, labelled)

    def _position(self, want: Want, layout: Layout) -> int | None:
        may_lack = want.optional or self.options.allow_missing_columns
        if want.column is None or (may_lack and not layout.has(want.column)):
            return None
        return layout.position(want.column, MISSING_COLUMN_HINT)

    def _meaning_in(self, survey: FileSurvey, position: int, want: Want, field: Field) -> Meaning:
        settled: Meaning = field.meaning
        layout, is_number = survey.layout, field.kind in NUMBER_KINDS
        if is_number and not (isinstance(want.column, str) and self.options.names is None):
            layout.require_header(position)
        if layout.file == settled.file or (field.kind == Kind.TEXT and want.use != "ordered"):
            return settled
        if is_number and survey.is_written_as(position, settled, self._marks):
            return settled
        own = survey.meaning(position, settled.blank(), self._marks, ANYWHERE, settled.style.unit)
        if is_number:
            refuse_late_comma(own, layout, self._marks, self.options)
        elif settled.is_surely_text and own.type not in ("text", "empty"):
            raise settled.unordered(own.example, layout.file)
        return agreed(settled, own)

    def _as_in_first_file(self, file: InputFile) -> FileSurvey | None:
        """The first file's layout, if it plainly fits: settling one costs as much as 5,000 rows."""
        first = self._first
        if not first or not _is_plain(first, self.options):
            return None
        head, is_whole = read_head(file, None, HEAD_BYTES[0])
        if not head.startswith(first.above_data):
            return None
        layout = first._replace(file=file.name, head=head[first.data_start :], is_whole=is_whole)
        survey = FileSurvey(file, layout, self.options)
        return survey if survey.sample.is_regular and (survey.sample.size or is_whole) else None


def _is_plain(layout: Layout, options: CsvOptions) -> bool:
    """Whether another file that starts with the same header can be taken to be laid out alike."""
    head = layout.above_data
    return (
        not (options.encoding or options.skip_footer or options.skip_rows or options.names)
        and layout.header_records == 1
        and layout.width == len(layout.names) == len(layout.header)
        and not layout.comments_above
        and bytes([layout.delimiter, ord(" ")]) not in head  # Each file settles if it is padded.
        and head.endswith(b"\n")
    )


class FileTable(NamedTuple):
    """One file's layout, and a reader for each wanted column."""

    layout: Layout
    cells: Sequence[CellReader]
    options: CsvOptions
    skips_bad_rows: bool
    labelled: Sequence[int] = ()  # The later columns that may label a row as a subtotal.

    @property
    def doubts_quotes(self) -> bool:
        """Whether a quoted field that spans lines may be two stray quotes instead."""
        return self.options.quote is None and self.layout.delimiter in _SELDOM_QUOTED

    def count_margins(self, tally: Tally) -> None:
        """Count what lies above and below the data."""
        layout = self.layout
        tally.counters["MAP_INPUT_RECORDS"] += layout.header_records
        _count(tally, "TITLE_ROWS_SKIPPED", layout.lines_above)
        _count(tally, "COMMENTS_SKIPPED", layout.comments_above)
        _count(tally, "FOOTER_ROWS_SKIPPED", layout.footer_lines)

    def rows(self, file: TextFile, block: Block, tally: Tally) -> Rows:
        """A block's rows. Any that are not data are counted, or stop the job."""
        scan, layout, locate = block.scan, self.layout, file.locator(block)
        if not _is_utf8(scan):
            from fastmr.formats.csv.bad_rows import not_utf8

            raise not_utf8(file, block)
        if span := self._joined_by_quotes(scan):
            from fastmr.formats.csv.bad_rows import stray_quotes

            raise stray_quotes(file, block, *span)
        misshapen = scan.bad_rows
        tally.counters["MAP_INPUT_RECORDS"] += scan.rows + len(misshapen)
        if self.options.comment and misshapen:
            _count(tally, "COMMENTS_SKIPPED", sum(row[2] == COMMENT for row in misshapen))
            misshapen = [row for row in misshapen if row[2] != COMMENT]
        odd = odd_rows(file, block, layout, self.options, self.labelled)
        columns, malformed, counts = self._columns(block, locate, odd)
        _add(tally, counts)
        if not (malformed or misshapen or odd):
            return Rows(columns, scan.rows, locate)
        malformed |= {row: oddity for row, oddity in odd.items() if oddity is not REPEATED_HEADER}
        if malformed or misshapen:
            from fastmr.formats.csv.bad_rows import set_aside

            skips = tally if self.skips_bad_rows else None
            set_aside(file, block, layout, misshapen, malformed, skips)
        _count(tally, "REPEATED_HEADERS_SKIPPED", len(odd.keys() - malformed.keys()))
        dropped = odd.keys() | malformed.keys()
        kept = Column.of(Kind.INDEX, (row for row in range(scan.rows) if row not in dropped))
        return Rows([c.take(kept) for c in columns], len(kept), lambda row: locate(kept[row]))

    def bundled_rows(
        self,
        block: Block,
        texts: Iterable[memoryview],
        locate: Callable[[int], Place],
        tally: Tally,
    ) -> Rows | None:
        """The rows of several files. None, with nothing counted, if any needs a closer look."""
        scan, files = block.scan, list(texts)
        if not _is_utf8(scan) or scan.suspects or self._joined_by_quotes(scan):
            return None
        if any(may_be_footer(text, self.layout) for text in files):
            return None
        try:
            columns, malformed, counts = self._columns(block, lambda row: Place(""), ())
        except InputError:
            return None
        if malformed:
            return None
        _add(tally, {**counts, "MAP_INPUT_RECORDS": len(files) + scan.rows})  # Headers count.
        return Rows(columns, scan.rows, locate)

    def _joined_by_quotes(self, scan: Scan) -> tuple[int, int] | None:
        if scan.has_quotes and self.doubts_quotes:
            from fastmr.formats.csv.bad_rows import joined_by_quotes

            return joined_by_quotes(scan, self.layout)
        return None

    def _columns(
        self, block: Block, locate: Callable[[int], Place], odd: Iterable[int]
    ) -> tuple[list[Column], BadCells, dict[str, int]]:
        """The wanted columns, their bad cells, and counters. The `odd` rows are not looked at."""
        scan, columns, malformed, counts = block.scan, list[Column](), BadCells(), dict[str, int]()
        for reader in self.cells:
            want = reader.want
            if want.column is None:
                columns.append(scan.offsets(block.offset))
                continue
            if reader.position is None:
                cells = Column.from_offsets(
                    Kind.TEXT, b"", memoryview(bytes(8 * scan.rows + 8)).cast("q")
                )
                if want.use != "text" or want.optional:
                    cells = cells.with_validity(bytes(scan.rows))
                if not want.optional:
                    counts[counter_for("ROWS_WITHOUT_COLUMN", reader.field.name)] = scan.rows
            else:
                is_text = reader.field.kind not in NUMBER_KINDS
                cells = scan.field(reader.position, is_text and want.use != "text")
            values, rows, words = reader.read(_without(cells, odd), locate)
            columns.append(values)
            if words:  # Once, however many steps read the column.
                counts[reader.counter] = words
            for row in rows:
                malformed.setdefault(row, BadCell(reader, cells))
        return columns, malformed, counts


def _without(cells: Column, rows: Iterable[int]) -> Column:
    if not rows:
        return cells
    valid = bytearray(cells.validity or b"\1" * len(cells))
    for row in rows:
        valid[row] = 0
    return cells.with_validity(valid)


def _is_utf8(scan: Scan) -> bool:
    return scan.is_ascii or _core.is_utf8(scan.text, 0, scan.consumed)


def _count(tally: Tally, reason: Reason, amount: int) -> None:
    _add(tally, {reason: amount})


def _add(tally: Tally, counts: dict[str, int]) -> None:
    for counter, amount in counts.items():
        if amount:
            tally.counters[counter] += amount
