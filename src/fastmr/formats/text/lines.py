"""Lines of text, exactly as Hadoop's TextInputFormat and KeyValueTextInputFormat read them."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Sequence
from functools import partial

from fastmr._core import Column, Feed, FieldReader, Kind, LineCutter, Operator, Scan
from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.plain import Conversion, wanted_field
from fastmr.formats.signatures import require_text
from fastmr.formats.source import Input, Reader, Rows, Source, Split, Tally, Want, position_of
from fastmr.formats.splits import files_of, plan_splits
from fastmr.formats.text.blocks import ANYWHERE, Block, TextFile
from fastmr.formats.text.feed import FileFeed
from fastmr.formats.text.reader import TextReader
from fastmr.records.shape import Field, Place
from fastmr.storage.files import InputFile, Paths, ScratchSpace

LONGEST_LINE = 256 << 20

_SEPARATOR = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"


class Lines(Input):
    """Text files, a record for each line. A mapper gets its offset in the file, and the line.

    `paths` is a path, glob, folder or URL, or a list of them; "-" is standard input.
    """

    def __init__(self, paths: Paths) -> None:
        self.paths = paths

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return LineSource(files_of(self.paths, conf, scratch), conf)


class KeyValueLines(Input):
    """Text files whose lines are a key and a value, cut at the first `separator` (a tab)."""

    def __init__(self, paths: Paths, separator: str | None = None) -> None:
        if separator == "":
            raise JobError("the separator between a key and its value must not be empty")
        self.paths = paths
        self.separator = separator

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        if self.separator is None:  # Hadoop reads one byte of the property.
            separator = bytes([ord((conf.get(_SEPARATOR) or "\t")[0]) & 0xFF])
        else:
            separator = self.separator.encode()
        return LineSource(files_of(self.paths, conf, scratch), conf, separator)


class LineSource(Source):
    has_hadoop_order = True
    key_columns = (0,)
    value_columns = (1,)

    def __init__(self, files: list[InputFile], conf: Conf, separator: bytes | None = None) -> None:
        require_text(files)
        self.files = files
        self.paths = [file.path for file in files]
        self._conf = conf
        self._separator = separator

    def names(self) -> Sequence[str]:
        return ("key", "value") if self._separator else ("offset", "line")

    def splits(self) -> list[Split]:
        return plan_splits(self.files, self._conf)

    def select(self, wants: Sequence[Want]) -> Reader:
        return LineReader(wants, self.names(), self._conf, self._separator)


class LineReader(TextReader):
    longest_record = LONGEST_LINE

    def __init__(
        self, wants: Sequence[Want], names: Sequence[str], conf: Conf, separator: bytes | None
    ) -> None:
        own = [Field(names[0], Kind.TEXT if separator else Kind.INT64), Field(names[1], Kind.TEXT)]
        self._positions = [position_of(want.column or 0, names) for want in wants]
        self.fields = tuple(map(wanted_field, [own[i] for i in self._positions], wants))
        self._separator = separator
        # Fields are cut out as one kind of text. Any that is wanted as another is then converted.
        kinds = [field.kind for field in self.fields if field.kind < Kind.OBJECT]
        self.text_kind = kinds[0] if kinds else Kind.TEXT
        self.fed = [1] if separator else self._positions  # 0 is the offset, and 1 the whole line.
        terminator = None if separator else conf.get("textinputformat.record.delimiter")
        self.terminator = terminator.encode() if terminator else None
        self.skipped_from = conf.integer("mapreduce.input.linerecordreader.line.maxlength", 0)

    def pieces(self, split: Split) -> Sequence[Split]:
        # A delimiter that overlaps itself, or a skipped line, reads differently from another start.
        return [split] if self.terminator or self.skipped_from else super().pieces(split)

    def can_bundle(self, piece: Split) -> bool:
        return not (self.terminator or self.skipped_from or 0 in self.fed)

    def read_bundle(self, members: Sequence[Split], tally: Tally) -> Rows | None:
        from fastmr.formats.text.bundles import Bundle

        bundle = Bundle.read(members, b"", Scan)
        if bundle is None or any(bytes(text[:3]) == codecs.BOM_UTF8 for text in bundle.texts()):
            return None
        lines = bundle.scan.field(0)
        tally.counters["MAP_INPUT_RECORDS"] += len(lines)
        return self.as_fed(lines, lines, bundle.locator(self))

    def file_feed(self, file: TextFile, piece: Split, tally: Tally) -> Feed:
        return _LineFeed(self, file, piece, tally)

    def as_fed(self, offsets: Column, lines: Column, locate: Callable[[int], Place]) -> Rows:
        lines = lines.viewed_as(self.text_kind)
        return Rows([lines if position else offsets for position in self.fed], len(lines), locate)

    def operators(self, tally: Tally) -> list[Operator]:
        operators: list[Operator] = []
        kinds = [self.text_kind if position else Kind.INT64 for position in self._positions]
        if self._separator:
            operators.append(LineCutter(self._separator, self._positions, self.text_kind))
            kinds = [self.text_kind] * len(kinds)
        if kinds != [field.kind for field in self.fields]:
            operators.append(_TextConversion(self.fields))
        return operators


class _TextConversion(Conversion):
    def receive(self, columns: list[Column], rows: int, locate: Callable[[int], Place]) -> None:
        columns = [c.viewed_as(Kind.TEXT) if c.kind < Kind.OBJECT else c for c in columns]
        super().receive(columns, rows, locate)


class _LineFeed(FileFeed):
    def __init__(self, reader: LineReader, file: TextFile, piece: Split, tally: Tally) -> None:
        self._reader = reader
        self._scanner = partial(Scan, terminator=reader.terminator)
        self._key = 0  # Of the next record, where that is not simply its offset.
        self._top = 3 * (bytes(file.read(0, 3)[0]) == codecs.BOM_UTF8)
        readers = None
        if not (reader.skipped_from or (self._top and 0 in reader.fed)):
            readers = [
                FieldReader(0, reader.text_kind) if position else FieldReader(None, Kind.INT64)
                for position in reader.fed
            ]
        plain_from = ANYWHERE if reader.terminator or readers is None else 1
        super().__init__(file, piece, tally, self._scanner, readers, plain_from)

    def bounds_of(self, piece: Split) -> tuple[int, int]:
        last_start = self._reader.last_start(piece) + len(self._reader.terminator or "\n") - 1
        if piece.start == 0:
            self._key = 0  # Even after a byte-order mark.
            return self._top, max(last_start, self._top)
        partial_line = next(self.file.blocks(piece.start, piece.start, self._scanner), None)
        self._key = piece.start + (partial_line.scan.consumed if partial_line else 0)
        return self._key, last_start

    def read_block(self, block: Block) -> Rows:
        scan, locate, skipped_from = block.scan, self.file.locator(block), self._reader.skipped_from
        if not skipped_from:
            offsets = scan.offsets(block.offset)
            offsets.values[0], self._key = self._key, block.offset + scan.consumed
            self.tally.counters["MAP_INPUT_RECORDS"] += scan.rows
            return self._reader.as_fed(offsets, scan.field(0), locate)
        edges = [*scan.offsets(block.offset).to_list(), block.offset + scan.consumed]
        kept = [i for i in range(scan.rows) if edges[i + 1] - edges[i] < skipped_from]
        # Hadoop gives the next record the offset of the line that it skipped.
        *keys, self._key = [self._key, *(edges[i + 1] for i in kept)]
        lines = scan.field(0).take(Column.of(Kind.INDEX, kept))
        self.tally.counters["MAP_INPUT_RECORDS"] += len(kept)
        return self._reader.as_fed(Column.of(Kind.INT64, keys), lines, lambda i: locate(kept[i]))
