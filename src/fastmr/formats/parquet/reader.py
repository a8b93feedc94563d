"""The columns, splits and rows of Parquet files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, islice
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from fastmr.errors import InputError, clipped, printable
from fastmr.formats.arrow.blocks import ArrowReader
from fastmr.formats.arrow.tables import BLOCK_ROWS, SPLIT_ROWS
from fastmr.formats.source import Reader, Rows, Source, Split, Tally, Want
from fastmr.records.categories import categories_of, is_ordered
from fastmr.storage import remote
from fastmr.storage.files import InputFile

_PIECE_ROWS = 1 << 19
_BYTES_PER_ROW = 16  # As a measure of work: compressed sizes say little about it.
_BATCH_BYTES = 8 << 20  # pyarrow spends about 0.1 ms on a batch, however small.
_READ_BUFFER = 1 << 20
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class _Footer(NamedTuple):
    metadata: Any
    from_folders: dict[str, Any]  # Columns that the path gives: a scalar for each.
    names: frozenset[str]  # The columns that the file itself holds.
    starts: Sequence[int]  # Each row group's first row, and then the end.


class _RowGroups(NamedTuple):
    footer: _Footer
    numbers: range

    def cut(self, source: int, file: InputFile | None, rows: int) -> list[Split]:
        """Splits of whole row groups, each but the last with at least `rows` rows."""
        starts, first, splits = self.footer.starts, self.numbers.start, []
        for stop in range(first + 1, self.numbers.stop + 1):
            size = starts[stop] - starts[first]
            if size >= rows or stop == self.numbers.stop:
                groups = _RowGroups(self.footer, range(first, stop))
                extent = starts[first] * _BYTES_PER_ROW, size * _BYTES_PER_ROW
                splits.append(Split(source, *extent, file, groups))
                first = stop
        return splits or [Split(source, 0, 0, file, self)]


@contextmanager
def _opened(file: InputFile) -> Iterator[Any]:
    try:
        with remote.open_file(file.path) as opened:
            yield opened
    except (pa.ArrowException, OSError) as error:
        reason = printable(str(error).replace(file.path, file.name))
        raise InputError(f"{file.name}: cannot be read as Parquet: {reason}") from None


def _parquet_file(opened: Any, **options: Any) -> pq.ParquetFile:
    # In nanoseconds, Spark's and Hive's INT96 timestamps would wrap around after the year 2262.
    return pq.ParquetFile(opened, coerce_int96_timestamp_unit="us", **options)


def _folder_values(files: Sequence[InputFile]) -> list[dict[str, Any]]:
    """What folders like `year=2024` say of each file: integers if all of a column's are."""
    found = [
        {
            unquote(name): None if text == _NO_VALUE else unquote(text)
            for name, text in re.findall(r"(?:^|/)([^/=]+)=([^/]*)", f.subfolder)
        }
        for f in files
    ]
    textual = {
        name
        for values in found
        for name, text in values.items()
        if text is not None and not re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text)
    }
    return [
        {
            name: pa.scalar(text, pa.string()).cast(pa.string() if name in textual else pa.int64())
            for name, text in values.items()
        }
        for values in found
    ]


class ParquetSource(Source):
    def __init__(self, files: Sequence[InputFile], allow_missing_columns: bool) -> None:
        self._allow_missing_columns = allow_missing_columns
        self.paths = [file.path for file in files]
        self._files = files
        self._footers: list[_Footer] = []
        self._columns: list[list[tuple[str, Any]]] = []
        for file, values in zip(files, _folder_values(files), strict=True):
            with _opened(file) as opened:
                parquet = _parquet_file(opened)
                metadata, schema = parquet.metadata, parquet.schema_arrow
            values = {name: value for name, value in values.items() if name not in schema.names}
            sizes = (metadata.row_group(i).num_rows for i in range(metadata.num_row_groups))
            starts = list(accumulate(sizes, initial=0))
            self._footers.append(_Footer(metadata, values, frozenset(schema.names), starts))
            own = [(field.name, field.type) for field in schema]
            self._columns.append(own + [(name, value.type) for name, value in values.items()])

    def names(self) -> Sequence[str]:
        first = [name for name, _ in self._columns[0]] if self._columns else []
        later = dict.fromkeys(name for columns in self._columns for name, _ in columns)
        return first + [name for name in later if name not in first]

    def splits(self) -> list[Split]:
        return [
            split
            for source, (file, footer) in enumerate(zip(self._files, self._footers, strict=True))
            for split in _RowGroups(footer, range(len(footer.starts) - 1)).cut(
                source, file, SPLIT_ROWS
            )
        ]

    def select(self, wants: Sequence[Want]) -> Reader:
        if not self._files:
            raise InputError("the input holds no Parquet files")
        return _ParquetReader(wants, self.names(), self._type_of, self._categories_of)

    def _categories_of(self, name: str) -> tuple[Any, ...] | None:
        holders = [
            (file, footer)
            for file, footer, columns in zip(self._files, self._footers, self._columns, strict=True)
            if is_ordered(dict(columns).get(name))
        ]
        if not holders:
            return None
        others = sum(name in dict(columns) for columns in self._columns) - len(holders)
        firsts = (chunk for file, footer in holders for chunk in _first_rows(file, footer, name))
        return () if others else categories_of(firsts)

    def _type_of(self, name: str) -> Any:
        """A type that holds the column's values from every file."""
        common = pa.null()
        for file, columns in zip(self._files, self._columns, strict=True):
            own = _decoded(dict(columns).get(name))
            if own is None and self._allow_missing_columns:
                continue
            if own is None:
                raise InputError(
                    f'{file.name}: has no column "{clipped(name)}", as others have',
                    "pass --allow-missing-columns (allow_missing_columns=True) to read it as "
                    "missing there",
                )
            try:
                schemas = [pa.schema([(name, common)]), pa.schema([(name, own)])]
                common = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            except pa.ArrowException:
                raise InputError(
                    f'{file.name}: column "{clipped(name)}" is {own}, but {common} in others',
                    "rewrite the files so that it has one type",
                ) from None
        return common


