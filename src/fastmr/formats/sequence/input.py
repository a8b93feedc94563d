"""SequenceFiles as an input."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from fastmr._binary import RecordFeed
from fastmr._core import Column, Feed, Kind
from fastmr.conf import Conf
from fastmr.errors import InputError
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.sequence.cursor import Cursor
from fastmr.formats.sequence.header import SYNC_INTERVAL, Header, read_header
from fastmr.formats.sequence.records import records_until, skip_to
from fastmr.formats.sequence.writables import SIDES, Stored, sides_in
from fastmr.formats.source import Input, Reader, Rows, Source, Split, Tally, Want, position_of
from fastmr.formats.splits import cut_into_pieces, files_of, plan_splits, spread_samples
from fastmr.records.shape import Place, side_of
from fastmr.storage.files import InputFile, Paths, ScratchSpace
from fastmr.storage.streams import shrank

_AsText = Callable[[Column], Column]

_TEXTS = tuple(Stored("Text", side_of(name, [Kind.TEXT])) for name in SIDES)


class SequenceFiles(Input):
    """Hadoop's SequenceFiles, plain or compressed. A mapper gets each record's key and value.

    Text is a `str`, BytesWritable is `bytes`, NullWritable is None, and the Writables of numbers
    and booleans are `int`, `float` and `bool`. All the files must hold the same types.
    """

    def __init__(self, paths: Paths) -> None:
        self.paths = paths

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return SequenceSource(files_of(self.paths, conf, scratch), conf)


class SequenceSource(Source):
    """With `as_text`, each key and value is the text that this makes of its Writable."""

    has_hadoop_order = True

    def __init__(
        self, files: Sequence[InputFile], conf: Conf, as_text: _AsText | None = None
    ) -> None:
        self._files = [file._replace(codec=None) for file in files]  # Only the header names one.
        self._conf = conf
        self.paths = [file.path for file in files]
        self._as_text = as_text
        self._sides = _TEXTS
        if files:
            with files[0].open_ranges() as ranges:
                self._sides = sides_in(read_header(Cursor(files[0], ranges)), files[0].name)
        key, value = (stored.side.fields for stored in (_TEXTS if as_text else self._sides))
        self._fields = (*key, *value)
        self.key_columns = range(len(key))
        self.value_columns = range(len(self.key_columns), len(self._fields))

    def names(self) -> Sequence[str]:
        return [field.name for field in self._fields]

    def splits(self) -> list[Split]:
        return plan_splits(self._files, self._conf, smallest=SYNC_INTERVAL)

    def select(self, wants: Sequence[Want]) -> Reader:
        positions = [position_of(want.column or 0, self.names()) for want in wants]
        reader = _SequenceReader(self._sides, positions, self._files[:1], self._as_text)
        reader.fields = tuple(map(wanted_field, [self._fields[i] for i in positions], wants))
        return reader


class _SequenceReader(Reader):
    def __init__(
        self,
        sides: Sequence[Stored],
        positions: Sequence[int],
        first: Sequence[InputFile],
        as_text: _AsText | None,
    ) -> None:
        self._sides = sides
        self._positions = positions
        self._first = first
        self._as_text = as_text

    def pieces(self, split: Split) -> Sequence[Split]:
        return cut_into_pieces(split)

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        return spread_samples(splits, SYNC_INTERVAL + SYNC_INTERVAL // 4)

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        assert piece.file is not None
        with piece.file.open_ranges() as ranges:
            cursor, stop = Cursor(piece.file, ranges), piece.start + piece.length
            header = self._header(cursor)
            skip_to(cursor, header, piece.start, stop)
            yield from self.rows_until(cursor, header, stop, tally)

    def feed(self, piece: Split, tally: Tally, threads: int = 1) -> Feed:
        assert piece.file is not None
        kinds = [kind for stored in self._sides for kind in stored.side.kinds]
        is_plain = not self._as_text and not any(stored.is_json for stored in self._sides)
        if is_plain and [f.kind for f in self.fields] == [kinds[i] for i in self._positions]:
            with ExitStack() as held:
                ranges = held.enter_context(piece.file.open_ranges())
                cursor = Cursor(piece.file, ranges)
                if ranges.descriptor >= 0 and not (header := self._header(cursor)).codec:
                    forms = zip(kinds, (stored.form[1] for stored in self._sides), strict=True)
                    own = ranges.descriptor, piece.file.size, header.sync, forms, self._positions
                    return _Feed(self, cursor, header, tally, held.pop_all(), *own)
        return super().feed(piece, tally, threads)

    def rows_until(self, cursor: Cursor, header: Header, stop: int, tally: Tally) -> Iterator[Rows]:
        sides = sides_in(header, cursor.file.name)
        for keys, values, offset in records_until(cursor, header, stop):
            try:
                columns = [*self._columns(sides[0], keys), *self._columns(sides[1], values)]
            except ValueError as error:
                raise cursor.damaged(str(error), offset - cursor.position) from None
            locate = partial(_place, cursor.file, offset, columns)
            wanted = zip(self._positions, self.fields, strict=True)
            tally.counters["MAP_INPUT_RECORDS"] += len(keys)
            yield Rows([as_wanted(columns[i], f, locate) for i, f in wanted], len(keys), locate)

    def _header(self, cursor: Cursor) -> Header:
        header = read_header(cursor)
        sides = sides_in(header, cursor.file.name)
        if not self._as_text:
            self._require_same_types(sides, cursor.file)
        return header

    def _columns(self, stored: Stored, serialized: Column) -> list[Column]:
        if self._as_text:
            return [self._as_text(stored.writables(serialized))]
        return stored.read(serialized)

    def _require_same_types(self, sides: Sequence[Stored], file: InputFile) -> None:
        if _types(sides) != _types(self._sides):
            raise InputError(
                f"{file.name}: holds {_types(sides)}, but {self._first[0].name} holds "
                f"{_types(self._sides)}",
                "give files of different types to different mappers, as named inputs",
            )


class _Feed(RecordFeed):
    """`cursor` stands at the file's first record, and `held` keeps the file open."""

    def __init__(
        self,
        reader: _SequenceReader,
        cursor: Cursor,
        header: Header,
        tally: Tally,
        held: ExitStack,
        *layout: Any,
    ) -> None:
        super().__init__(*layout)
        self._reader, self._cursor, self._header, self._tally = reader, cursor, header, tally
        self._held, self._first = held, cursor.position

    def first_record(self, start: int, stop: int) -> int:
        self._cursor.position = self._first
        skip_to(self._cursor, self._header, start, stop)
        return self._cursor.position

    def rows_from(self, offset: int, stop: int) -> Iterator[Rows]:
        self._cursor.position = offset
        return self._reader.rows_until(self._cursor, self._header, stop, self._tally)

    def locator_for(self, offset: int) -> Callable[[int], Place]:
        return partial(_read_place, self._reader, self._cursor.file, self._header, offset)

    def close(self) -> None:
        self._tally.counters["MAP_INPUT_RECORDS"] += self.rows_read
        self._held.close()


def _read_place(
    reader: _SequenceReader, file: InputFile, header: Header, offset: int, row: int
) -> Place:
    """The feed's own block is gone by now, so this reads the records from `offset` again."""
    with file.open_ranges() as ranges:
        for rows in reader.rows_until(Cursor(file, ranges, offset), header, file.size, Tally()):
            if row < rows.size:
                return rows.locate(row)
            row -= rows.size
    raise shrank(file.name)


def _types(sides: Sequence[Stored]) -> str:
    return " and ".join(
        f"({', '.join(kind.name for kind in side.kinds)})"
        if is_json or side.kinds == (Kind.RAW,)
        else writable
        for writable, side, is_json in sides
    )


def _place(file: InputFile, offset: int, columns: Sequence[Column], row: int) -> Place:
    shown = tuple(column[row] for column in columns)
    return Place(f"{file.name}, record {row + 1:,} after byte {offset:,}", f"{shown!r:.300}")
