"""Parts as Parquet files.

All parts must share one schema, and a column's type is known only when its last value is. So
tasks write drafts in Arrow's own format, and these become Parquet when all have finished.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from fastmr.conf import Conf
from fastmr.formats.output import Each, Part
from fastmr.formats.parquet.sides import metadata_for
from fastmr.records.columns import named_columns
from fastmr.records.shape import Records, Shape, Side, no_records
from fastmr.threads import in_background


class ParquetFormat:
    suffix = ".parquet"

    def __init__(self, conf: Conf) -> None:
        """No property changes how Parquet is written. pyarrow is imported while the maps run."""
        if "pyarrow.parquet" not in sys.modules:
            in_background(_import_pyarrow)

    def encode(self, records: Records) -> Any:
        from fastmr.formats.parquet.drafts import draft_of

        shape = records.shape
        keys = records._replace(shape=shape._replace(value=Side(())), values=())
        return draft_of(records), shape, set(named_columns(keys))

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
        from fastmr.formats.parquet.drafts import as_parquet, schema_of

        [schema] = each([partial(schema_of, parts)])
        if shapes := [part.note[0] for part in parts if part.note[0]]:
            key_columns = {name for part in parts for name in part.note[1]}
            schema = schema.with_metadata(metadata_for(shapes[0], key_columns, schema.names))
        return each([partial(as_parquet, schema, part) for part in parts])


def _import_pyarrow() -> None:
    with suppress(Exception):  # The import that needs it will report that.
        import pyarrow.parquet  # noqa: F401
