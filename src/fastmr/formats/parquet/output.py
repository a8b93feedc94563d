"""Parts as Parquet files.

All parts must share one schema, and a column's type is known only when its last value is. So
tasks write their batches in Arrow's own format, and these become Parquet when all have finished.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fastmr import storage
from fastmr.conf import Conf
from fastmr.formats.output import Each, Part
from fastmr.formats.parquet.sides import metadata_for
from fastmr.records.arrow import without_views
from fastmr.records.arrow_tables import common_schema, conformed, table_of
from fastmr.records.columns import named_columns
from fastmr.records.shape import Records, Shape, Side, no_records
from fastmr.storage import attempt_path, remote
from fastmr.storage.writer import part_writer

_ROW_GROUP_ROWS = 1 << 20
_ROW_GROUP_BYTES = 32 << 20


class ParquetFormat:
    suffix = ".parquet"

    def __init__(self, conf: Conf) -> None:
        """No property changes how Parquet is written."""

    def encode(self, records: Records) -> Any:
        table, stream = table_of(records), pa.BufferOutputStream()
        table = table.cast(pa.schema(f.with_type(without_views(f.type)) for f in table.schema))
        with pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        shape = records.shape
        keys = records._replace(shape=shape._replace(value=Side(())), values=())
        return stream.getvalue(), shape, set(named_columns(keys))

    def write(
        self, chunks: Iterator[Any], write: Callable[[Any], object], shape: Shape | None
    ) -> tuple[Shape | None, set[str]]:
        key_columns = set[str]()
        first = next(chunks, None) or (shape and self.encode(no_records(shape)))
        for stream, own, names in chain([first], chunks) if first else ():
            write(stream)
            shape, key_columns = own, key_columns | names
        return shape, key_columns

    def finish(self, parts: Sequence[Part], each: Each) -> Sequence[Part]:
        [schema] = each([partial(_schema_of, parts)])
        if shapes := [part.note[0] for part in parts if part.note[0]]:
            key_columns = {name for part in parts for name in part.note[1]}
            schema = schema.with_metadata(metadata_for(shapes[0], key_columns, schema.names))
        return each([partial(_as_parquet, schema, part) for part in parts])


class _Sink(io.RawIOBase):
    def __init__(self, write: Callable[[Any], int]) -> None:
        self.write = write  # type: ignore[method-assign]

    def writable(self) -> bool:
        return True


def _schema_of(parts: Sequence[Part]) -> pa.Schema:
    return common_schema(lambda: (t for part in parts for t in _tables_in(str(part.path))))


def _tables_in(path: str) -> Iterator[pa.Table]:
    with remote.open_file(path) as file:
        while file.tell() < file.size():
            yield pa.ipc.open_stream(file).read_all()


def _as_parquet(schema: pa.Schema, part: Part) -> Part:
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