def _first_rows(file: InputFile, footer: _Footer, name: str) -> Iterator[pa.Array]:
    """A column's first value in each row group, which comes with the group's dictionary."""
    with _opened(file) as opened:
        parquet = _parquet_file(opened, metadata=footer.metadata, buffer_size=_READ_BUFFER)
        for number in range(parquet.num_row_groups):
            for batch in islice(parquet.iter_batches(1, [number], [name], use_threads=False), 1):
                yield batch.column(name)


def _decoded(given: Any) -> Any:
    """Every layout of text is read alike, so they need not be told apart."""
    if given is not None and pa.types.is_dictionary(given):
        given = given.value_type
    if given in (pa.large_binary(), pa.binary_view()):
        return pa.binary()
    return pa.string() if given in (pa.large_string(), pa.string_view()) else given


class _ParquetReader(ArrowReader):
    def pieces(self, split: Split) -> Sequence[Split]:
        pieces: list[Split] = split.payload.cut(split.source, split.file, _PIECE_ROWS)
        return pieces

    def is_small(self, piece: Split) -> bool:
        return piece.length <= 4 * _PIECE_ROWS * _BYTES_PER_ROW

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        groups = [p for s in splits for p in s.payload.cut(s.source, s.file, 1)]
        return groups[:: max(1, len(groups) // 16)]

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        assert piece.file is not None
        (metadata, from_folders, names, starts), numbers = piece.payload
        stored = [name for name in self.types if name in names]
        block, first = self.block_maker(f"{piece.file.name}: ", tally), starts[numbers.start]
        with _opened(piece.file) as opened:
            for number in numbers:
                chunks = _chunks(metadata.row_group(number), stored)
                parquet = _parquet_file(
                    opened,
                    metadata=metadata,
                    read_dictionary=_dictionary_columns(chunks),
                    buffer_size=_READ_BUFFER,
                    pre_buffer=False,
                    page_checksum_verification=True,
                )
                batch_rows = _batch_rows(chunks)
                for batch in parquet.iter_batches(batch_rows, [number], stored, use_threads=False):
                    size = batch.num_rows
                    arrays = {
                        name: self._conformed(pa.repeat(from_folders.get(name), size), name)
                        for name in self.types
                        if name not in names
                    }
                    arrays |= {name: self._conformed(batch.column(name), name) for name in stored}
                    for at in range(0, size, BLOCK_ROWS):
                        rows = min(BLOCK_ROWS, size - at)
                        yield block({n: a.slice(at, rows) for n, a in arrays.items()}, first, rows)
                        first += rows

    def _conformed(self, array: pa.Array, name: str) -> pa.Array:
        return array if _decoded(array.type) == self.types[name] else array.cast(self.types[name])


def _chunks(group: Any, names: Sequence[str]) -> list[Any]:
    chunks = (group.column(i) for i in range(group.num_columns))
    return [c for c in chunks if {c.path_in_schema, c.path_in_schema.split(".")[0]} & set(names)]


def _batch_rows(chunks: Sequence[Any]) -> int:
    stored = sum(chunk.total_uncompressed_size // max(chunk.num_values, 1) for chunk in chunks)
    return max(1, int(_BATCH_BYTES // (_BYTES_PER_ROW * max(len(chunks), 2) + stored)))


def _dictionary_columns(chunks: Sequence[Any]) -> list[str]:
    """Text that is mostly stored as codes. Asking for others as codes would mean hashing them."""
    return [
        chunk.path_in_schema
        for chunk in chunks
        if "." not in chunk.path_in_schema
        and chunk.physical_type == "BYTE_ARRAY"
        and not any(encoding.startswith("DELTA") for encoding in chunk.encodings)
        and chunk.total_uncompressed_size < 3 * chunk.num_values  # Plain text takes 4 and more.
    ]
