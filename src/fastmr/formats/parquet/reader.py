"""The splits and rows of Parquet files."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import pyarrow as pa

from fastmr import storage
from fastmr._columnar import Cursor, Dictionary, PageCursor
from fastmr._core import Kind
from fastmr.errors import clipped
from fastmr.formats.arrow.blocks import BLOCK_ROWS, ArrowReader, Segment
from fastmr.formats.parquet.footer import FileSchema, RowGroup, opened_by_arrow, unreadable
from fastmr.formats.parquet.pages import UNPACKERS, can_decode, storage_in_pages
from fastmr.formats.source import Split
from fastmr.records.arrow import Storage
from fastmr.storage.files import InputFile
from fastmr.thresholds import THRESHOLDS

READ_BUFFER = 1 << 20

_MOST_PARTS = 16  # Of a row group. Each must pass over the pages before it.
_BYTES_PER_ROW = 16  # As a measure of work: compressed sizes say little about it.
_LOCAL_READ_AHEAD, _REMOTE_READ_AHEAD = 4 << 10, 8 << 20
_BATCH_BYTES = 2 << 20


class Contents:
    """What all the splits of one file share."""

    def __init__(self, schema: FileSchema, from_folders: dict[str, Any]) -> None:
        self.schema = schema
        self.from_folders = from_folders  # Columns that the path gives: a scalar for each.
        self.metadata: Any = None  # pyarrow's, once it has had to read a column.


class Stretch(NamedTuple):
    """The rows from `start` to `stop` of a row group."""

    group: RowGroup
    start: int
    stop: int


def splits_of(
    source: int, file: InputFile | None, contents: Contents, stretches: Iterable[Stretch], rows: int
) -> list[Split]:
    """Each but the last has at least so many `rows`."""
    batches: list[list[Stretch]] = [[]]
    sizes = [0]
    for stretch in stretches:
        if sizes[-1] >= rows:
            batches.append([])
            sizes.append(0)
        batches[-1].append(stretch)
        sizes[-1] += stretch.stop - stretch.start
    firsts = (batch[0].group.first + batch[0].start if batch else 0 for batch in batches)
    return [
        Split(source, first * _BYTES_PER_ROW, size * _BYTES_PER_ROW, file, (contents, batch))
        for first, size, batch in zip(firsts, sizes, batches, strict=True)
    ]


def decoded(given: Any) -> Any:
    """Every layout of text is read alike, so they need not be told apart."""
    if given is not None and pa.types.is_dictionary(given):
        given = given.value_type
    if given in (pa.large_binary(), pa.binary_view()):
        return pa.binary()
    return pa.string() if given in (pa.large_string(), pa.string_view()) else given


class _Dictionaries:
    """Lets the parts of a row group share what they have decoded, while it is in use or recent."""

    def __init__(self) -> None:
        self._alive: WeakValueDictionary[object, Dictionary] = WeakValueDictionary()
        self._latest: dict[str, Dictionary] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Dictionaries, ()

    def get(self, file: InputFile, stretch: Stretch, name: str, kind: Kind) -> Dictionary:
        new = Dictionary(kind)
        if stretch.stop - stretch.start == stretch.group.rows:
            return new
        shared = self._alive.setdefault((file.path, stretch.group.number, name), new)
        self._latest[name] = shared
        return shared


class ParquetReader(ArrowReader):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._storages: dict[bytes, dict[str, Storage | None]] = {}
        self._dictionaries = _Dictionaries()

    def pieces(self, split: Split) -> Sequence[Split]:
        if split.length < 2 * THRESHOLDS.table_piece_rows * _BYTES_PER_ROW:
            return [split]
        assert split.file is not None
        contents, stretches = split.payload
        parts = (part for each in stretches for part in self._parts(split.file, contents, each))
        return splits_of(split.source, split.file, contents, parts, THRESHOLDS.table_piece_rows)

    def _parts(self, file: InputFile, contents: Contents, whole: Stretch) -> list[Stretch]:
        """Writers' row groups are too few to keep every core busy."""
        group, start, stop = whole
        count = min((stop - start) // THRESHOLDS.table_piece_rows, _MOST_PARTS)
        stored = self._storages_in(contents.schema)
        if (
            count < 2
            or storage.is_url(file.path)
            or not all(self._page_storage(contents.schema, group, name) for name in stored)
        ):
            return [whole]
        edges = (start + (stop - start) * part // count for part in range(count + 1))
        return [Stretch(group, *span) for span in pairwise(edges)]

    def is_small(self, piece: Split) -> bool:
        return piece.length <= 8 * THRESHOLDS.table_piece_rows * _BYTES_PER_ROW

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        groups = [
            group
            for source, _, _, file, (contents, stretches) in splits
            for group in splits_of(source, file, contents, stretches, 1)
        ]
        return groups[:: max(1, len(groups) // 16)]

    def segments(self, piece: Split) -> Generator[Segment, None, None]:
        file, (contents, stretches) = piece.file, piece.payload
        assert file is not None
        ahead = _REMOTE_READ_AHEAD if storage.is_url(file.path) else _LOCAL_READ_AHEAD
        with file.open_ranges() as ranges:
            access = ranges.descriptor, ranges.read_into, file.size, ahead
            for stretch in stretches:
                group, start, stop = stretch
                with ExitStack() as held:
                    cursors = [
                        self._cursor(name, file, contents, stretch, access, held)
                        for name in self.types
                    ]
                    yield Segment(cursors, group.first + start, stop - start)

    def _cursor(
        self,
        name: str,
        file: InputFile,
        contents: Contents,
        stretch: Stretch,
        access: Any,
        held: ExitStack,
    ) -> Cursor:
        (group, start, stop), wanted, origin = stretch, self.types[name], f"{file.name}: "
        if stored := self._page_storage(contents.schema, group, name):
            leaf = contents.schema.leaves[name]
            chunk, kind = group.chunk(leaf.position), self.kinds[name]
            subject = f'{unreadable(file)}: in column "{clipped(name)}"'
            unpack, shared = (
                UNPACKERS[chunk.codec],
                self._dictionaries.get(file, stretch, name, kind),
            )
            return PageCursor(
                access, chunk[:2], start, unpack, subject, kind, stored, leaf.is_optional, shared
            )
        if name in self._storages_in(contents.schema):
            arrays = held.enter_context(
                closing(_read_by_arrow(file, contents, group, name, wanted))
            )
            return self.cursor_over(name, wanted, arrays, origin)
        entry = pa.repeat(contents.from_folders.get(name), 1).cast(wanted)
        repeated = pa.DictionaryArray.from_arrays(
            pa.repeat(pa.scalar(0, pa.int8()), min(stop - start, BLOCK_ROWS)), entry, safe=False
        )
        array = pa.chunked_array([repeated] * -((start - stop) // BLOCK_ROWS), repeated.type)
        return self.cursor_over(name, array.type, [array], origin)

    def _page_storage(self, schema: FileSchema, group: RowGroup, name: str) -> Storage | None:
        stored, leaf = self._storages_in(schema).get(name), schema.leaves.get(name)
        return stored if stored and leaf and can_decode(leaf, group.chunk(leaf.position)) else None

    def _storages_in(self, schema: FileSchema) -> dict[str, Storage | None]:
        """For each wanted column that files of this schema have, how its pages are laid out."""
        if schema.identity not in self._storages:
            self._storages[schema.identity] = {
                name: storage_in_pages(schema.leaves[name], decoded(own), self.types[name])
                if name in schema.leaves
                else None
                for name, own in schema.columns
                if name in self.types
            }
        return self._storages[schema.identity]


def _read_by_arrow(
    file: InputFile, contents: Contents, group: RowGroup, name: str, wanted: Any
) -> Generator[Any, None, None]:
    options = {"buffer_size": READ_BUFFER, "pre_buffer": False, "page_checksum_verification": True}
    with opened_by_arrow(file, metadata=contents.metadata, **options) as parquet:
        contents.metadata = parquet.metadata
        size = sum(group.chunk(at).unpacked_size for at in _leaves_of(contents.schema, name))
        rows = max(1, _BATCH_BYTES // (_BYTES_PER_ROW + max(size, 0) // max(group.rows, 1)))
        for batch in parquet.iter_batches(rows, [group.number], [name], use_threads=False):
            array = batch.column(name)
            yield pa.chunked_array([array if array.type == wanted else array.cast(wanted)])


def _leaves_of(schema: FileSchema, name: str) -> Iterator[int]:
    return (at for at, path in enumerate(schema.paths) if name in (path, path.partition(".")[0]))
