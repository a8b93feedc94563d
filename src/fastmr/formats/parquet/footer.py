"""A Parquet file's footer: its columns, and where their values lie."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from fastmr import _columnar, storage
from fastmr.errors import InputError, printable
from fastmr.storage import remote
from fastmr.storage.files import InputFile

_LOCAL_TAIL, _REMOTE_TAIL = 8 << 10, 256 << 10  # Read so much at once, in the hope that it is all.
_CHUNK = struct.Struct("5q")


class Leaf(NamedTuple):
    """How a column that is not nested is stored."""

    position: int
    physical_type: str
    length: int
    is_optional: bool


class FileSchema(NamedTuple):
    identity: bytes
    columns: list[tuple[str, Any]]  # A name and an Arrow type for each.
    leaves: dict[str, Leaf]
    paths: list[str]  # Of all the stored columns, nested ones too.


class ColumnChunk(NamedTuple):
    start: int
    size: int
    unpacked_size: int
    codec: int
    encodings: int  # A bit for each.


class RowGroup(NamedTuple):
    number: int
    first: int  # Its first row, in the file.
    rows: int
    chunks: bytes

    def chunk(self, position: int) -> ColumnChunk:
        return ColumnChunk(*_CHUNK.unpack_from(self.chunks, position * _CHUNK.size))


def unreadable(file: InputFile) -> str:
    return f"{file.name}: cannot be read as Parquet"


@contextmanager
def opened_by_arrow(file: InputFile, **options: Any) -> Iterator[pq.ParquetFile]:
    try:
        with remote.open_file(file.path, file.size, file.version) as opened:
            # In nanoseconds, the INT96 timestamps of Spark and Hive would wrap around after 2262.
            yield pq.ParquetFile(opened, coerce_int96_timestamp_unit="us", **options)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = printable(str(error).replace(file.path, file.name))
        raise InputError(f"{unreadable(file)}: {reason}") from None


def read_footer(
    file: InputFile, known: dict[bytes, FileSchema]
) -> tuple[FileSchema, list[RowGroup]]:
    """pyarrow takes far longer to open a file, so it sees only schemas that are not `known` yet."""
    try:
        identity, groups = _columnar.read_footer(_footer_bytes(file))
    except ValueError as error:
        _schema_of(file, b"")  # pyarrow can often say more.
        raise InputError(f"{unreadable(file)}: {error}") from None
    schema = known.get(identity) or known.setdefault(identity, _schema_of(file, identity))
    if any(len(chunks) != len(schema.paths) * _CHUNK.size for _, chunks in groups):
        raise InputError(f"{unreadable(file)}: a row group lacks some of the file's columns")
    firsts = accumulate((rows for rows, _ in groups), initial=0)
    return schema, [RowGroup(number, next(firsts), *group) for number, group in enumerate(groups)]


def _footer_bytes(file: InputFile) -> memoryview:
    tail = bytearray(min(file.size, _REMOTE_TAIL if storage.is_url(file.path) else _LOCAL_TAIL))
    with file.open_ranges() as ranges:
        ranges.read_into(tail, file.size - len(tail))
        size = int.from_bytes(tail[-8:-4], "little") + 8
        if not tail.endswith(b"PAR1") or not 8 < size <= file.size:
            raise ValueError("it does not end as a Parquet file does")
        if size > len(tail):
            ranges.read_into(tail := bytearray(size), file.size - size)
    return memoryview(tail)[-size:-8]


def _schema_of(file: InputFile, identity: bytes) -> FileSchema:
    with opened_by_arrow(file) as parquet:
        columns = [(field.name, field.type) for field in parquet.schema_arrow]
        stored = [parquet.schema.column(position) for position in range(len(parquet.schema))]
    leaves = {
        leaf.name: Leaf(position, leaf.physical_type, leaf.length, leaf.max_definition_level > 0)
        for position, leaf in enumerate(stored)
        if leaf.name == leaf.path and not leaf.max_repetition_level
    }
    return FileSchema(identity, columns, leaves, [leaf.path for leaf in stored])
