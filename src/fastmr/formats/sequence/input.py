"""SequenceFiles as an input."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fastmr._core import Column, Kind
from fastmr.conf import Conf
from fastmr.errors import InputError
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.sequence.cursor import Cursor
from fastmr.formats.sequence.header import SYNC_INTERVAL, read_header
from fastmr.formats.sequence.records import records_between
from fastmr.formats.sequence.writables import SIDES, Stored, sides_in
from fastmr.formats.source import Input, Reader, Rows, Source, Split, Tally, Want, position_of
from fastmr.formats.splits import cut_into_pieces, files_of, plan_splits, spread_samples
from fastmr.records.shape import Place, side_of
from fastmr.storage.files import InputFile, Paths, ScratchSpace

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
            cursor = Cursor(piece.file, ranges)
            header = read_header(cursor)
            sides = sides_in(header, piece.file.name)
            if not self._as_text:
                self._require_same_types(sides, piece.file)
            for keys, values, offset in records_between(
                cursor, header, piece.start, piece.start + piece.length
            ):
                try:
                    columns = [*self._columns(sides[0], keys), *self._columns(sides[1], values)]
                except ValueError as error:
                    raise cursor.damaged(str(error), offset - cursor.position) from None
                locate = partial(_place, piece.file, offset, columns)
                wanted = zip(self._positions, self.fields, strict=True)
                tally.counters["MAP_INPUT_RECORDS"] += len(keys)
                yield Rows([as_wanted(columns[i], f, locate) for i, f in wanted], len(keys), locate)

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
