"""Drafts of parts in Arrow's stream format, and the Parquet files that they become."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fastmr import storage
from fastmr.formats.output import Part
from fastmr.records.arrow import without_views
from fastmr.records.arrow_tables import common_schema, conformed, table_of
from fastmr.records.shape import Records
from fastmr.storage import attempt_path, remote
from fastmr.storage.writer import part_writer

_ROW_GROUP_ROWS = 1 << 20
_ROW_GROUP_BYTES = 32 << 20


def draft_of(records: Records) -> pa.Buffer:
    table, stream = table_of(records), pa.BufferOutputStream()
    schema = pa.schema(field.with_type(without_views(field.type)) for field in table.schema)
    with pa.ipc.new_stream(stream, schema) as writer:
        # Even a cast that changes nothing would import pyarrow.compute, which is slow to import.
        writer.write_table(table if table.schema == schema else table.cast(schema))
    return stream.getvalue()


class _Sink(io.RawIOBase):
    def __init__(self, write: Callable[[Any], int]) -> None:
        self.write = write  # type: ignore[method-assign]

    def writable(self) -> bool:
        return True


def schema_of(parts: Sequence[Part]) -> pa.Schema:
    return common_schema(lambda: (t for part in parts for t in _tables_in(str(part.path))))


def _tables_in(path: str) -> Iterator[pa.Table]:
    with remote.open_file(path) as file:
        while file.tell() < file.size():
            yield pa.ipc.open_stream(file).read_all()


def as_parquet(schema: pa.Schema, part: Part) -> Part:
    draft = str(part.path)
    path = attempt_path(storage.folder_of(draft), "part")
    try:
        with part_writer(path) as file, pq.ParquetWriter(_Sink(file.write), schema) as writer:
            group: list[pa.Table] = []
            rows = size = 0
            for table in chain((table for table in _tables_in(draft) if len(table)), [None]):
                if table is not None:
                    group.append(conformed(table, schema))
                    rows, size = rows + len(table), size + table.nbytes
                if group and (table is None or rows >= _ROW_GROUP_ROWS or size > _ROW_GROUP_BYTES):
                    writer.write_table(pa.concat_tables(group))
                    group, rows, size = [], 0, 0
    except OSError as error:
        raise storage.write_error(error, part.name) from None
    return part._replace(path=path, size=file.size)
