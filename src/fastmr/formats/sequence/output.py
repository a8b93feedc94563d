"""Parts as SequenceFiles.

A header must name the classes of its records, which for a Python step are known only when the last
has been seen. So a part starts a new section, with a header of its own, if its types change. Once
all parts are written, any that is not one section of the job's common types is written again.
"""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

from fastmr import _binary, _core, storage
from fastmr._core import Column, Kind
from fastmr.conf import Conf
from fastmr.errors import JobError, clipped
from fastmr.formats.output import Each, Part
from fastmr.formats.sequence import writables
from fastmr.formats.sequence.cursor import Cursor
from fastmr.formats.sequence.header import MARKER_SIZE, Header, read_header
from fastmr.formats.sequence.records import records_until
from fastmr.formats.sequence.writables import Stored
from fastmr.records.shape import Records, Shape, no_records, side_of
from fastmr.storage.compression import COMPRESS, compress, output_codec_class
from fastmr.storage.files import InputFile
from fastmr.storage.writer import part_writer

Write = Callable[[Any], int]

_UNKNOWN = Shape(side_of("key", [Kind.TEXT]), side_of("value", [Kind.TEXT]))


class _Chunk(NamedTuple):
    sides: tuple[Stored, ...]
    keys: Column
    values: Column
    shape: Shape


class _Section(NamedTuple):
    start: int
    stop: int
    sides: tuple[Stored, ...]
    shape: Shape


class SequenceFormat:
    suffix = ""

    def __init__(self, conf: Conf) -> None:
        manner = conf.get(COMPRESS + ".type", "RECORD").strip()
        if manner not in ("NONE", "RECORD", "BLOCK"):
            raise JobError(f"{COMPRESS}.type must be NONE, RECORD or BLOCK, not {clipped(manner)}")
        self._codec_class = None if manner == "NONE" else output_codec_class(conf)
        self._in_blocks = manner == "BLOCK" and self._codec_class is not None
        self._block_size = max(1, conf.integer("io.seqfile.compress.blocksize", 1_000_000))

    def encode(self, records: Records) -> _Chunk:
        shape = records.shape
        key, keys = writables.serialized("key", shape.key, records.keys, records.size)
        value, values = writables.serialized("value", shape.value, records.values, records.size)
        return _Chunk((key, value), keys, values, shape)

    def write(self, chunks: Iterator[_Chunk], write: Write, shape: Shape | None) -> list[_Section]:
        sections: list[_Section] = []
        filled = (chunk for chunk in chunks if len(chunk.keys))
        for alike in map(itemgetter(1), groupby(filled, lambda chunk: chunk.sides)):
            first, start = next(alike), sections[-1].stop if sections else 0
            size = sum(map(write, self._section(first, alike)))
            sections.append(_Section(start, start + size, first.sides, first.shape))
        if not sections:
            empty = self.encode(no_records(shape or _UNKNOWN))
            size = sum(map(write, self._section(empty, ())))
            sections.append(_Section(0, size, empty.sides, empty.shape))
        return sections

    def finish(self, parts: Sequence[Part], each: Each) -> Sequence[Part]:
        filled = [part for part in parts if part.records] or parts[:1]
        sections: list[_Section] = [section for part in filled for section in part.note]
        if not sections:
            return parts
        common = tuple(
            kinds.pop()
            if len(kinds := {section.sides[i] for section in sections}) == 1
            else Stored("Text", side, True)
            for i, side in enumerate((sections[0].shape.key, sections[0].shape.value))
        )
        odd = [part for part in parts if [section.sides for section in part.note] != [common]]
        rewritten = each([partial(self._rewritten, part, common) for part in odd]) if odd else []
        by_name = {part.name: part for part in rewritten}
        return [by_name.get(part.name, part) for part in parts]

    def _rewritten(self, part: Part, common: tuple[Stored, ...]) -> Part:
        nothing = Column.of(Kind.RAW, ())
        chunks = chain(_read_as(common, part), [_Chunk(common, nothing, nothing, _UNKNOWN)])
        path = storage.attempt_path(storage.folder_of(str(part.path)), "part")
        with part_writer(path) as file:
            for piece in self._section(next(chunks), chunks):
                file.write(piece)
        return part._replace(path=path, size=file.size)

    def _section(self, first: _Chunk, rest: Iterable[_Chunk]) -> Iterator[Any]:
        header = writables.header_for(first.sides, self._codec_class, self._in_blocks)
        # Hadoop draws a marker at random. This one is the same in every run, and yet differs from
        # that of any SequenceFile that is stored inside this one.
        record = first.keys[0] + first.values[0] if len(first.keys) else b""
        marker = hashlib.blake2b(bytes(header) + record, digest_size=MARKER_SIZE).digest()
        header, chunks = header._replace(marker=marker), chain([first], rest)
        yield bytes(header)
        if self._in_blocks:
            yield from (_block(header, *columns) for columns in self._blocks(chunks))
            return
        unsynced = len(bytes(header))
        for _, keys, values, _ in chunks:
            if header.codec:
                values = Column.of(Kind.RAW, (_packed(header, v) for v in values.to_list()))
            framed, unsynced = _binary.frame_records(keys, values, header.sync, unsynced)
            yield framed

    def _blocks(self, chunks: Iterable[_Chunk]) -> Iterator[list[Column]]:
        """A block closes with the record that brings its keys and values to the block size."""
        held, room = list[list[Column]](), self._block_size
        for _, keys, values, _ in chunks:
            start, size_before = 0, partial(_size_before, keys.offsets, values.offsets)
            while start < len(keys):
                full = size_before(start) + room
                stop = bisect_left(range(len(keys)), full, start + 1, key=size_before)
                held.append([keys.slice(start, stop), values.slice(start, stop)])
                start, room = stop, full - size_before(stop)
                if room <= 0:
                    yield list(map(_core.concatenate, zip(*held, strict=True)))
                    held, room = [], self._block_size
        if held:
            yield list(map(_core.concatenate, zip(*held, strict=True)))


def _size_before(key_offsets: Sequence[int], value_offsets: Sequence[int], row: int) -> int:
    return key_offsets[row] + value_offsets[row]


def _block(header: Header, keys: Column, values: Column) -> bytes:
    pieces = [header.sync, _binary.vint(len(keys))]
    for column in (keys.packed(), values.packed()):
        content = column.values[column.offsets[0] : column.offsets[-1]]
        for packed in (_packed(header, _binary.lengths_of(column)), _packed(header, content)):
            pieces += _binary.vint(len(packed)), packed
    return b"".join(pieces)


def _packed(header: Header, data: Any) -> bytes:
    return b"".join(compress([data], str(header.codec)))


def _read_as(common: tuple[Stored, ...], part: Part) -> Iterator[_Chunk]:
    def converted(column: Column, own: Stored, wanted: Stored) -> Column:
        if own == wanted:
            return column
        return writables.as_json(wanted.side, own.read(column), len(column))[1]

    with storage.open_ranges(str(part.path)) as ranges:
        for start, stop, sides, shape in part.note:
            cursor = Cursor(InputFile(str(part.path), part.name, stop, None), ranges, start)
            for keys, values, _ in records_until(cursor, read_header(cursor), stop):
                keys, values = map(converted, (keys, values), sides, common)
                yield _Chunk(common, keys.packed(), values.packed(), shape)
