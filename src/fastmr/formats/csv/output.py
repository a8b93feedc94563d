"""Parts as CSV files, each with a header."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from fastmr._core import Column, Kind
from fastmr._tables import format_csv
from fastmr.conf import Conf
from fastmr.errors import OutputError, clipped
from fastmr.formats.output import TextFormat
from fastmr.records.columns import named_columns, printed
from fastmr.records.shape import Records, Shape, no_records


class CsvFormat(TextFormat):
    """Cells are written as they are, so that a program reads back just what the job made."""

    def __init__(self, conf: Conf) -> None:
        super().__init__(conf)
        self.suffix = f".csv{self.suffix}"

    def encode(self, records: Records) -> Any:
        table = {name: printed(column) for name, (_, column) in named_columns(records).items()}
        return table, records.size, _rows(list(table.values()))

    def write(
        self, chunks: Iterator[Any], write: Callable[[Any], object], shape: Shape | None
    ) -> None:
        super().write(_under_a_header(chunks, shape), write, shape)


def _under_a_header(chunks: Iterator[Any], shape: Shape | None) -> Iterator[Any]:
    names: list[str] | None = None
    for table, size, rows in chunks:
        if not size:
            continue
        if names is None:
            yield _header(names := list(table))
        if new := table.keys() - names:
            raise OutputError(
                f'the column "{clipped(min(new))}" first appears after the header was written',
                'yield the same columns in every record, or use output_format="jsonl"',
            )
        if list(table) != names:
            blank = printed(Column.counting(size, 0, 0, Kind.NOTHING))
            rows = _rows([table.get(name, blank) for name in names])
        yield rows
    # The columns of Python objects are not known until there is one.
    if names is None and shape and Kind.OBJECT not in (*shape.key.kinds, *shape.value.kinds):
        yield _header(list(named_columns(no_records(shape))))


def _header(names: list[str]) -> Any:
    return _rows([Column.of(Kind.TEXT, [name]) for name in names])


def _rows(columns: list[Column]) -> Any:
    return format_csv(columns, False)[0] if columns else b""
