"""Lines of text, exactly as Hadoop's TextInputFormat and KeyValueTextInputFormat read them."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fastmr import _core
from fastmr._core import Column, Kind, Scan
from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.signatures import require_text
from fastmr.formats.source import Input, Reader, Rows, Source, Split, Tally, Want, position_of
from fastmr.formats.splits import files_of, plan_splits
from fastmr.formats.text.blocks import Block, TextFile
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
        return _LineReader(wants, self.names(), self._conf, self._separator)


class _LineReader(TextReader):
    def __init__(
        self, wants: Sequence[Want], names: Sequence[str], conf: Conf, separator: bytes | None
    ) -> None:
        own = [Field(names[0], Kind.TEXT if separator else Kind.INT64), Field(names[1], Kind.TEXT)]
        self._positions = [position_of(want.column or 0, names) for want in wants]
        self.fields = tuple(map(wanted_field, [own[i] for i in self._positions], wants))
        self._separator = separator
        self._gives_offsets = 0 in self._positions and not separator
        terminator = None if separator else conf.get("textinputformat.record.delimiter")
        self._terminator = terminator.encode() if terminator else None
        self._skipped_from = conf.integer("mapreduce.input.linerecordreader.line.maxlength", 0)

    def pieces(self, split: Split) -> Sequence[Split]:
        # A delimiter that overlaps itself, or a skipped line, reads differently from another start.
        return [split] if self._terminator or self._skipped_from else super().pieces(split)

    def can_bundle(self, piece: Split) -> bool:
        return not (self._terminator or self._skipped_from or self._gives_offsets)

    def read_bundle(self, members: Sequence[Split], tally: Tally) -> Rows | None:
        from fastmr.formats.text.bundles import Bundle

        bundle = Bundle.read(members, b"", Scan)
        if bundle is None or any(bytes(text[:3]) == codecs.BOM_UTF8 for text in bundle.texts()):
            return None
        lines = bundle.scan.field(0)
        tally.counters["MAP_INPUT_RECORDS"] += len(lines)
        return self._wanted(lines, lines, bundle.locator(self))

    def read_file(self, piece: Split, tally: Tally, threads: int) -> Iterator[Rows]:
        assert piece.file is not None
        scan_block = partial(Scan, terminator=self._terminator)
        last_start = self.last_start(piece) + len(self._terminator or "\n") - 1
        with TextFile(piece.file, None, LONGEST_LINE) as file:
            if threads > 1:
                file.decompress_ahead()
            if piece.start:
                partial_line = next(file.blocks(piece.start, piece.start, scan_block), None)
                first = piece.start + (partial_line.scan.consumed if partial_line else 0)
            else:
                first = 3 * (bytes(file.read(0, 3)[0]) == codecs.BOM_UTF8)
                last_start = max(last_start, first)
            key = first if piece.start else 0  # The key of the next record.
            for block in file.blocks(first, last_start, scan_block):
                rows, key = self._rows(file, block, key)
                tally.counters["MAP_INPUT_RECORDS"] += rows.size
                yield rows

    def _rows(self, file: TextFile, block: Block, key: int) -> tuple[Rows, int]:
        scan, locate = block.scan, file.locator(block)
        lines, following = scan.field(0), block.offset + scan.consumed
        offsets = lines
        if self._skipped_from or self._gives_offsets:
            offsets = scan.offsets(block.offset)
        if self._skipped_from:  # Hadoop gives the next record the offset of the line it skipped.
            edges = [*offsets.to_list(), following]
            kept = [i for i in range(scan.rows) if edges[i + 1] - edges[i] < self._skipped_from]
            *keys, following = [key, *(edges[i + 1] for i in kept)]
            offsets, lines = Column.of(Kind.INT64, keys), lines.take(Column.of(Kind.INDEX, kept))
            return self._wanted(offsets, lines, lambda row: locate(kept[row])), following
        if offsets is not lines:
            offsets.values[0] = key  # The first key is 0 even after a byte-order mark.
        return self._wanted(offsets, lines, locate), following

    def _wanted(self, offsets: Column, lines: Column, locate: Callable[[int], Place]) -> Rows:
        own = _core.cut_at(lines, self._separator) if self._separator else (offsets, lines)
        columns = [
            as_wanted(own[position], field, locate)
            for position, field in zip(self._positions, self.fields, strict=True)
        ]
        return Rows(columns, len(lines), locate)
